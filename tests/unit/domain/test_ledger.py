"""The cache rules on their own: segments and usage in, verdicts and totals out."""

from dataclasses import replace
from decimal import Decimal
from itertools import count

import pytest

from warmwire import Prices, Usage
from warmwire.domain.cache import journal, ledger
from warmwire.domain.cache.fingerprint import Segment, fingerprint
from warmwire.domain.cache.refresh import Stop, plan_refreshes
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
    def segment(section, path, text, from_assistant=False):
        return Segment(path, text.encode(), hash(text), section, from_assistant)

    segments = [
        *(segment("tools", f"tools[{name}].description", name) for name in tools),
        segment("system", "system[0]", system),
        *(segment("messages", f"messages[{i}]", s, i % 2 == 1) for i, s in enumerate(said)),
    ]
    defaults = {"prices": PRICES, "marked": rules.promises_hits, "target": "v/m"}
    return ledger.Send(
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
    fields = {"usage": usage, "cost": Decimal(1), "answered": True} | ending
    return ledger.end(session, sent, comparison, ledger.Ending(status=status, **fields))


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
    [(READ, Decimal(7), 2000, 7, 0), (READ, None, 2000, 0, 1), (Usage(), None, None, 0, 0)],
)
def test_a_failed_call_is_billed_for_what_it_reported(usage, cost, tokens, dollars, unpriced):
    run(session := Session(), send(), usage, "failed", cost=cost)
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
