"""Gemini's and Bedrock's requests as other clients write them, through the tap and `explain`."""

import base64
import copy
import json
import struct
import zlib
from dataclasses import asdict
from urllib.parse import quote

import httpx
import pytest

import warmwire as ww
from conftest import SHARED
from tests.logs import iso, save_har, verdicts
from warmwire import testing
from warmwire.tap import Tap

GEMINI = "https://generativelanguage.googleapis.com/v1beta/models/{}:generateContent"
VERTEX = (
    "https://europe-west4-aiplatform.googleapis.com/v1/projects/p/locations/europe-west4"
    "/publishers/google/models/{}:generateContent"
)
CONVERSE = "https://bedrock-runtime.us-east-1.amazonaws.com/model/{}/converse"
CLAUDE = "global.anthropic.claude-sonnet-5"
RULES = "Never guess. " * 4000
POINT = {"cachePoint": {"type": "default"}}
RECORDED = [
    path
    for name in ("gemini", "bedrock-converse")
    for path in sorted((SHARED / "recordings" / name).glob("*.json"))
]


def tapped(url, exchanges, *, mark=False):
    """The calls that a tap hears, for pairs of a request's body and its response."""
    events, responses = testing.EventLog(), iter([response for _, response in exchanges])
    client = httpx.Client(transport=httpx.MockTransport(lambda _: next(responses)))
    Tap(mark=mark, events=events).attach(client)
    for body, _ in exchanges:
        assert json.loads(client.post(url, json=body).request.content) == body
    return events.of(ww.CallFinished)


def gemini_reply(read):
    usage = {"promptTokenCount": 20_000, "cachedContentTokenCount": read, "candidatesTokenCount": 1}
    answer = {"content": {"role": "model", "parts": [{"text": "OK"}]}, "finishReason": "STOP"}
    return {"candidates": [answer], "usageMetadata": usage, "responseId": "r1"}


def converse_reply(read):
    usage = {"inputTokens": 3, "outputTokens": 1, "cacheReadInputTokens": read}
    return {
        "output": {"message": {"role": "assistant", "content": [{"text": "OK"}]}},
        "stopReason": "end_turn",
        "usage": usage | {"cacheWriteInputTokens": 20_000 - read},
    }


def gemini(turns):
    texts = [("user", "Start."), *[("model", "OK"), ("user", "Go on.")] * turns]
    find = {"name": "find", "description": "Finds.", "parameters": {"type": "object"}}
    return {
        "systemInstruction": {"parts": [{"text": "Be brief."}, {"text": RULES}]},
        "tools": [{"functionDeclarations": [find]}],
        "contents": [{"role": role, "parts": [{"text": text}]} for role, text in texts],
    }


def converse(turns):
    texts = [("user", "Start."), *[("assistant", "OK"), ("user", "Go on.")] * turns]
    messages = [{"role": role, "content": [{"text": text}]} for role, text in texts]
    messages[-1]["content"].append(POINT)
    find = {"name": "find", "description": "Finds.", "inputSchema": {"json": {"type": "object"}}}
    return {
        "system": [{"text": "Be brief."}, POINT, {"text": RULES}, POINT],
        "toolConfig": {"tools": [{"toolSpec": find}, POINT]},
        "messages": messages,
    }


def edited(body, *place, to="Changed."):
    holder = body = copy.deepcopy(body)
    for key in place[:-1]:
        holder = holder[key]
    holder[place[-1]] = to
    return body


def invoke(turns):
    texts = [("user", "Start."), *[("assistant", "OK"), ("user", "Go on.")] * turns]
    return {
        "anthropic_version": "bedrock-2023-05-31",
        "system": [{"type": "text", "text": RULES, "cache_control": {"type": "ephemeral"}}],
        "messages": [{"role": role, "content": text} for role, text in texts],
    }


def invoke_stream(read):
    usage = {"input_tokens": 3, "cache_read_input_tokens": read}
    usage["cache_creation_input_tokens"] = 20_000 - read
    for event in (
        {"type": "message_start", "message": {"content": [], "usage": usage}},
        {
            "type": "content_block_start",
            "index": 0,
            "content_block": {"type": "text", "text": "OK"},
        },
        {
            "type": "message_delta",
            "delta": {"stop_reason": "end_turn"},
            "usage": {"output_tokens": 1},
        },
        {"type": "message_stop"},
    ):
        payload = json.dumps({"bytes": base64.b64encode(json.dumps(event).encode()).decode()})
        header = b"\x0b:event-type\x07\x00\x05chunk"
        frame = struct.pack(">II", 16 + len(header) + len(payload), len(header))
        frame += struct.pack(">I", zlib.crc32(frame)) + header + payload.encode()
        yield frame + struct.pack(">I", zlib.crc32(frame))


FORMATS = {
    "gemini": (GEMINI.format("gemini-3.5-flash"), gemini, gemini_reply),
    "vertex": (VERTEX.format("gemini-3.5-flash"), gemini, gemini_reply),
    "bedrock": (CONVERSE.format(CLAUDE), converse, converse_reply),
}


@pytest.mark.parametrize(
    ("vendor", "place", "path"),
    [
        ("gemini", ("systemInstruction", "parts", 0, "text"), "system[0]"),
        ("vertex", ("systemInstruction", "parts", 1, "text"), "system[1]"),
        (
            "gemini",
            ("tools", 0, "functionDeclarations", 0, "description"),
            "tools[find].description",
        ),
        ("gemini", ("contents", 0, "parts", 0, "text"), "messages[0]"),
        ("bedrock", ("system", 0, "text"), "system[0]"),
        ("bedrock", ("system", 2, "text"), "system[1]"),
        (
            "bedrock",
            ("toolConfig", "tools", 0, "toolSpec", "inputSchema", "json", "title"),
            "tools[find].parameters",
        ),
        ("bedrock", ("messages", 0, "content", 0, "text"), "messages[0]"),
    ],
)
def test_a_miss_points_at_what_changed(vendor, place, path, tmp_path):
    url, request, reply = FORMATS[vendor]
    turns = [(request(0), 0), (request(1), 20_000), (edited(request(2), *place), 0)]
    calls = tapped(url, [(body, httpx.Response(200, json=reply(read))) for body, read in turns])
    assert [call.cache.status for call in calls] == ["first", "hit", "miss"]
    assert (calls[2].provider, calls[2].cache.path) == (vendor, path)
    assert calls[2].cache.lost_cost > 0

    entries = [
        {
            "startedDateTime": iso(10 * number),
            "request": {"method": "POST", "url": url, "postData": {"text": json.dumps(body)}},
            "response": {"status": 200, "content": {"text": json.dumps(reply(read))}},
        }
        for number, (body, read) in enumerate(turns)
    ]
    assert verdicts(save_har(tmp_path / "calls.har", entries)) == ["first", "hit", "changed"]


@pytest.mark.parametrize("host", ["bedrock-runtime.eu-west-1.amazonaws.com", "gateway.internal"])
def test_claude_through_invoke_model_is_bedrocks_at_any_host(host):
    url = f"https://{host}/model/{CLAUDE}/invoke-with-response-stream"
    turns = [(invoke(0), 0), (invoke(1), 20_000), (edited(invoke(2), "system", 0, "text"), 0)]
    framed = {"content-type": "application/vnd.amazon.eventstream"}
    calls = tapped(
        url,
        [
            (body, httpx.Response(200, headers=framed, content=invoke_stream(n)))
            for body, n in turns
        ],
        mark=True,
    )
    assert [call.cache.status for call in calls] == ["first", "hit", "miss"]
    assert (calls[2].provider, calls[2].cache.path) == ("bedrock", "system[0]")
    assert calls[2].cache.lost_cost > 0


@pytest.mark.parametrize(
    ("name", "statuses"),
    [
        ("bedrock-cache-write-and-read", ["first", "first"]),
        ("bedrock-cache-messages-with-document-as-last-content", ["first", "hit"]),
    ],
)
def test_real_converse_sessions_are_judged(name, statuses, shared):
    turns = json.loads((shared / f"recordings/cache-sessions/{name}.json").read_bytes())["turns"]
    exchanges = []
    for turn in turns:
        usage, reply = turn["usage"], converse_reply(0)
        reply["usage"] |= {
            "cacheReadInputTokens": usage["cache_read_input_tokens"],
            "cacheWriteInputTokens": usage["cache_write_input_tokens"],
        }
        exchanges.append((turn["request"], httpx.Response(200, json=reply)))
    calls = tapped(CONVERSE.format(quote(turns[0]["model"])), exchanges)
    assert [call.cache.status for call in calls] == statuses
    assert all(call.cost for call in calls)


def test_geminis_two_spellings_are_one_request():
    url, later = FORMATS["gemini"][0], gemini(1)
    later["system_instruction"] = later.pop("systemInstruction")
    later["tools"] = {"function_declarations": later["tools"][0]["functionDeclarations"]}
    exchanges = [(body, httpx.Response(200, json=gemini_reply(0))) for body in (gemini(0), later)]
    report = tapped(url, exchanges)[1].cache
    assert (report.cause, report.path) == ("vendor", None)


@pytest.mark.parametrize("vendor", FORMATS)
def test_they_are_never_marked(vendor):
    url, request, reply = FORMATS[vendor]
    body = json.loads(json.dumps(request(1)).replace(f", {json.dumps(POINT)}", ""))
    (call,) = tapped(url, [(body, httpx.Response(200, json=reply(0)))], mark=True)
    assert call.outcome == "done"


@pytest.mark.parametrize("path", RECORDED or [None], ids=lambda path: path and path.stem)
@pytest.mark.long
def test_real_traffic_is_read_and_counted(path):
    if path is None:
        pytest.skip("needs the recordings")
    case = json.loads(path.read_text(encoding="utf-8"))
    response, expected = case["response"], case["expect"]
    if case["dialect"] == "gemini":
        url, request = GEMINI.format(case["model"]), case["request"] or gemini(0)
        url = url.replace(":generate", ":streamGenerate") if case["stream"] else url
    else:
        url, request = CONVERSE.format(case["model"]), case["request"] or converse(0)
        url += "-stream" if case["stream"] else ""
    body = response.get("body", "").encode() or base64.b64decode(response["body_base64"])
    answer = httpx.Response(response["status"], headers=response["headers"], content=iter([body]))
    (call,) = tapped(url, [(request, answer)])
    if "error" in expected:
        assert call.outcome == "failed"
    else:
        assert (call.outcome, asdict(call.usage)) == ("done", expected["usage"])
