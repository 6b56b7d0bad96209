"""Small logs in other programs' formats, and a way to explain them without a subprocess."""

import base64
import json
from contextlib import asynccontextmanager
from datetime import UTC, datetime

from typer.testing import CliRunner

from warmwire.cli.main import app
from warmwire.ports.transport import HttpResponse

START = 1_800_000_000
MODEL = "claude-sonnet-5"
URL = "https://api.anthropic.com/v1/messages"


def shown(*arguments):
    return CliRunner().invoke(app, ["explain", *map(str, arguments)], catch_exceptions=False).stdout


def report(*paths):
    return json.loads(shown(*paths, "--json"))


def verdicts(*paths):
    turns = report(*paths)["turns"]
    return [t.get("error") or t["cache"]["cause"] or t["cache"]["status"] for t in turns]


def iso(seconds):
    return datetime.fromtimestamp(START + seconds, UTC).isoformat().replace("+00:00", "Z")


def usage(read, written, lifetime="5m"):
    return {
        "input_tokens": 3,
        "output_tokens": 10,
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": written,
        "cache_creation": {f"ephemeral_{lifetime}_input_tokens": written},
    }


def save_lines(path, lines):
    path.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    return path


def turn(at, read, written, lifetime="5m", *, model=MODEL, parent=None, **fields):
    """A transcript's lines for a question and its reply."""
    reply = {"id": f"msg_{at}", "model": model, "usage": usage(read, written, lifetime)}
    lines = [
        {"type": "user", "timestamp": iso(at), "uuid": f"u{at}", "parentUuid": parent},
        {"type": "assistant", "timestamp": iso(at + 2), "uuid": f"a{at}", "parentUuid": f"u{at}"},
    ]
    return [
        {"sessionId": "s", "message": message, **line, **fields}
        for line, message in zip(lines, [{"content": "Go on"}, reply], strict=True)
    ]


def exchange(at, length, read, written, *, seconds=2, status=200, **fields):
    """A claude-trace line, whose request holds `length` messages."""
    roles = ["user", "assistant"] * length
    system = [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}]
    messages = [{"role": roles[n], "content": f"Message {n}"} for n in range(length)]
    reply = {
        "content": [{"type": "text", "text": f"Message {length}"}],
        "stop_reason": "end_turn",
        "usage": usage(read, written),
    }
    body = {"model": MODEL, "system": system, "messages": messages, **fields}
    return {
        "request": {"timestamp": START + at, "method": "POST", "url": URL, "body": body},
        "response": {"timestamp": START + at + seconds, "status_code": status, "body": reply},
    }


def har_entry(line, *, in_base64=False, headers=()):
    request, response = line["request"], line["response"]
    text = response.get("body_raw") or json.dumps(response["body"])
    kind = "text/event-stream" if response.get("body_raw") else "application/json"
    encoded = {"text": base64.b64encode(text.encode()).decode(), "encoding": "base64"}
    return {
        "startedDateTime": iso(request["timestamp"] - START),
        "time": (response["timestamp"] - request["timestamp"]) * 1000,
        "request": {
            "method": request["method"],
            "url": request["url"],
            "headers": [{"name": name, "value": value} for name, value in headers],
            "postData": {"mimeType": "application/json", "text": json.dumps(request["body"])},
        },
        "response": {
            "status": response["status_code"],
            "content": {"mimeType": kind, **(encoded if in_base64 else {"text": text})},
        },
    }


def save_har(path, entries, encoding="utf-8"):
    path.write_text(json.dumps({"log": {"version": "1.2", "entries": entries}}), encoding)
    return path


class Proxy:
    """A transport that notes each exchange with the simulated vendor as a HAR entry."""

    def __init__(self, vendor):
        self.vendor, self.entries = vendor, []

    @asynccontextmanager
    async def send(self, request):
        started = datetime.fromtimestamp(self.vendor.clock.now(), UTC).isoformat()
        async with self.vendor.send(request) as response:
            body = b"".join([piece async for piece in response.body])
        sent = {"method": "POST", "url": request.url, "postData": {"text": request.body.decode()}}
        received = {"status": response.status, "content": {"text": body.decode()}}
        self.entries.append({"startedDateTime": started, "request": sent, "response": received})

        async def again():
            yield body

        yield HttpResponse(response.status, response.headers, again())
