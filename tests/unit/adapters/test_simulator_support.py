"""Hand-built bodies for the simulator's tests. Nothing here comes from the library's encoders."""

import json
from dataclasses import dataclass

from warmwire.ports.transport import HttpRequest

LONG = "Follow the house style. " * 300
SCHEMA = {"type": "object", "properties": {"a": {"type": "string"}, "b": {"type": "string"}}}
MARK = {"cache_control": {"type": "ephemeral"}}
MARK_1H = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
BREAK = {"prompt_cache_breakpoint": {"mode": "explicit"}}
HEADERS = {"anthropic-version": "2023-06-01"}


def text(value, extra=None, kind="text"):
    return {"type": kind, "text": value, **(extra or {})}


def input_text(value, extra=None):
    return text(value, extra, "input_text")


def message(role, *content):
    plain = len(content) == 1 and isinstance(content[0], str)
    return {"role": role, "content": content[0] if plain else list(content)}


def user(*content):
    return message("user", *content)


def assistant(*content):
    return message("assistant", *content)


def tool_use(call_id, arguments=None):
    return {"type": "tool_use", "id": call_id, "name": "run", "input": arguments or {}}


def tool_result(call_id, content="done", **extra):
    return {"type": "tool_result", "tool_use_id": call_id, "content": content, **extra}


def messages(*turns, **fields):
    body = {"model": "claude-sonnet-5", "max_tokens": 2000, "messages": turns or [user("Hi")]}
    return "/v1/messages", body | fields


def responses(*items, **fields):
    return "/v1/responses", {"model": "gpt-5.6", "input": items or "Hi"} | fields


def chat(*turns, **fields):
    return "/v1/chat/completions", {"model": "gpt-5.5", "messages": turns or [user("Hi")]} | fields


def http(call, *, host="vendor.test", headers=HEADERS, **options):
    path, body = call
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    return HttpRequest(f"https://{host}{path}", headers=headers, body=data, **options)


@dataclass
class Answer:
    status: int
    headers: dict
    data: bytes

    @property
    def json(self):
        return json.loads(self.data)

    @property
    def events(self):
        lines = self.data.decode().splitlines()
        return [json.loads(line[6:]) for line in lines if line.startswith("data: {")]

    @property
    def cache(self):
        """Tokens read and written."""
        assert self.status == 200, self.data
        usage = self.json["usage"]
        if "cache_read_input_tokens" in usage:
            return usage["cache_read_input_tokens"], usage["cache_creation_input_tokens"]
        details = usage.get("input_tokens_details") or usage["prompt_tokens_details"]
        written = details.get("cache_write_tokens", details.get("cache_creation_input_tokens"))
        return details["cached_tokens"], written


async def post(vendor, call, **options):
    async with vendor.send(http(call, **options)) as response:
        data = b"".join([chunk async for chunk in response.body])
    return Answer(response.status, dict(response.headers), data)
