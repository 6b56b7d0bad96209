"""The quick path for common deltas gives just what the general one does."""

import random
import sys

import pytest

import warmwire as ww
from tests.traffic import VENDORS, Canned, as_json, chat_delta, chunks_from, outcome, sse, stream_of


def comparable(chunks):
    return [(c.kind, c.partial) if isinstance(c, ww.ProviderError) else c for c in chunks]


def fragment(arguments, **more):
    return chat_delta(tool_calls=[{"function": {"arguments": arguments}, **more}])


def call(index, name):
    return chat_delta(tool_calls=[{"index": index, "id": name, "function": {"name": name}}])


RUN = ["", *"a long run of pieces", "", "é"]
CHAT = [
    [chat_delta(reasoning="a"), chat_delta(reasoning="b", content="é"), chat_delta(content=None)],
    [call(0, "a"), call(1, "b"), fragment('{"n":', index=0), fragment("1}", id="")],
    [fragment("{", index=3), call(3, "a"), fragment("}", index=3)],
    [chat_delta(content="a") | {"usage": {"prompt_tokens": 1}}, chat_delta(refusal="No")],
    [chat_delta(content="a"), chat_delta(content="b") | {"error": {"code": 429}}],
    [{"choices": [{"index": 1, "delta": {"content": "other"}}]}, chat_delta(content=5)],
    [chat_delta(**{field: text}) for field in ("reasoning", "content") for text in RUN],
    [*(chat_delta(content=text) for text in RUN), {"error": {"code": 500}}],
    ['{"choices":[{"delta":{"content":"\\ud83d"}}]}', *(chat_delta(content=text) for text in RUN)],
]
STREAMS = [
    *(("deepseek", sse(chat_delta(role="assistant"), *events, "[DONE]")) for events in CHAT),
    *(
        (vendor, stream_of(vendor, "é😀", thinking="Hm", args=['{"path":"', *RUN, '"}']))
        for vendor in ("anthropic", "openai", "deepseek")
    ),
]


@pytest.mark.parametrize(("vendor", "body"), STREAMS, ids=range(len(STREAMS)))
async def test_chunks_are_the_same_by_either_path_and_however_the_bytes_are_split(vendor, body):
    # An event with this field is always read in full, and the field's value means nothing.
    general = body.replace(b"data: {", b'data: {"code":0,')
    expected = comparable(await chunks_from(vendor, Canned(general)))
    cuts = random.Random(0).choices(range(len(body)), k=9)
    with_comments = body.replace(b"\n\n", b"\n\n: alive\n\n\n", 2)
    for canned in (
        Canned(body),
        Canned(body, size=1),
        Canned(body, cuts=cuts),
        Canned(with_comments),
    ):
        assert comparable(await chunks_from(vendor, canned)) == expected


def turn_of(vendor, calls):
    ids = [f"t{n}" for n in range(calls)]
    if vendor == "deepseek":
        made = ({"id": id, "function": {"name": "read", "arguments": "{}"}} for id in ids)
        choices = ({"delta": {"tool_calls": [c]}, "finish_reason": "tool_calls"} for c in made)
        return Canned(sse(*({"choices": [choice]} for choice in choices)))
    if vendor == "gemini":
        content = {"parts": [{"functionCall": {"name": "read"}}]}
        return Canned(
            sse(*[{"candidates": [{"content": content, "finishReason": "STOP"}]}] * calls)
        )
    shapes = {
        "anthropic": lambda id: {"type": "tool_use", "id": id, "name": "read"},
        "openai": lambda id: {"type": "function_call", "call_id": id, "name": "read"},
        "bedrock": lambda id: {"toolUse": {"toolUseId": id, "name": "read"}},
    }
    made = [shapes[vendor](id) for id in ids]
    output = {"message": {"content": made}} if vendor == "bedrock" else made
    return as_json({"content": made, "output": output})


@pytest.mark.parametrize("vendor", VENDORS)
async def test_work_grows_in_step_with_the_number_of_calls(vendor):
    async def lines_run(calls):
        canned, lines, earlier = turn_of(vendor, calls), [], sys.gettrace()

        def count(frame, event, arg):
            lines.append(None)
            return count

        sys.settrace(count)
        try:
            result = await outcome(vendor, canned)
        finally:
            sys.settrace(earlier)
        assert len(result.tool_calls) == calls
        return len(lines)

    await outcome(vendor, turn_of(vendor, 1))
    few, more, most = [await lines_run(calls) for calls in (10, 160, 310)]
    assert most - more < 1.2 * (more - few)
