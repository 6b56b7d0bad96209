"""Hand-written wire traffic for every dialect, and a transport that plays it."""

import json
import struct
import zlib
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from itertools import pairwise

import warmwire as ww
from warmwire import testing

# One vendor for each dialect.
VENDORS = ("anthropic", "openai", "deepseek", "gemini", "bedrock")
LONG = "A long and stable instruction. " * 200
READ = ww.Tool(
    "read", "Read a file.", {"type": "object", "properties": {"path": {"type": "string"}}}
)
BASH = ww.Tool("bash", "Run a command.", {"type": "object", "properties": {}})
PNG = ww.Image(b"\x89PNG\r\n", "image/png")
PDF = ww.Document(b"%PDF-1.7", name="a_b.pdf")


@dataclass
class Canned:
    body: bytes
    status: int = 200
    headers: dict = field(default_factory=dict)
    size: int | None = None
    cuts: tuple = ()
    then: Exception | None = None

    def pieces(self):
        cuts = range(self.size, len(self.body), self.size) if self.size else sorted(self.cuts)
        edges = [0, *cuts, len(self.body)]
        return (self.body[start:end] for start, end in pairwise(edges))


class Tape:
    """Gives its responses in order, and then the last one again."""

    def __init__(self, *responses):
        self.responses = list(responses)
        self.requests = []
        self.open = 0

    @property
    def bodies(self):
        return [json.loads(request.body) for request in self.requests]

    @asynccontextmanager
    async def send(self, request):
        self.requests.append(request)
        canned = self.responses.pop(0) if len(self.responses) > 1 else self.responses[0]
        if isinstance(canned, Exception):
            raise canned

        async def body():
            for piece in canned.pieces():
                yield piece
            if canned.then:
                raise canned.then

        self.open += 1
        try:
            yield ww.HttpResponse(canned.status, canned.headers, body())
        finally:
            self.open -= 1


def as_json(value, status=200, **headers):
    named = {name.replace("_", "-"): text for name, text in headers.items()}
    return Canned(json.dumps(value).encode(), status, {"content-type": "application/json", **named})


def sse(*events):
    lines = (e if isinstance(e, str) else json.dumps(e, ensure_ascii=False) for e in events)
    return "".join(f"data: {line}\n\n" for line in lines).encode()


def frame(kind, payload, message_type="event"):
    named = {":message-type": message_type, f":{message_type}-type": kind}
    headers = b"".join(
        bytes([len(name)]) + name.encode() + b"\x07" + struct.pack(">H", len(text)) + text.encode()
        for name, text in named.items()
    )
    data = json.dumps(payload, ensure_ascii=False).encode()
    lengths = struct.pack(">II", 16 + len(headers) + len(data), len(headers))
    message = lengths + struct.pack(">I", zlib.crc32(lengths)) + headers + data
    return message + struct.pack(">I", zlib.crc32(message))


def stream_of(vendor, text="", *, args=None, thinking=None, at_limit=False):
    """A whole streamed turn: signed thinking, text, and a call to `read` with `args` fragments."""
    build = {"openai": _responses, "deepseek": _chat, "gemini": _gemini, "bedrock": _converse}
    return build.get(vendor, _messages)(text, args, thinking, at_limit)


def _messages(text, args, thinking, at_limit):
    usage = {"input_tokens": 10, "output_tokens": 1}
    events = [{"type": "message_start", "message": {"id": "m", "usage": usage}}]

    def block(start, *deltas):
        index = len(events)
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events.extend({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
        events.append({"type": "content_block_stop", "index": index})

    if thinking:
        block(
            {"type": "thinking", "thinking": ""},
            {"type": "thinking_delta", "thinking": thinking},
            {"type": "signature_delta", "signature": "c2ln"},
        )
    if text:
        block({"type": "text", "text": ""}, {"type": "text_delta", "text": text})
    if args is not None:
        fragments = ({"type": "input_json_delta", "partial_json": piece} for piece in args)
        block({"type": "tool_use", "id": "t1", "name": "read", "input": {}}, *fragments)
    stop = {"stop_reason": "max_tokens" if at_limit else "end_turn"}
    events.append({"type": "message_delta", "delta": stop, "usage": {"output_tokens": 5}})
    return sse(*events, {"type": "message_stop"})


def _responses(text, args, thinking, at_limit):
    events, output = [], []

    def item(start, end, kind, pieces):
        place = {"output_index": len(output)}
        events.append({"type": "response.output_item.added", "item": start, **place})
        events.extend({"type": f"response.{kind}.delta", "delta": p, **place} for p in pieces)
        events.append({"type": "response.output_item.done", "item": start | end, **place})
        output.append(start | end)

    if thinking:
        end = {"summary": [{"type": "summary_text", "text": thinking}], "encrypted_content": "c2ln"}
        item({"type": "reasoning", "id": "rs_1"}, end, "reasoning_summary_text", [thinking])
    if text:
        end = {"content": [{"type": "output_text", "text": text}], "phase": "commentary"}
        item({"type": "message", "id": "msg_1"}, end, "output_text", [text])
    if args is not None:
        start = {"type": "function_call", "id": "fc_1", "call_id": "t1", "name": "read"}
        item(start, {"arguments": "".join(args)}, "function_call_arguments", args)
    response = {"output": output, "usage": {"input_tokens": 10, "output_tokens": 5}}
    if at_limit:
        response["incomplete_details"] = {"reason": "max_output_tokens"}
    ending = "response.incomplete" if at_limit else "response.completed"
    return sse(*events, {"type": ending, "response": response})


def chat_delta(**delta):
    return {"choices": [{"index": 0, "delta": delta}]}


def _chat(text, args, thinking, at_limit):
    events = [chat_delta(role="assistant", reasoning_content=thinking), chat_delta(content=text)]
    if args is not None:
        events.append(
            chat_delta(tool_calls=[{"index": 0, "id": "t1", "function": {"name": "read"}}])
        )
        events += [
            chat_delta(tool_calls=[{"index": 0, "function": {"arguments": p}}]) for p in args
        ]
    return sse(
        *events,
        {"choices": [{"index": 0, "delta": {}, "finish_reason": "length" if at_limit else "stop"}]},
        {"choices": [], "usage": {"prompt_tokens": 10, "completion_tokens": 5}},
        "[DONE]",
    )


def _gemini(text, args, thinking, at_limit):
    parts = [{"text": thinking, "thought": True}] if thinking else []
    parts += [{"text": text}] if text else []
    if args is not None:
        call = {"id": "t1", "name": "read", "args": json.loads("".join(args) or "{}")}
        parts.append({"functionCall": call} | ({"thoughtSignature": "c2ln"} if thinking else {}))
    end = {
        "candidates": [{"finishReason": "MAX_TOKENS" if at_limit else "STOP"}],
        "usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 5},
    }
    return sse(*({"candidates": [{"content": {"parts": [part]}}]} for part in parts), end)


def _converse(text, args, thinking, at_limit):
    def delta(index, **content):
        return frame("contentBlockDelta", {"contentBlockIndex": index, "delta": content})

    frames = [frame("messageStart", {"role": "assistant"})]
    if thinking:
        frames.append(delta(0, reasoningContent={"text": thinking}))
        frames.append(delta(0, reasoningContent={"signature": "c2ln"}))
    if text:
        frames.append(delta(1, text=text))
    if args is not None:
        start = {"toolUse": {"toolUseId": "t1", "name": "read"}}
        frames.append(frame("contentBlockStart", {"contentBlockIndex": 2, "start": start}))
        frames += [delta(2, toolUse={"input": piece}) for piece in args]
    frames.append(frame("messageStop", {"stopReason": "max_tokens" if at_limit else "end_turn"}))
    frames.append(frame("metadata", {"usage": {"inputTokens": 10, "outputTokens": 5}}))
    return b"".join(frames)


def once(**settings):
    return ww.Settings(max_attempts=1, **settings)


async def chunks_from(spec, canned, request=None, **settings):
    """The chunks of one attempt, ending with its error if it failed."""
    seen = []
    async with testing.connect(once(**settings), transport=Tape(canned)) as client:
        try:
            async for chunk in client.provider(spec).stream(request or ww.Request("Hi")):
                seen.append(chunk)
        except ww.ProviderError as error:
            seen.append(error)
    return seen


async def outcome(spec, canned, request=None, **settings):
    """The result of one attempt, or its error."""
    last = (await chunks_from(spec, canned, request, **settings))[-1]
    return last.result if isinstance(last, ww.Done) else last


async def prepared(spec, messages="Hi", *, settings=None, **options):
    async with testing.connect(settings) as client:
        return await client.provider(spec).prepare(ww.Request(messages, **options))


async def body_of(spec, messages="Hi", **options):
    return json.loads((await prepared(spec, messages, **options)).body)


def find(value, key):
    """Every object inside `value` that has `key`, in order."""
    if isinstance(value, dict):
        return [value] * (key in value) + [hit for v in value.values() for hit in find(v, key)]
    return [hit for item in value for hit in find(item, key)] if isinstance(value, list) else []
