"""The benchmark that replays real sessions, on sessions small enough to bill by hand."""

import json

import pytest

from benchmarks.cost.bill import Bill
from benchmarks.cost.sessions.plain import FIVE_MINUTES, HOUR, plain_bill
from benchmarks.cost.sessions.replay import Setup, replay
from benchmarks.cost.sessions.report import report
from benchmarks.cost.sessions.traces import Trace, Turn, load


def trace(*turns):
    """Each turn is its time, its prompt's tokens and those it shares with the one before."""
    endings = ["tool_use", "stop"]
    return Trace([Turn(*turn, 50, endings[number % 2]) for number, turn in enumerate(turns)])


ROUGH = trace(
    (0, 500, 0),
    (10, 9000, 500),
    (20, 12000, 9000),
    (320, 13000, 12000),
    (621, 14000, 13000),
    (630, 11000, 10000),
    (640, 11000, 11000),
    (650, 9500, 9000),
    (5000, 9900, 9500),
    (5010, 8000, 0),
    (5020, 8500, 99999),
)


@pytest.mark.parametrize(("cache", "lifetime"), [(None, FIVE_MINUTES), ("long", HOUR)])
def test_without_warming_the_library_costs_what_a_plain_cache_does(cache, lifetime):
    assert replay([ROUGH], Setup(cache=cache)) == [(plain_bill(ROUGH, lifetime), 0)]


@pytest.mark.parametrize(
    ("options", "after_the_end"), [({}, 3), ({"signals_end": True}, 0), ({"read": 0.05}, 7)]
)
def test_warming_bridges_a_pause_and_is_billed_after_an_end_that_it_cannot_see(
    options, after_the_end
):
    paused = trace((0, 10_000, 0), (600, 11_000, 10_000))
    ((bill, refreshes),) = replay([paused], Setup(keep_warm=True, **options))
    assert refreshes == 2 + after_the_end
    assert bill == Bill(read=3 * 10_000 + after_the_end * 11_000, written=11_000)


def test_a_file_needs_only_turns(tmp_path):
    file = tmp_path / "sessions.jsonl"
    file.write_text(json.dumps({"turns": [[0, 10_000, 0, 5, None]]}) + "\n\n")
    assert "| Share of the 5-minute bill | 1.240 | 1.000 | 1.280 |" in "".join(report(load(file)))


@pytest.mark.parametrize(
    ("content", "words"), [("", "no session"), ('\n{"turns": [[0, -1, 0, 0, null]]}', "line 2")]
)
def test_a_file_of_another_shape_is_refused_by_line(tmp_path, content, words):
    file = tmp_path / "sessions.jsonl"
    file.write_text(content)
    with pytest.raises(ValueError, match=words):
        load(file)
