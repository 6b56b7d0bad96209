"""What the tap makes of steady and changing prefixes, in and across conversations."""

import httpx
import pytest

import warmwire as ww
from tests.unit.front_door.test_tap import (
    CHAT,
    NAMED,
    RULES,
    Host,
    canned,
    marked,
    messages,
    read_until,
)

CALLS = 12
LONG = RULES * 2


def said(number, *, growing, opening="Start"):
    return [opening, *["OK", "Go on"] * number] if growing else [f"{opening} {number}"]


def steady(number, growing):
    return messages(*said(number, growing=growing))


def new_system(number, growing):
    return steady(number, growing) | {"system": f"It is {number} o'clock. {RULES}"}


def new_tools(number, growing):
    tool = {"name": "f", "description": f"Version {number}", "input_schema": {"type": "object"}}
    return steady(number, growing) | {"tools": [tool]}


def new_opening(number, growing):
    return messages(*said(number, growing=growing, opening=f"{number} {LONG}"), system="Be brief.")


def run(body, growing, *, headers=None, **options):
    host = Host(**options)
    for number in range(CALLS):
        assert host.post(body(number, growing), headers=headers).status_code == 200
    return host


def bill(host):
    return sum(call.cost for call in host.calls)


def alarms(events):
    return [miss.report for miss in events.of(ww.CacheMiss) if miss.report.alarm]


@pytest.mark.parametrize("headers", [None, NAMED])
@pytest.mark.parametrize("growing", [True, False])
@pytest.mark.parametrize(
    ("body", "place"),
    [(new_system, "system[0]"), (new_tools, "tools[f].description"), (new_opening, "messages[0]")],
)
def test_marking_a_prefix_that_keeps_changing_costs_little_and_the_change_is_named(
    body, place, growing, headers
):
    plain, marking = (run(body, growing, headers=headers, mark=mark) for mark in (False, True))
    assert bill(marking) / bill(plain) < 1.05
    for host in (plain, marking):
        advice = str([*host.tap.summaries().values()][-1].advice)
        assert place in advice and "mark=True" not in advice
    assert not alarms(plain.events)


@pytest.mark.parametrize("growing", [True, False])
def test_marking_starts_again_once_the_prefix_is_steady(growing):
    host = run(new_system, growing, mark=True)
    for number in range(CALLS, CALLS + 3):
        host.post(steady(number, growing))
    assert host.calls[-1].cache.hit_ratio > 0.9


def two_blocks(number, growing):
    blocks = [{"type": "text", "text": text} for text in (RULES, f"It is {number}. {RULES}")]
    return steady(number, growing) | {"system": blocks}


def long_questions(number, growing):
    return new_opening(number, growing) | {"system": RULES}


@pytest.mark.parametrize("growing", [True, False])
@pytest.mark.parametrize("body", [two_blocks, long_questions])
def test_only_what_comes_before_the_change_is_marked(body, growing):
    usage = run(body, growing, mark=True).calls[-1].usage
    assert usage.cache_read_input_tokens > 2000 and not usage.cache_write_input_tokens


def test_conversations_that_go_on_are_marked_from_their_first_call():
    host = Host(mark=True)
    for number in range(8):
        host.post(messages(f"{number} {LONG}"))
        host.post(messages(f"{number} {LONG}", "OK", "More"))
        assert host.calls[-1].cache.hit_ratio > 0.99


@pytest.mark.parametrize("headers", [None, NAMED])
@pytest.mark.parametrize("growing", [True, False])
def test_a_steady_prefix_with_no_markers_is_one_alarm(growing, headers):
    (alarm,) = alarms(run(steady, growing, headers=headers).events)
    assert alarm.cause == "stopped" and "mark=True" in alarm.reason and alarm.lost_cost > 0


def test_a_prefix_that_is_too_short_to_cache_is_no_alarm():
    assert not alarms(run(lambda *at: steady(*at) | {"system": "Be brief."}, True).events)


@pytest.mark.parametrize(
    ("url", "model", "details", "count"),
    [
        (CHAT, "gpt-5.5", {"cached_tokens": 0}, 1),
        (CHAT, "gpt-5.5", None, 1),
        (CHAT, "gpt-5.5", {"cached_tokens": 2944}, 0),
        ("https://llm.example/v1/chat/completions", "homemade", {"cached_tokens": 0}, 1),
        ("https://llm.example/v1/chat/completions", "homemade", None, 0),
    ],
)
def test_an_automatic_cache_that_never_reads_single_calls_is_one_alarm(url, model, details, count):
    usage = {"prompt_tokens": 3000, "completion_tokens": 1, "prompt_tokens_details": details}
    reply = {"choices": [{"message": {"content": "OK"}, "finish_reason": "stop"}], "usage": usage}
    client, events = canned(lambda request: httpx.Response(200, json=reply))
    for _ in range(CALLS):
        client.post(url, json={"model": model, "messages": [{"role": "user", "content": RULES}]})
    assert len(alarms(events)) == count


@pytest.mark.parametrize("then", [["a", "OK", "b", "Edited", "c"], ["a", "OK", "c"]])
def test_a_stream_that_stays_open_hides_no_later_miss(then):
    host = Host()
    host.post(marked("a"), headers=NAMED)
    stream = host.opened(marked("a", "OK", "b", stream=True), headers=NAMED)
    held = read_until(stream, b"message_delta")
    host.post(marked(*then), headers=NAMED)
    host.post(marked(*then, "OK", "d", system=f"Noon. {RULES}"), headers=NAMED)
    done = [call.cache for call in host.calls if call.outcome == "done"]
    assert [cache.cause or cache.status for cache in done] == ["first", "hit", "changed"]
    held[0].close()
    assert host.tap.summaries()["chat-7"].calls == 4
