"""A refusal means the same in other words, another envelope or another dialect."""

# ruff: noqa: E501

import pytest

import warmwire as ww
from tests.traffic import READ, as_json
from tests.unit.calls.picky_host import GEMINI, LOOP, MESSAGES, Host, has, no
from warmwire.adapters.calls.stopping import StopSequences

HI = ww.Request("Hi")


@pytest.mark.parametrize(
    "words",
    [
        "Tool calling is only available when reasoning_effort=none",
        "This model can't use tools while reasoning is enabled.",
        "开启思考模式(reasoning_effort)时不支持工具调用",
    ],
)
async def test_thinking_gives_way_to_tools_whichever_the_error_puts_first(words):
    host = Host((lambda b: "tools" in b and b.get("reasoning_effort") != "none", no(words)))
    with_tools = ww.Request("Hi", tools=[READ], reasoning="high")
    sends = await host.sends(with_tools, with_tools, ww.Request("Hi", reasoning="high"))
    assert sends[1:] == [1, 1] and host.bodies[-1]["reasoning_effort"] == "high"


@pytest.mark.parametrize(
    "words",
    [
        "With extended thinking on, the last assistant turn has to begin with a thinking block.",
        "messages.1.content.0.type: wanted thinking, got tool_use",
        "Calls have to follow thinking",
    ],
)
async def test_thinking_that_a_foreign_loop_lacks_is_back_at_the_next_turn(words):
    host = Host(
        (lambda b: has('"enabled"')(b) and len(b["messages"]) == 3, no(words)), dialect=MESSAGES
    )
    histories = (LOOP, [*LOOP, ww.Assistant("Done."), ww.User("More")])
    assert await host.sends(*(ww.Request(h, tools=[READ], reasoning=2000) for h in histories)) == [2, 1]  # fmt: skip
    assert has('"enabled"')(host.bodies[-1])


@pytest.mark.parametrize(
    "words", ["Tool calls have to carry `reasoning_content`", "messages[1] lacks reasoningContent"]
)
async def test_reasoning_that_was_not_sent_is_taken_to_be_wanted(words):
    host = Host((lambda body: "reasoning_content" not in body["messages"][1], no(words)))
    assert await host.sends(*[ww.Request(LOOP, tools=[READ])] * 2) == [2, 1]


@pytest.mark.parametrize(
    ("refusal", "limit"),
    [
        (no("max_tokens range: 1-8192"), 8192),
        (no("max_tokens should be less than 4096"), 4095),
        (no("Your credit covers 2,750 output tokens but the request reserves 32,000.", 402), 2750),
        (no("Your credit pays for 2750 tokens of output.", 402), 2750),
        (no("Not enough credit for this max_tokens", 402, affordable_tokens=2750), 2750),
        (as_json({"message": "Bad data", "errors": {"max_tokens": ["may not be above 8192."]}}, 422), 8192),
        (as_json({"issues": [{"maximum": 8192, "path": ["max_tokens"], "message": "Too big"}]}, 400), 8192),
        (no("max_tokens isn't allowed above 8192", 500), 8192),
    ],
)  # fmt: skip
async def test_our_limit_moves_to_the_bound_wherever_the_error_has_it(refusal, limit):
    host = Host((lambda body: body.get("max_tokens", 0) > limit, refusal))
    assert await host.sends(HI) == [2] and host.bodies[1]["max_tokens"] == limit


@pytest.mark.parametrize(
    ("refusal", "temperature"),
    [
        (no("temperature has a maximum of 1.0"), 1),
        (no("temperature must be in the range 0.0-1.2, got 1.5"), 1.2),
        (no("Unsupported parameters", details={"unsupported": ["temperature"]}), None),
        (as_json({"detail": "Bad", "invalid-params": [{"name": "temperature", "reason": "no"}]}, 400), None),
    ],
)  # fmt: skip
async def test_a_temperature_is_lowered_or_left_out(refusal, temperature):
    host = Host((has('"temperature":1.5'), refusal))
    assert await host.sends(ww.Request("Hi", temperature=1.5)) == [2]
    assert host.bodies[1].get("temperature") == temperature


async def test_an_older_gemini_on_any_host_gets_a_budget_within_its_range():
    rule = (has('"thinkingBudget":30000'), no("thinkingBudget has to lie within 512-24,576"))
    host = Host(rule, dialect=GEMINI, spec="host/gemini-2.5-flash-lite")
    assert await host.sends(ww.Request("Hi", reasoning=30000)) == [2]
    assert has('"thinkingBudget":24576')(host.bodies[1])


async def test_a_gemini_that_takes_no_level_gets_a_budget():
    host = Host((has("thinkingLevel"), no("Thinking level is not supported.")), dialect=GEMINI)
    assert await host.sends(ww.Request("Hi", reasoning="low")) == [2]
    assert has('"thinkingBudget":2048')(host.bodies[1])


@pytest.mark.parametrize(
    "refusal",
    [
        no("Tool t: negative lookahead"),
        no("Tool t could not be compiled: ^(?!x)"),
        no("error parsing regexp: unsupported Perl syntax", 500),
    ],
)
async def test_a_pattern_goes_though_the_error_does_not_name_the_keyword(refusal):
    schema = {"type": "object", "properties": {"a": {"type": "string", "pattern": "^(?!x)"}}}
    host = Host((has('"pattern":"^'), refusal))
    assert await host.sends(ww.Request("Hi", tools=[ww.Tool("t", "", schema)])) == [2]


@pytest.mark.parametrize(
    "words", ["messages[1]: expected string, got null", "messages.1.content is too short"]
)
async def test_a_call_with_no_text_gets_some(words):
    host = Host((lambda body: body["messages"][1].get("content") is None, no(words)))
    assert await host.sends(ww.Request(LOOP, tools=[READ])) == [2]


async def test_a_gateways_everyday_word_does_not_blame_the_extra_body_of_that_name():
    refusal = no("Provider returned error", metadata={"raw": "max_tokens must be at most 8192"})
    host = Host((has("32000"), refusal))
    assert await host.sends(ww.Request("Hi", extra_body={"provider": {"sort": "price"}})) == [2]
    assert host.bodies[1]["provider"] == {"sort": "price"}


@pytest.mark.parametrize(
    "refusal",
    [
        no("Your request was rejected by our safety system. Please stop."),
        no("Attempts to extract the model's reasoning violate our terms."),
        no("Blocked by guardrail: the message content is not as required"),
        no("Daily quota of 20000 output tokens used up", 429),
        no("You have used 10000 of your 10000 monthly completion tokens", 402),
    ],
)
async def test_a_policy_or_a_spent_allowance_is_sent_once(refusal):
    host = Host((lambda body: True, refusal))
    with pytest.raises(ww.ProviderError):
        await host.sends(ww.Request(LOOP, tools=[READ], reasoning="high", stop=["END"]))
    assert len(host.bodies) == 1


@pytest.mark.parametrize("pieces", [["xabc"], ["xab", "c"], list("xabc")])
def test_stop_sequences_that_overlap_cut_alike_however_the_text_came(pieces):
    stops = StopSequences(["abc", "b"])
    deltas = stops.let_through(list(map(ww.TextDelta, pieces)), is_last=True)
    assert "".join(delta.text for delta in deltas) == "xa"
    assert stops.cut(ww.Result(ww.Assistant("xabc"))).text == "xa"
