"""Single calls whose tools or system prompts differ by a few words, and unrelated ones."""

import random
import string

import pytest

import warmwire as ww
from tests.unit.front_door.test_tap import CHAT, MARKER, Host, messages
from warmwire import testing


def prose(seed, words=2500):
    """Text whose words are those of any other seed's, in another order."""
    letters = random.Random(0)
    vocabulary = ["".join(letters.choices(string.ascii_lowercase, k=5)) for _ in range(200)]
    return " ".join(random.Random(seed).choices(vocabulary, k=words))


RULES = prose(1)


def block(text, marked=True):
    return {"type": "text", "text": text} | ({"cache_control": MARKER} if marked else {})


def claude(*system, question="Why?", **more):
    return messages(question, system=list(system), **more)


def gpt(system):
    turns = [{"role": "system", "content": system}, {"role": "user", "content": "Why?"}]
    return {"model": "gpt-5.5", "messages": turns}


def run(bodies):
    host = Host()
    for body in bodies:
        host.post(body, **({"url": CHAT} if "gpt" in body["model"] else {})).raise_for_status()
    return host


def misses(host):
    return [miss.report for miss in host.events.of(ww.CacheMiss)]


def bill(host):
    return sum(call.cost for call in host.calls)


@pytest.mark.parametrize("same_question", [True, False])
@pytest.mark.parametrize(
    "template",
    ["It is {0}. RULES", "RULES It is {0}.", "It is {0}. RULES Request {0}. RULES Done by {0}."],
)
def test_a_time_is_named_and_loses_what_a_steady_prompt_saves(template, same_question):
    def bodies(times):
        for number, time in enumerate(times):
            system = block(template.format(time).replace("RULES", RULES))
            yield claude(system, question="Why?" if same_question else f"Why {number}?")

    host, steady = run(bodies(["9:59", "10:00", "10:01"])), run(bodies(["9:59"] * 3))
    assert [(miss.cause, miss.path, miss.alarm) for miss in misses(host)] == [
        ("changed", "system[0]", True)
    ] * 2
    lost = sum(summary.lost.get("changed", 0) for summary in host.tap.summaries().values())
    assert float(lost) == pytest.approx(float(bill(host) - bill(steady)), rel=0.02)
    assert not misses(steady)


def test_with_no_markers_both_faults_are_told_and_no_write_is_counted_as_lost():
    host = run(claude(block(f"It is {n}. {RULES}", marked=False)) for n in range(2))
    steady = run([claude(block(f"It is 0. {RULES}"))] * 2)
    (miss,) = misses(host)
    assert miss.path == "system[0]" and "no cache markers" in miss.reason
    saving = host.calls[1].cost - steady.calls[1].cost
    assert float(miss.lost_cost) == pytest.approx(float(saving), rel=0.02)


def tool(description):
    return [{"name": "f", "description": description, "input_schema": {"type": "object"}}]


@pytest.mark.parametrize(
    ("body", "path"),
    [
        (lambda n: claude(block(f"It is {n}.", marked=False), block(RULES)), "system[0]"),
        (lambda n: claude(block(RULES, marked=False), block(f"It is {n}.")), "system[1]"),
        (lambda n: claude(block(RULES), tools=tool(f"As of {n}")), "tools[f].description"),
        (lambda n: gpt(f"It is {n}. {RULES}"), "system[0]"),
    ],
)
def test_the_place_is_named_wherever_it_is(body, path):
    assert [miss.path for miss in misses(run(map(body, range(2))))] == [path]


@pytest.mark.parametrize(
    "body",
    [
        pytest.param(lambda n: claude(block(prose(n))), id="unrelated"),
        pytest.param(lambda n: claude(block(f"{RULES} {prose(n + 2, 500)}")), id="partly shared"),
        pytest.param(lambda n: claude(block(RULES + RULES * n)), id="much longer"),
        pytest.param(lambda n: claude(block(f"{n} {RULES[:900]}")), id="too short to cache"),
        pytest.param(lambda n: claude(block(RULES), block(f"{n}", False)), id="after the marker"),
        pytest.param(lambda n: gpt(f"{RULES} It is {n}."), id="last, in an automatic cache"),
        pytest.param(
            lambda n: claude(block(f"{n} {RULES}"), model=("claude-sonnet-5", "claude-opus-5")[n]),
            id="another model",
        ),
    ],
)
def test_calls_that_lose_nothing_to_a_small_change_are_no_miss(body):
    assert not misses(run(map(body, range(2))))


def test_prompts_that_take_turns_miss_only_until_each_is_cached():
    host = run(claude(block(f"Answer in {tongue}. {RULES}")) for tongue in ["Welsh", "Thai"] * 3)
    assert len(misses(host)) == 1


def test_a_call_that_failed_left_nothing_to_miss():
    host = Host(replies=[testing.Fault("overloaded")])
    for number in range(2):
        host.post(claude(block(f"It is {number}. {RULES}")))
    assert not misses(host)


def test_calls_that_begin_together_could_not_have_read_each_other():
    host = Host()
    bodies = [claude(block(f"It is {n}. {RULES}"), stream=True) for n in range(2)]
    for stream in [host.opened(body) for body in bodies]:
        stream.read()
    assert len(host.calls) == 2 and not misses(host)


def test_the_advice_for_steady_calls_with_no_markers_is_what_markers_would_cost():
    plain, marking = (
        run(claude(block(RULES, marked), question=f"Why {n}?") for n in range(5))
        for marked in (False, True)
    )
    estimate = sum(summary.advice.short for summary in plain.tap.summaries().values())
    assert float(estimate) == pytest.approx(float(bill(marking)), rel=0.05)
