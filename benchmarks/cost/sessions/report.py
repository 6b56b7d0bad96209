"""`keep_warm=True`, and summaries, against plain caches on the same sessions, as Markdown."""

import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from benchmarks.cost.bill import Bill
from benchmarks.cost.sessions.plain import (
    FIVE_MINUTES,
    HOUR,
    output_dollars,
    plain_bill,
    summarised_in_a_new_prompt,
)
from benchmarks.cost.sessions.replay import Setup, replay
from benchmarks.cost.sessions.summarising import replay_in_full
from benchmarks.cost.sessions.traces import Trace
from benchmarks.cost.tables import table

_CASES = {
    "End unknown": Setup(keep_warm=True),
    "End signalled": Setup(keep_warm=True, signals_end=True),
    "End unknown, reads at 0.05": Setup(keep_warm=True, read=0.05),
}


class _Session(NamedTuple):
    """One session's dollars in one case."""

    source: str
    warmed: float
    short: float
    long: float
    refreshes: int


def report(traces: Sequence[Trace]) -> Iterator[str]:
    requests = sum(len(trace.turns) for trace in traces)
    yield f"## {len(traces):,} sessions, {requests:,} requests: simulated input bill"
    columns = [_figures(_run(name, traces)) for name in _CASES]
    yield table(["", *_CASES], ([row, *(column[row] for column in columns)] for row in columns[0]))
    if real := sum(Bill(*trace.billed).dollars for trace in traces if trace.billed):
        plain = [plain_bill(trace, HOUR).dollars for trace in traces if trace.billed]
        yield (
            f"On the {len(plain):,} sessions with a real bill, "
            f"the plain 1-hour cache comes to {sum(plain) / real:.3f} of it."
        )


def report_summaries(traces: Sequence[Trace]) -> Iterator[str]:
    yield f"## {len(traces):,} sessions at their real size: simulated bill, output included"
    sessions = with_summaries(traces)
    groups = {"All": sessions}
    if len(sources := sorted({session.source for session in sessions})) > 1:
        groups |= {f"`{name}`": [s for s in sessions if s.source == name] for name in sources}
    columns = [_summary_figures(group) for group in groups.values()]
    yield table(["", *groups], ([row, *(column[row] for column in columns)] for row in columns[0]))


class Summarised(NamedTuple):
    """One session's whole bill with `compact` and keep-warm, and under the yardsticks."""

    source: str
    compacted: float
    summaries: int
    long: float
    whole_prompt: float
    old_turns: float


def with_summaries(traces: Sequence[Trace]) -> list[Summarised]:
    sessions = []
    bills = replay_in_full(traces, _CASES["End signalled"], summarise=True)
    for trace, bill in zip(traces, bills, strict=True):
        long = plain_bill(trace, HOUR).dollars + output_dollars(trace)
        rivals = (summarised_in_a_new_prompt(trace, whole=whole) for whole in (True, False))
        in_new_prompts = (each.dollars + output_dollars(trace, made) for each, made in rivals)
        sessions.append(Summarised(trace.source, *bill, long, *in_new_prompts))
    return sessions


def _summary_figures(sessions: Sequence[Summarised]) -> dict[str, str]:
    compacted = sum(s.compacted for s in sessions)
    yardsticks = {
        "a plain 1-hour cache": sum(s.long for s in sessions),
        "5 minutes, summarising the whole prompt anew": sum(s.whole_prompt for s in sessions),
        "5 minutes, summarising only the old turns anew": sum(s.old_turns for s in sessions),
    }
    return {
        "`compact` and `keep_warm=True`": f"${compacted:,.2f}",
        **{f"Share of {name}": f"{compacted / bill:.3f}" for name, bill in yardsticks.items()},
        "Summaries": f"{sum(s.summaries for s in sessions):,}",
        "Sessions dearer than with 1 hour": f"{sum(s.compacted > s.long for s in sessions):,}",
    }


def _run(case: str, traces: Sequence[Trace]) -> list[_Session]:
    print(f"Replaying: {case}", file=sys.stderr)
    setup = _CASES[case]
    return [
        _Session(
            trace.source,
            warmed=outcome.bill.dollars_at(setup.read),
            short=plain_bill(trace, FIVE_MINUTES).dollars_at(setup.read),
            long=plain_bill(trace, HOUR).dollars_at(setup.read),
            refreshes=outcome.refreshes,
        )
        for trace, outcome in zip(traces, replay(traces, setup), strict=True)
    ]


def _figures(sessions: Sequence[_Session]) -> dict[str, str]:
    warmed, short = sum(s.warmed for s in sessions), sum(s.short for s in sessions)
    sources = sorted({session.source for session in sessions})
    dearer = [session for session in sessions if session.warmed > session.long]
    dearer_than_short = [session for session in sessions if session.warmed > session.short]
    return {
        "Plain 5-minute cache": f"${short:,.2f}",
        "Plain 1-hour cache": f"${sum(s.long for s in sessions):,.2f}",
        "`keep_warm=True`": f"${warmed:,.2f}",
        "Share of the 5-minute bill": f"{warmed / short:.3f}",
        "Share of the 1-hour bill": _share_of_long(sessions),
        **{
            f"The same, `{source}` alone": _share_of_long(
                [s for s in sessions if s.source == source]
            )
            for source in (sources if len(sources) > 1 else ())
        },
        "Sessions dearer than with 5 minutes": f"{len(dearer_than_short):,}",
        "Sessions dearer than with 1 hour": f"{len(dearer):,}",
        "Refreshes": f"{sum(s.refreshes for s in sessions):,}",
    }


def _share_of_long(sessions: Sequence[_Session]) -> str:
    long = sum(session.long for session in sessions)
    return f"{sum(session.warmed for session in sessions) / long:.3f}" if long else "-"
