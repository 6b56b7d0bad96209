"""Calls and text come out whole, however a host cuts, repeats and labels their fragments."""

import json
import random
from itertools import accumulate

import pytest

import warmwire as ww
from tests.traffic import Canned, as_json, chat_delta, chunks_from, frame, outcome, sse, stream_of

ARGS = {"path": "a}{", "range": {"from": 1}}
PIECES = ['{"pa', 'th":"a}', '{","range":', '{"from":1}', "}"]
WHOLE = "".join(PIECES)
NEEDS_PATH = {"type": "object", "required": ["path"]}
REQUEST = ww.Request("Hi", tools=[ww.Tool("read", "", NEEDS_PATH), ww.Tool("ls", "", {})])
TELLINGS = {
    "in pieces": PIECES,
    "all so far each time": list(accumulate(PIECES)),
    "whole at the end": [*PIECES, WHOLE],
    "whole at the end, spaced": [*PIECES, json.dumps(ARGS)],
    "whole in place of the end": [*PIECES[:2], WHOLE],
    "all over again": PIECES * 2,
    "each piece twice": [piece for piece in PIECES for _ in range(2)],
    "after an empty object": ["{}", *PIECES],
    "before an empty object": [*PIECES, "{}"],
    "all so far, after an empty object": ["{}", *accumulate(PIECES)],
    "as growing objects": ["{}", '{"path":"a"}', '{"path":"a}{"}', WHOLE],
}


def fragment(index=None, id=None, name=None, arguments=None):
    return {"index": index, "id": id, "function": {"name": name, "arguments": arguments}}


def chat(*fragments):
    ending = {"choices": [{"delta": {}, "finish_reason": "tool_calls"}]}
    return Canned(sse(*(chat_delta(tool_calls=[f]) for f in fragments), ending, "[DONE]"))


async def calls_in(canned, vendor="deepseek"):
    result = await outcome(vendor, canned, REQUEST)
    assert isinstance(result, ww.Result), result
    assert len({call.id for call in result.tool_calls}) == len(result.tool_calls)
    return [(call.name, call.args) for call in result.tool_calls]


@pytest.mark.parametrize("vendor", ["anthropic", "openai", "deepseek", "bedrock"])
@pytest.mark.parametrize("telling", TELLINGS)
async def test_arguments_that_are_told_more_than_once_count_once(vendor, telling):
    body = stream_of(vendor, args=TELLINGS[telling])
    if vendor == "openai":
        body = responses(added(0, CALL), *(delta(0, p) for p in TELLINGS[telling])).body
    assert await calls_in(Canned(body), vendor) == [("read", ARGS)]


@pytest.mark.parametrize("telling", TELLINGS)
async def test_a_call_whose_every_fragment_has_its_id_and_name_is_one(telling):
    fragments = (fragment(0, "a", "read", piece) for piece in TELLINGS[telling])
    assert await calls_in(chat(*fragments)) == [("read", ARGS)]


async def test_fragments_that_only_look_repeated_are_joined():
    body = stream_of("deepseek", args=['{"a":', '{"a":', "1}}"])
    assert await calls_in(Canned(body)) == [("read", {"a": {"a": 1}})]


@pytest.mark.parametrize("vendor", ["anthropic", "deepseek"])
async def test_a_cut_is_not_taken_for_a_repetition(vendor):
    body = stream_of(vendor, args=['{"a":', '{"a":1}'], at_limit=True)
    assert (await outcome(vendor, Canned(body))).kind == "malformed_tool_args"


# The label on piece `n` of call `c`.
INDEXES = {
    "own index": lambda c, n: c,
    "no index": lambda c, n: None,
    "one index": lambda c, n: 0,
    "index on the first": lambda c, n: None if n else c,
    "index 0 after the first": lambda c, n: 0 if n else c,
    "a new index each time": lambda c, n: 100 * c + n,
}
IDS = {
    "id on the first": lambda c, n: None if n else f"c{c}",
    "id on all": lambda c, n: f"c{c}",
    "no id": lambda c, n: None,
    "a new id each time": lambda c, n: f"c{c}_{n}",
}


@pytest.mark.parametrize("index", INDEXES)
@pytest.mark.parametrize("id", IDS)
async def test_two_identical_calls_stay_two_under_any_labels(index, id):
    cuts = sorted(random.Random(index + id).sample(range(1, len(WHOLE)), 3))
    cut = [WHOLE[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
    for pieces, repeats_name in ((["", *PIECES], False), (PIECES, True), (cut, False)):
        fragments = [
            fragment(INDEXES[index](c, n), IDS[id](c, n), "read" * (repeats_name or not n), piece)
            for c in range(2)
            for n, piece in enumerate(pieces)
        ]
        assert await calls_in(chat(*fragments)) == [("read", ARGS)] * 2


READ_CALL, LS = ("read", ARGS), ("ls", {})


@pytest.mark.parametrize(
    ("fragments", "expected"),
    [
        ([(0, None, None, WHOLE[:9]), (0, "a", "read", WHOLE[9:])], [READ_CALL]),
        ([(0, "a"), (0, None, None, WHOLE), (0, None, "read")], [READ_CALL]),
        ([(0, "a", "ls"), (1, None, None, WHOLE), (1, "b", "read")], [LS, READ_CALL]),
        ([(0, "a", "read"), (1, None, None, WHOLE)], [READ_CALL]),
        ([(0, "a", "read"), (0, "b", None, WHOLE), (0, "c")], [READ_CALL]),
        ([(0, "a", "read"), (1, "a", "read", WHOLE)], [READ_CALL]),
        ([(0, "a", "read", WHOLE), (1, "a", "read", json.dumps(ARGS))], [READ_CALL]),
        ([(0, "a", "re"), (0, "a", "ad"), (0, "a", None, WHOLE)], [READ_CALL]),
        ([(0, None, "re"), (0, None, "read", WHOLE)], [READ_CALL]),
        ([(0, None, "r"), (0, None, "e"), (0, None, "ad", WHOLE)], [READ_CALL]),
        ([(0, "a", "read", {}), (0, None, None, ARGS)], [READ_CALL]),
        ([(0, None, "read", "{}"), (0, None, "read", WHOLE)], [READ_CALL]),
        ([(0, "a", "read", ARGS), (0, "a", "read", ARGS)], [READ_CALL]),
        ([(0, "a", "read", WHOLE), (1, "", "", "")], [READ_CALL]),
        ([(0, "a", "ls"), (0, "b", "ls")], [LS, LS]),
        ([(0, None, "ls", "{}"), (0, None, "ls", "{}")], [LS, LS]),
        ([(0, "a", "ls"), (0, "a", "read", WHOLE)], [LS, READ_CALL]),
        ([(0, "a", "ls", "{}"), (1, "a", "ls", WHOLE)], [LS, ("ls", ARGS)]),
        ([(0, f"c{n}", "read", p) for n, p in enumerate(accumulate(PIECES))], [READ_CALL]),
        ([(None, id, "read", piece) for piece in PIECES for id in "ab"], [READ_CALL] * 2),
        ([(at, "a", "read", piece) for piece in PIECES for at in (0, 1)], [READ_CALL]),
    ],
)
async def test_fragments_are_judged_once_all_have_come(fragments, expected):
    assert await calls_in(chat(*(fragment(*each) for each in fragments))) == expected


@pytest.mark.parametrize("index", ["own index", "no index", "one index"])
async def test_a_broken_call_is_not_taken_for_the_start_of_the_next(index):
    texts = enumerate(['{"path":', '{"path":"c"}'])
    canned = chat(*(fragment(INDEXES[index](c, 0), f"c{c}", "read", text) for c, text in texts))
    error = await outcome("deepseek", canned)
    assert (error.call_id, [call.id for call in error.partial.tool_calls]) == ("c0", ["c1"])


async def test_a_call_with_no_name_is_reported_and_the_others_are_kept():
    calls = [fragment(0, "a", "ls", ""), fragment(1, "b", "", WHOLE)]
    for canned in (chat(*calls), as_json({"choices": [{"message": {"tool_calls": calls}}]})):
        error = await outcome("deepseek", canned)
        assert (error.kind, error.call_id, error.text) == ("malformed_tool_args", "b", WHOLE)
        assert error.partial.tool_calls == [ww.ToolCall("a", "ls", {})]
    assert (await outcome("deepseek", chat(fragment(0, "a")))).kind == "malformed_tool_args"


async def test_early_fragments_are_shown_once_their_call_is_named():
    canned = chat(fragment(0, None, None, "{"), fragment(0, "a", "ls", "}"))
    *deltas, _, _, _ = await chunks_from("deepseek", canned)
    assert deltas == [ww.ToolCallDelta("a", "ls", text) for text in "{}"]


async def test_a_legacy_function_call_is_a_call():
    functions = [{"name": "read"}, *({"arguments": piece} for piece in PIECES)]
    stream = sse(chat_delta(role="assistant"), *(chat_delta(function_call=f) for f in functions))
    message = {"function_call": {"name": "read", "arguments": WHOLE}}
    both = message | {"tool_calls": [fragment(0, "a", "read", WHOLE)]}
    bodies = (as_json({"choices": [{"message": m}]}) for m in (message, both))
    for canned in (Canned(stream + sse("[DONE]")), *bodies):
        assert await calls_in(canned) == [READ_CALL]


@pytest.mark.parametrize("streamed", [{"role": "assistant"}, {"content": "Hi."}])
async def test_a_closing_message_gives_what_the_deltas_did_not(streamed):
    message = {"content": "Hi.", "tool_calls": [fragment(0, "a", "read", WHOLE)]}
    closing = {"choices": [{"message": message, "finish_reason": "tool_calls"}]}
    result = await outcome("deepseek", Canned(sse(chat_delta(**streamed), closing, "[DONE]")))
    assert (result.text, result.tool_calls) == ("Hi.", [ww.ToolCall("a", "read", ARGS)])


def block_start(index, **block):
    return {"type": "content_block_start", "index": index, "content_block": block}


def block_delta(index, kind, **fields):
    return {"type": "content_block_delta", "index": index, "delta": {"type": kind, **fields}}


@pytest.mark.parametrize("place", [0, 1])
@pytest.mark.parametrize("early", [0, 1, 9])
async def test_messages_deltas_may_come_before_their_block_starts(early, place):
    text = [block_delta(0, "text_delta", text=piece) for piece in ("H", "i.")]
    text.insert(early, block_start(0, type="text", text=""))
    call = [block_delta(place, "input_json_delta", partial_json=piece) for piece in PIECES]
    call.insert(early, block_start(place, type="tool_use", id="a", name="read", input={}))
    ending = {"type": "message_delta", "delta": {"stop_reason": "tool_use"}}
    events = {"type": "message_start", "message": {}}, *text, *call, ending
    result = await outcome("anthropic", Canned(sse(*events, {"type": "message_stop"})))
    assert list(result.message.content) == [ww.Text("Hi."), ww.ToolCall("a", "read", ARGS)]


async def test_converse_deltas_may_come_before_their_block_starts():
    place, use = {"contentBlockIndex": 0}, {"toolUseId": "a", "name": "read"}
    body = frame("contentBlockDelta", place | {"delta": {"toolUse": {"input": WHOLE}}})
    body += frame("contentBlockStart", place | {"start": {"toolUse": use}})
    body += frame("messageStop", {"stopReason": "tool_use"}) + frame("metadata", {})
    assert await calls_in(Canned(body), "bedrock") == [READ_CALL]


CALL = {"type": "function_call", "id": "fc_1", "call_id": "a", "name": "read"}
OTHER = CALL | {"id": "fc_2", "call_id": "b"}
MESSAGE = {"type": "message", "id": "msg_1", "content": [{"type": "output_text", "text": "Hi."}]}


def added(index, item):
    return {"type": "response.output_item.added", "output_index": index, "item": item}


def whole(item):
    return item | {"arguments": WHOLE} if "name" in item else item


def done(index, item):
    return {"type": "response.output_item.done", "output_index": index, "item": whole(item)}


def delta(index, text, kind="function_call_arguments", **more):
    return {"type": f"response.{kind}.delta", "output_index": index, "delta": text, **more}


def responses(*events, output=()):
    response = {"output": [whole(item) for item in output]}
    return Canned(sse(*events, {"type": "response.completed", "response": response}))


@pytest.mark.parametrize("ending", ["done", "listed", "both", "neither"])
@pytest.mark.parametrize("early", [1, 9])
@pytest.mark.parametrize("label", ["index", "id", "none"])
async def test_responses_deltas_may_come_before_their_item_is_added(ending, early, label):
    events = []
    kinds = (MESSAGE, "output_text", ["H", "i."]), (CALL, "function_call_arguments", PIECES)
    for at, (item, kind, pieces) in enumerate(kinds):
        index, item_id = at if label == "index" else None, item["id"] if label == "id" else None
        own = [delta(index, piece, kind, item_id=item_id) for piece in pieces]
        own.insert(early, added(at, item))
        events += own + [done(at, item)] * (ending in ("done", "both"))
    canned = responses(*events, output=[MESSAGE, CALL] * (ending in ("listed", "both")))
    *chunks, last = await chunks_from("openai", canned)
    assert (last.result.text, [call.args for call in last.result.tool_calls]) == ("Hi.", [ARGS])
    for kind, text in ((ww.TextDelta, "Hi."), (ww.ToolCallDelta, WHOLE)):
        assert "".join(chunk.text for chunk in chunks if type(chunk) is kind) == text


@pytest.mark.parametrize(
    ("events", "output", "ids"),
    [
        ([done(0, CALL), done(0, OTHER)], [], "ab"),
        ([done(0, CALL), done(0, CALL)], [], "a"),
        ([added(0, CALL), added(0, CALL), done(0, CALL)], [], "a"),
        ([done(0, CALL), added(0, CALL), delta(0, WHOLE)], [], "a"),
        ([added(0, CALL), added(0, OTHER), done(0, CALL), done(0, OTHER)], [], "ab"),
        ([delta(0, WHOLE), delta(1, WHOLE), added(0, CALL), added(1, OTHER)], [], "ab"),
        ([added(1, CALL), delta(0, WHOLE)], [], "a"),
        ([added(1, CALL), delta(0, WHOLE), done(1, CALL)], [], "a"),
        ([added(0, CALL | {"id": "x"}), delta(0, "{", item_id="y"), done(0, CALL)], [], "a"),
        ([added(0, whole(CALL))], [], "a"),
        ([done(0, OTHER)], [CALL, OTHER], "ab"),
        ([done(0, CALL)], [MESSAGE, OTHER], "a"),
        ([], [CALL, OTHER], "ab"),
    ],
)
async def test_responses_items_are_told_apart_by_whatever_names_they_have(events, output, ids):
    result = await outcome("openai", responses(*events, output=output))
    assert [(call.id, call.args) for call in result.tool_calls] == [(id, ARGS) for id in ids]


async def test_text_is_not_doubled_by_a_closing_event_that_lists_it_in_another_place():
    thought = {"type": "reasoning", "summary": [{"text": "Hm"}]}
    canned = responses(delta(0, "H", "output_text"), output=[thought, MESSAGE])
    *chunks, last = await chunks_from("openai", canned)
    assert [part.text for part in last.result.message.content] == ["Hm", "Hi."]
    assert [chunk.text for chunk in chunks if type(chunk) is ww.TextDelta] == ["H", "i."]
