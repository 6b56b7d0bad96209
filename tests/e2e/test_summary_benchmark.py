"""The benchmark of summaries: on sessions small enough to bill by hand, and on real ones."""

import pytest

from benchmarks.cost.bill import Bill
from benchmarks.cost.sessions.plain import (
    FIVE_MINUTES,
    HOUR,
    output_dollars,
    plain_bill,
    summarised_in_a_new_prompt,
)
from benchmarks.cost.sessions.replay import Setup
from benchmarks.cost.sessions.report import report_summaries, with_summaries
from benchmarks.cost.sessions.summarising import replay_in_full
from benchmarks.cost.sessions.traces import Trace, Turn, load


def trace(*turns):
    """Each turn is its time, its prompt's tokens and those it shares with the one before."""
    endings = ["tool_use", "stop"]
    return Trace([Turn(*turn, 500, endings[number % 2]) for number, turn in enumerate(turns)])


GROWING = (
    *((0, 10_000, 0), (10, 90_000, 10_000), (20, 100_000, 90_000)),
    *((30, 110_000, 100_000), (40, 120_000, 110_000)),
)


@pytest.mark.parametrize(("cache", "lifetime"), [(None, FIVE_MINUTES), ("long", HOUR)])
def test_without_summaries_a_session_of_real_size_costs_what_a_plain_cache_does(cache, lifetime):
    session = trace(*GROWING, (700, 121_000, 120_000), (710, 60_000, 0), (720, 60_000, 60_000))
    ((dollars, summaries),) = replay_in_full([session], Setup(cache=cache), summarise=False)
    assert summaries == 0
    plain = plain_bill(session, lifetime).dollars + output_dollars(session)
    assert dollars == pytest.approx(plain, rel=0.002)


@pytest.mark.parametrize(("whole", "sent"), [(True, 100_000), (False, 70_000)])
def test_a_summary_in_a_new_prompt_pays_the_plain_price_for_what_it_sends(whole, sent):
    assert summarised_in_a_new_prompt(trace(*GROWING), whole=whole) == (
        Bill(
            plain=sent,
            read=10_000 + 10_000 + 33_000 + 43_000,
            written=10_000 + 80_000 + 23_000 + 10_000 + 10_000,
        ),
        1,
    )


@pytest.mark.parametrize(("shared", "summaries"), [(120_000, 1), (110_000, 1), (10_000, 2)])
def test_a_summary_is_made_again_only_if_the_turns_that_it_covers_have_changed(shared, summaries):
    session = trace(*GROWING[:2], (20, 101_000, 90_000), (30, 110_000, 101_000), *GROWING[4:])
    session.turns.append(Turn(50, 125_000, shared, 500, "stop"))
    assert with_summaries([session])[0].summaries == summaries
    assert summarised_in_a_new_prompt(session, whole=True)[1] == summaries


def test_the_report_sets_a_short_session_against_the_yardsticks():
    report = "".join(report_summaries([trace((0, 10_000, 0))]))
    assert "| Share of a plain 1-hour cache | 0.667 |" in report
    assert report.count("anew | 1.000 |") == 2


@pytest.mark.long
def test_summaries_keep_their_saving_on_a_tenth_of_the_real_sessions(shared):
    sessions = with_summaries(load(shared / "traces" / "sessions.jsonl")[::10])
    compacted = sum(session.compacted for session in sessions)
    # Just above what these sessions come to. They save a little less than the whole file does.
    assert compacted <= 0.76 * sum(session.long for session in sessions)
    assert compacted <= 0.945 * sum(session.old_turns for session in sessions)
