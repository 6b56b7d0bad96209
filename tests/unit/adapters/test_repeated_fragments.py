"""A call's deltas join into its arguments, and Gemini's replies are read as leniently as others."""

import json
from itertools import accumulate

import pytest

import warmwire as ww
from tests.traffic import READ, Canned, Tape
from warmwire import testing

ARGUMENTS = '{"path": "a", "more": {"path": "b"}}'


async def streamed(spec, events):
    body = "".join(f"data: {json.dumps(event)}\n\n" for event in events).encode()
    tape = Tape(Canned(body, headers={"content-type": "text/event-stream"}))
    async with testing.connect(transport=tape) as client:
        stream = client.provider(spec).stream(ww.Request("Hi", tools=[READ]))
        return [chunk async for chunk in stream], stream.result


@pytest.mark.parametrize("labels_all", [False, True])
@pytest.mark.parametrize(
    ("fragments", "whole"),
    [
        (list(accumulate(ARGUMENTS)), ARGUMENTS),
        (list(ARGUMENTS), ARGUMENTS),
        (['{"path":', '{"path":', "1}}"], '{"path":{"path":1}}'),
    ],
)
async def test_deltas_say_each_character_once(fragments, whole, labels_all):
    calls = [
        {"index": 0, "function": {"arguments": text}}
        | ({"id": "c"} if labels_all or not position else {})
        for position, text in enumerate(fragments)
    ]
    calls[0]["function"]["name"] = READ.name
    choices = [{"delta": {"tool_calls": [call]}} for call in calls] + [{"finish_reason": "stop"}]
    chunks, result = await streamed("deepseek", [{"choices": [choice]} for choice in choices])
    assert "".join(c.text for c in chunks if isinstance(c, ww.ToolCallDelta)) == whole
    assert [call.args for call in result.tool_calls] == [json.loads(whole)]


def gemini(*parts, **fields):
    return [{"candidates": [{"content": {"parts": parts}, "finishReason": "STOP"}], **fields}]


@pytest.mark.parametrize(
    "counts",
    [
        {"usage": {"prompt_tokens": 100, "completion_tokens": 5}},
        {"usage_metadata": {"prompt_token_count": 100, "candidates_token_count": 5}},
    ],
)
async def test_geminis_counts_are_read_under_other_names(counts):
    _, result = await streamed("gemini", gemini({"text": "Hi."}, **counts))
    assert (result.usage.input_tokens, result.usage.output_tokens) == (100, 5)


async def test_a_gemini_call_with_no_name_leaves_the_good_ones():
    nameless = {"args": {"path": "a"}}
    events = gemini({"functionCall": nameless | {"name": READ.name}}, {"functionCall": nameless})
    with pytest.raises(ww.MalformedToolArgsError) as caught:
        await streamed("gemini", events)
    assert [call.name for call in caught.value.partial.tool_calls] == [READ.name]
