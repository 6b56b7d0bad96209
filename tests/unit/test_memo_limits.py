"""The memo at its edges: very long conversations, what a prefix carries on, and its bounds."""

import copy
from dataclasses import replace

import pytest

import warmwire as ww
from tests.traffic import PNG, READ
from tests.unit.test_memo import TARGETS, counting, loop, target
from warmwire.adapters.codec.ask import Ask
from warmwire.adapters.codec.request.encoding import encode
from warmwire.adapters.codec.request.history_check import HistoryCheck
from warmwire.adapters.codec.request.memo import _MOST_PIECES, Memo

CLAUDE, GPT = target("anthropic/claude-sonnet-5"), target("openai/gpt-5.6")
WATCHED = counting(CLAUDE)
UNPACKABLE = 10**30


def new_memo():
    return Memo(lambda: 0).of(None)


def seen(ask, memo=None):
    e = encode(ask, memo)
    return e.body, e.headers, list(e.send.segments), e.send.fingerprint, e.markers, e.repairs


def assert_invisible(*asks):
    memo = new_memo()
    for ask in asks:
        assert seen(ask, memo) == seen(ask)


def is_kept(memo, request):
    """Whether the request is written from a kept prefix."""
    watched, written = WATCHED
    written.clear()
    encode(Ask(request, watched), memo)
    return sum(written) < 10


@pytest.mark.parametrize("model", [CLAUDE, GPT], ids=str)
@pytest.mark.long
def test_the_memo_is_invisible_after_its_pieces_have_been_joined_twice(model):
    memo, whole = new_memo(), loop(2 * _MOST_PIECES + 20)
    for turn, end in enumerate(range(1, len(whole.history) + 1, 2)):
        ask = Ask(replace(whole, messages=whole.history[:end]), model)
        body = encode(ask, memo).body
        if turn % 50 == 0 or end == len(whole.history):
            assert body == encode(ask).body, turn
    assert 0 < len(memo.prefix_for(whole, model, False).pieces) < _MOST_PIECES


def reasoned(model):
    state = {"type": "reasoning", "id": "rs_1", "signature": "c2ln", "encrypted_content": "e"}
    origin = {"provider": model.vendor.id, "model": model.model, "dialect": model.dialect.name}
    return ww.Assistant([ww.Thinking("Hm.", state=state), "So."], **origin)


@pytest.mark.parametrize("model", TARGETS, ids=str)
def test_later_turns_know_of_the_images_tools_and_reasoning_in_a_prefix(model):
    history = [ww.User(["Look", PNG]), ww.ToolChange([ww.Tool("ls", "", {"type": "object"})])]
    asks = []
    for turn in range(7):
        history += [reasoned(model), ww.User(f"Turn {turn}")]
        request = ww.Request(history, tools=[READ], session_id="s", reasoning="low")
        asks.append(Ask(request, model, fallback=True))
    assert_invisible(*asks)


@pytest.mark.parametrize("model", TARGETS, ids=str)
def test_a_prefix_is_not_used_for_another_model_or_another_way_of_thinking(model):
    history = [ww.User("Start"), *[reasoned(model), ww.User("More")] * 6]
    request = ww.Request(history, session_id="s", reasoning="high")
    changes = [{}, {"reasoning": "off"}, {}, {"max_tokens": 100}, {}]
    assert_invisible(
        *(Ask(replace(request, **change), model) for change in changes),
        *(Ask(request, other) for other in (CLAUDE, GPT)),
    )


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({}, {"reasoning": "high"}),
        ({"reasoning": "high"}, {"reasoning": "high", "max_tokens": 100}),
        ({"output_schema": {"type": "object"}}, {"output_schema": {"type": "object", "title": ""}}),
    ],
)
def test_a_prefix_is_kept_only_for_the_settings_that_it_was_written_under(first, second):
    memo = new_memo()
    kept = [is_kept(memo, replace(loop(9), **options)) for options in (first, first, second)]
    assert kept == [False, True, False]


@pytest.mark.parametrize("model", TARGETS, ids=str)
@pytest.mark.parametrize("limit", [1, UNPACKABLE])
def test_a_tool_is_fitted_and_its_repair_reported_alike_each_time(model, limit):
    schema = {"anyOf": [{"type": "object", "properties": {"n": {"maximum": limit}}}]}
    ask = Ask(replace(loop(9), tools=[ww.Tool("read", "", schema)]), model)
    assert_invisible(ask, ask)


def test_a_tool_is_fitted_once():
    memo, quirks = new_memo(), CLAUDE.vendor.quirks
    first, second = (memo.fit_schema(copy.deepcopy(READ), quirks, []) for _ in range(2))
    assert first is second


def test_fitted_tools_are_bounded_in_bytes():
    memo, quirks = new_memo(), CLAUDE.vendor.quirks
    first = memo.fit_schema(READ, quirks, [])
    for number in range(20):
        memo.fit_schema(ww.Tool(f"t{number}", "x" * 100_000, {"type": "object"}), quirks, [])
    assert memo.fit_schema(READ, quirks, []) is not first


def test_a_history_that_cannot_be_checked_is_written_anew():
    call = ww.ToolCall("big", "read", {"n": UNPACKABLE})
    start = [ww.User("Go"), ww.Assistant([call]), ww.ToolResult("big", "Done")]
    ask, memo = Ask(replace(loop(0), messages=[*start, *loop(9).history]), CLAUDE), new_memo()
    for number in (UNPACKABLE, UNPACKABLE + 1, 1):
        call.args["n"] = number
        assert seen(ask, memo) == seen(ask)
    check = HistoryCheck().extended([ww.Assistant([replace(call, args={"n": UNPACKABLE})])])
    check = check.extended(start)
    assert not check.vouches_for(check.messages)


def test_an_edit_to_a_vendors_state_is_noticed():
    reply = reasoned(CLAUDE)
    check = HistoryCheck().extended([reply])
    assert check.vouches_for([reply])
    reply.content[0].state["signature"] = "edited"
    assert not check.vouches_for([reply])


def test_text_and_thinking_that_change_places_are_noticed():
    check = HistoryCheck().extended([ww.Assistant([ww.Thinking("A"), "A"])])
    assert check.vouches_for([ww.Assistant([ww.Thinking("A"), "A"])])
    assert not check.vouches_for([ww.Assistant(["A", ww.Thinking("A")])])


def test_a_prefix_goes_on_serving_as_it_grows():
    memo = new_memo()
    assert [is_kept(memo, loop(rounds)) for rounds in range(9, 13)] == [False, True, True, True]


def test_a_prefix_serves_only_its_own_model_and_not_that_model_as_a_fallback():
    encode(Ask(loop(9), CLAUDE), memo := new_memo())
    uses = [(CLAUDE, False), (GPT, False), (CLAUDE, True)]
    assert [bool(memo.prefix_for(loop(9), *use).pieces) for use in uses] == [True, False, False]


def test_nothing_is_kept_without_a_session():
    memo, request = new_memo(), replace(loop(9), session_id=None)
    assert [is_kept(memo, request) for _ in range(2)] == [False, False]


def test_a_prefix_is_dropped_when_it_is_forgotten_or_an_hour_old():
    times = [0]
    memo = Memo(lambda: times[-1]).of(None)
    assert [is_kept(memo, loop(9)) for _ in range(2)] == [False, True]
    memo.forget("s")
    assert [is_kept(memo, loop(9)) for _ in range(2)] == [False, True]
    times.append(3601)
    assert not is_kept(memo, loop(9))


def test_many_small_messages_count_against_the_bound():
    memo = Memo(lambda: 0, max_bytes=100_000).of(None)
    assert [is_kept(memo, loop(rounds)) for rounds in (20, 20, 100, 100)] == [0, 1, 0, 0]
    assert not is_kept(memo, loop(21))
