"""Verdicts on a cache that never reads, on one of no known lifetime, and after an upgrade."""

import json
from importlib.metadata import version

import pytest

from tests.unit.domain.test_ledger import (
    BEST_EFFORT,
    NEITHER,
    PRICES,
    READ,
    WRITTEN,
    run,
    send,
    used,
    verdict,
    warm,
)
from warmwire.domain.cache import ledger
from warmwire.domain.cache.state import RELEASE, Session, dump_session, load_session
from warmwire.domain.events import cold_cache
from warmwire.extend import CacheRules

HOUR = 3600


@pytest.mark.parametrize(
    ("rules", "usage", "pause", "alarms"),
    [
        (BEST_EFFORT, NEITHER, 1, 1),
        (CacheRules(minimum_tokens=1024), used(), 1, 1),
        (BEST_EFFORT, used(), 1, 0),
        (BEST_EFFORT, used(0, 0, total=300), 1, 0),
        (BEST_EFFORT, NEITHER, HOUR, 0),
    ],
)
def test_a_cache_that_never_reads_is_one_alarm(rules, usage, pause, alarms):
    session = Session()
    reports = [run(session, send(n * pause, rules=rules, prices=None), usage) for n in range(12)]
    assert sum(report.alarm for report in reports) == alarms


@pytest.mark.parametrize(
    ("usage", "prices", "hours", "cold"),
    [
        (NEITHER, None, 25, True),
        (NEITHER, None, 23, False),
        (used(), None, 25, False),
        (used(), PRICES, 25, True),
    ],
)
def test_a_cache_of_no_known_lifetime_is_cold_after_a_day(usage, prices, hours, cold):
    run(session := Session(), send(rules=BEST_EFFORT, prices=prices), usage)
    comparison = ledger.begin(session, send(hours * HOUR, rules=BEST_EFFORT, prices=prices))
    event = cold_cache("v", "s", comparison)
    assert (event and event.lifetime) == (24 * HOUR if cold else None)


def stored_by(release):
    run(session := warm(), send(1, said=("Hi", "Yes?", "More")), READ)
    state = json.loads(dump_session(session))
    del state["baselines"]["v/m"]["release"]
    if release:
        state["baselines"]["v/m"]["release"] = release
    return load_session(json.dumps(state).encode())


@pytest.mark.parametrize("release", [None, "0.2.9"])
def test_the_first_miss_after_an_upgrade_is_put_down_to_it(release):
    session = stored_by(release)
    report = run(session, send(2, said=("Hi!", "Yes?", "More")), WRITTEN)
    assert verdict(report) == "miss declared" and "upgrade of warmwire" in report.reason
    edited = run(session, send(3, said=("Hi?", "Yes?", "More")), WRITTEN)
    assert verdict(edited) == "miss changed alarm"


def test_an_edit_within_one_release_is_an_alarm():
    report = run(stored_by(RELEASE), send(2, said=("Hi!", "Yes?", "More")), WRITTEN)
    assert verdict(report) == "miss changed alarm"


def test_the_stamp_keeps_up_with_the_package():
    def numbers(text):
        return [int(number) for number in text.split(".")[:3]]

    assert numbers(RELEASE) >= numbers(version("warmwire"))
