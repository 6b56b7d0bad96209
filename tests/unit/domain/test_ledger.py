"""The cache rules on their own: segments and usage in, verdicts and totals out."""

from dataclasses import replace
from decimal import Decimal
from itertools import count

import pytest

from warmwire import Prices, Usage
from warmwire.domain.bill import Bill
from warmwire.domain.cache import journal, ledger
from warmwire.domain.cache.fingerprint import Segment, fingerprint
from warmwire.domain.cache.refresh import Stop, plan_refreshes
from warmwire.domain.cache.send import Ending, Send
from warmwire.domain.cache.state import Session
from warmwire.extend import CacheRules

PROMISED = CacheRules(promises_hits=True, lifetime=300, minimum_tokens=1024, slack=0)
BEST_EFFORT = CacheRules()
# A dollar for each token of input, so that sums are easy to read.
PRICES = Prices(
    input=Decimal(10**6),
    output=Decimal(0),
    cache_read=Decimal(10**5),
    cache_write=Decimal(2 * 10**6),
)
NUMBERS = count()


def send(at=0, *, system="Rules", tools=("read",), said=("Hi",), rules=PROMISED, **fields):
    def segment(section, path, text, replied=False):
        from_user = section == "messages" and not replied and text != "result"
        return Segment(
            path, text.encode(), hash(text), section, replied, from_user, text == "think"
        )

    segments = [
        *(segment("tools", f"tools[{name}].description", name) for name in tools),
        segment("system", "system[0]", system),
        *(segment("messages", f"messages[{i}]", s, i % 2 == 1) for i, s in enumerate(said)),
    ]
    defaults = {"prices": PRICES, "marked": rules.promises_hits, "target": "v/m"}
    return Send(
        id=str(next(NUMBERS)),
        sent_at=at,
        segments=segments,
        fingerprint=fingerprint(segments),
        rules=rules,
        **defaults | fields,
    )


def used(read=None, written=None, *, total=2000):
    return Usage(
        input_tokens=total,
        non_cached_input_tokens=total - (read or 0) - (written or 0),
        cache_read_input_tokens=read,
        cache_write_input_tokens=written,
    )


WRITTEN, READ, NEITHER = used(0, 2000), used(2000, 0), used(0, 0)


def run(session, sent, usage, status="done", **ending):
    comparison = ledger.begin(session, sent)
    fields = {"usage": usage, "bill": Bill(Decimal(1)), "answered": True} | ending
    return ledger.end(session, sent, comparison, Ending(status=status, **fields))


def warm(**ending):
    run(session := Session(), send(), WRITTEN, **ending)
    return session


def verdict(report):
    return " ".join(filter(None, (report.status, report.cause, "alarm" if report.alarm else "")))


@pytest.mark.parametrize(
    ("second", "usage", "expected"),
    [
        (send(1, mode="off"), NEITHER, "unjudged"),
        (send(1), Usage(), "unjudged"),
        (send(1), used(0, 0, total=1000), "unjudged"),
        (send(1), NEITHER, "miss stopped alarm"),
        (send(1, said=("Hi", "Yes?", "More")), READ, "hit"),
        (send(1, system="Other"), READ, "hit"),
        (send(1, tools=("bash", "read")), WRITTEN, "miss declared"),
        (send(1, system="Other"), WRITTEN, "miss changed alarm"),
        (send(301, system="Other"), WRITTEN, "miss changed alarm"),
        (send(301), WRITTEN, "miss expired"),
        (send(300), WRITTEN, "miss vendor alarm"),
        (send(1), used(1999, 1), "miss vendor alarm"),
        (send(1, target="v/other"), WRITTEN, "first"),
    ],
)
def test_the_first_row_that_applies_decides(second, usage, expected):
    assert verdict(run(warm(), second, usage)) == expected


@pytest.mark.parametrize(
    ("second", "words"),
    [
        (
            send(1, target="v/other"),
            "switched from v/m, and each model has its own cache, so 2,000",
        ),
        (send(1, system="Other"), "System message"),
        (send(1, tools=()), "ToolChange"),
        (send(301), "consider keep_warm=True"),
    ],
)
def test_the_reason_says_what_happened_or_what_to_do(second, words):
    assert words in run(warm(), second, WRITTEN).reason


def test_a_change_in_the_order_of_tools_counts():
    run(session := Session(), send(tools=("a", "b")), WRITTEN)
    report = run(session, send(tools=("b", "a")), WRITTEN)
    assert (verdict(report), report.path) == ("miss changed alarm", "tools[b]")


@pytest.mark.parametrize(("tools", "alarms"), [("abcd", "..!!"), ("abbcd", ".....")])
def test_the_third_change_of_tools_in_a_row_is_an_alarm(tools, alarms):
    session, last, seen = warm(), None, ""
    for name in tools:
        report = run(session, send(tools=(name,)), READ if name == last else WRITTEN)
        last, seen = name, seen + ("!" if report.alarm else ".")
    assert seen == alarms


@pytest.mark.parametrize("read", [0, 9000])
def test_hashes_show_a_change_where_server_side_tools_left_no_count(read):
    session, usage = warm(ran_server_tools=True), used(read, 500, total=9500)
    report = run(session, send(1, system="10:05"), usage, ran_server_tools=True)
    assert (verdict(report), report.path) == ("miss changed alarm", "system[0]")


@pytest.mark.parametrize(
    ("later", "expected"), [("B", "miss declared"), ("C", "miss changed alarm")]
)
def test_a_declaration_that_a_failed_call_used_covers_only_that_calls_change(later, expected):
    journal.record(session := warm(), "memory", "", 10)
    run(session, send(11, system="B"), Usage(), "failed", answered=False)
    assert verdict(run(session, send(100, system=later), WRITTEN)) == expected


@pytest.mark.parametrize(
    ("drops", "reply", "then", "read", "alarm"),
    [
        (True, "think", "Next", 2000, False),
        (False, "think", "Next", 2000, True),
        (True, "call", "Next", 2000, True),
        (True, "think", "result", 2000, True),
        (True, "think", "Next", 1500, True),
    ],
)
def test_thinking_that_the_model_drops_at_a_user_turn_is_no_alarm(drops, reply, then, read, alarm):
    rules, session = CacheRules(promises_hits=True, drops_old_thinking=drops), Session()
    said = ("Hi", reply, "result", "Done", then)
    run(session, send(said=said[:1], rules=rules), WRITTEN)
    run(session, send(said=said[:3], rules=rules), used(2000, 1000, total=3000))
    report = run(session, send(said=said, rules=rules), used(read, 3500 - read, total=3500))
    assert (report.cause, report.alarm, "thinking" in report.reason) == ("vendor", alarm, not alarm)


@pytest.mark.parametrize(
    ("at", "read", "expected"),
    [(1, 1996, "hit"), (1, 900, "miss unexplained"), (301, 0, "miss expired")],
)
def test_counts_alone_can_be_judged(at, read, expected):
    def counts_only(at):
        return replace(send(at, marked=False), segments=(), fingerprint=fingerprint(()))

    run(session := Session(), counts_only(0), WRITTEN)
    assert verdict(run(session, counts_only(at), used(read, 2000 - read))) == expected


def test_going_back_is_no_alarm():
    session = warm()
    run(session, send(1, said=("Hi", "Yes?", "More")), used(2000, 500, total=2500))
    assert verdict(run(session, send(2), READ)) == "miss rewound"


@pytest.mark.parametrize(("at", "expected"), [(70, "miss declared"), (71, "miss changed alarm")])
def test_a_declaration_explains_the_next_minute(at, expected):
    journal.record(session := warm(), "memory", "", 10)
    assert verdict(run(session, send(at, system="Other"), WRITTEN)) == expected


@pytest.mark.parametrize(
    ("reads", "expected"),
    [
        ([None, None], "unjudged"),
        ([0, 2000, 0, 0], "miss vendor"),
        ([0, 2000, 0, 0, 0], "miss stopped alarm"),
        ([0, 2000, 0, 0, 2000, 0], "miss vendor"),
        ([0, 0, 0, 0, 0], "miss vendor"),
    ],
)
def test_a_best_effort_cache_raises_an_alarm_only_when_it_stops(reads, expected):
    session = Session()
    reports = [run(session, send(rules=BEST_EFFORT), used(read)) for read in reads]
    assert verdict(reports[-1]) == expected


@pytest.mark.parametrize(
    ("slack", "cached", "read", "is_hit"),
    [
        (128, 10_000, 9872, True),
        (128, 10_000, 9871, False),
        (4096, 4000, 3000, True),
        (4096, 4000, 2999, False),
        (4096, 4000, 0, False),
    ],
)
def test_slack_is_at_most_a_quarter_of_what_was_cached(slack, cached, read, is_hit):
    assert CacheRules(slack=slack).covers(read, cached) is is_hit


@pytest.mark.parametrize(("at", "expected"), [(599, "unjudged"), (601, "hit")])
def test_a_call_that_never_ends_holds_its_session_for_ten_minutes(at, expected):
    ledger.begin(session := warm(), send(0))
    assert verdict(run(session, send(at), READ)) == expected


def test_server_side_tools_leave_no_count_to_hold_the_next_call_to():
    assert verdict(run(warm(ran_server_tools=True), send(1), used(500, 1500))) == "first"


@pytest.mark.parametrize(
    ("usage", "cost", "tokens", "dollars", "unpriced"),
    [(READ, Decimal(7), 2000, 7, 0), (READ, None, 2000, 0, 1), (Usage(), None, None, 0, 1)],
)
def test_a_failed_call_is_billed_for_what_it_reported(usage, cost, tokens, dollars, unpriced):
    run(session := Session(), send(), usage, "failed", bill=Bill.of(cost))
    totals = session.totals
    assert (totals.usage.input_tokens, totals.cost) == (tokens, dollars)
    assert (totals.unpriced_calls, totals.calls, session.baselines) == (unpriced, 0, {})


@pytest.mark.parametrize(
    ("failed", "answered", "cause"),
    [
        (send(200), True, "vendor"),
        (send(200), False, "expired"),
        (send(200, system="Other"), True, "expired"),
        (send(301), True, "expired"),
    ],
)
def test_a_failed_call_renews_only_the_entry_that_it_read(failed, answered, cause):
    run(session := warm(), failed, Usage(), "failed", answered=answered)
    assert run(session, send(400), WRITTEN).cause == cause


def test_an_entry_keeps_the_lifetime_that_it_was_written_with():
    rules = CacheRules(promises_hits=True, lifetime=300, long_lifetime=3600, long_ttl="1h")
    run(session := warm(), send(1, rules=rules, mode="long"), READ)
    assert run(session, send(400, rules=rules), WRITTEN).cause == "expired"


def test_a_miss_loses_the_difference_between_a_write_and_a_read():
    report = run(session := warm(), send(1, system="Other"), used(500, 1500))
    assert (report.lost_tokens, report.lost_cost, report.path) == (1500, 2850, "system[0]")
    assert session.totals.lost == {"changed": 2850}


@pytest.mark.parametrize(
    ("now", "spent", "outcome"),
    [(100, 0, 270), (270, 0, None), (300, 0, None), (301, 0, "expired"), (270, 900, "budget")],
)
def test_a_refresh_is_due_shortly_before_expiry_and_never_after(now, spent, outcome):
    plan = plan_refreshes(session := warm(), replace(send(), refresh=True))
    try:
        assert plan.claim(session, now, Decimal(1000 - spent)) == outcome
    except Stop as stop:
        assert stop.cause == outcome


def test_advice_shows_what_markers_would_save_a_conversation_that_sends_none():
    session = Session()
    for at in range(3):
        run(session, send(at, marked=False), NEITHER)
    assert session.totals.bills["short"] == 2000 * 2 + 2 * 200
