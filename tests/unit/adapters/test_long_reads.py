"""Many events in one network read come to the same as one event in each."""

import json
from contextlib import asynccontextmanager

import pytest

import warmwire as ww
from warmwire import testing


def chat(**delta):
    return json.dumps({"choices": [{"delta": delta}]})


def fragment(text, index=0, **start):
    return {"index": index, "id": start.get("name"), "function": {"arguments": text, **start}}


def block(index=0, **delta):
    return json.dumps({"type": "content_block_delta", "index": index, "delta": delta})


def messages_stream(first, plain, intruders):
    opening = [
        {"type": "message_start", "message": {"content": [], "usage": {"input_tokens": 1}}},
        {"type": "content_block_start", "index": 0, "content_block": first},
    ]
    closing = [{"type": "message_delta", "delta": {"stop_reason": "end_turn"}}]
    ends = [list(map(json.dumps, events)) for events in (opening, closing)]
    return [("anthropic-messages", *ends, plain, one) for one in (plain, plain * 2, *intruders)]


def chat_stream(opening, plain):
    closing = [json.dumps({"choices": [{"delta": {}, "finish_reason": "stop"}]}), "[DONE]"]
    intruders = (
        plain,
        plain * 2,
        chat(content="other"),
        chat(content=""),
        chat(content="\ud83d"),
        chat(reasoning="hm"),
        chat(content="both", reasoning_content="hm"),
        chat(content="both", tool_calls=[fragment(" ")]),
        chat(tool_calls=[fragment("{}", index=1)]),
        '{"error": {"message": "overloaded"}}',
    )
    return [("openai-chat", [opening], closing, plain, one) for one in intruders]


TEXT, SPACE = {"type": "text_delta", "text": "a"}, {"type": "input_json_delta", "partial_json": " "}
CALL = {"type": "tool_use", "id": "c", "name": "f", "input": {}}
STREAMS = [
    *messages_stream({"type": "text", "text": ""}, block(**TEXT), [block(1, **TEXT), "{"]),
    *messages_stream(CALL, block(**SPACE), [block(1, **SPACE), '{"type": "ping"}']),
    *chat_stream(chat(content="Hi"), chat(content="a")),
    *chat_stream(chat(tool_calls=[fragment("{}", name="f")]), chat(tool_calls=[fragment(" ")])),
]


class Reads:
    def __init__(self, reads):
        self._reads = reads

    @asynccontextmanager
    async def send(self, request):
        yield ww.HttpResponse(200, {"content-type": "text/event-stream"}, self._body())

    async def _body(self):
        for events in self._reads:
            yield "".join(f"data: {event}\n\n" for event in events).encode()


async def deltas_and_error(dialect, reads):
    vendors = {"host": {"dialect": dialect, "base_url": "http://127.0.0.1/v1"}}
    settings, deltas = ww.Settings(vendors=vendors, max_attempts=1), []
    async with testing.connect(settings, transport=Reads(reads)) as client:
        try:
            async for chunk in client.provider("host/model").stream(ww.Request("Hi")):
                if isinstance(chunk, ww.TextDelta | ww.ThinkingDelta | ww.ToolCallDelta):
                    deltas.append(chunk)
        except ww.ProviderError as error:
            return deltas, type(error)
    return deltas, None


@pytest.mark.parametrize(("dialect", "opening", "closing", "plain", "intruder"), STREAMS)
async def test_a_long_read_gives_the_same_deltas(dialect, opening, closing, plain, intruder):
    run = [*[plain] * 40, intruder, plain]
    together = await deltas_and_error(dialect, [opening, run, closing])
    apart = await deltas_and_error(dialect, [[event] for event in (*opening, *run, *closing)])
    assert len(apart[0]) >= 40
    assert together == apart
