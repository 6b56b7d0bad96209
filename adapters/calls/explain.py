"""Runs past traffic through the ledger, on the traffic's own time."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from warmwire.domain.cache import journal, ledger
from warmwire.domain.cache.report import CacheReport
from warmwire.domain.cache.state import Invalidation, Session
from warmwire.domain.cache.summary import SessionSummary, summarize
from warmwire.domain.cache.verdict import Comparison


@dataclass(slots=True, kw_only=True)
class PastSend:
    """A request that has been and gone. `explain` fills in its `report`."""

    session_id: str
    send: ledger.Send
    ending: ledger.Ending
    ended_at: float
    declared: Sequence[Invalidation] = ()
    report: CacheReport | None = None


def explain(traffic: Sequence[PastSend]) -> dict[str, SessionSummary]:
    """Judge each request, and give each session's totals."""
    sessions: dict[str, Session] = defaultdict(Session)
    last_good: dict[str, ledger.Send] = {}
    running: dict[int, Comparison | None] = {}
    # Sends and ends are taken in the order they happened, so that overlapping calls overlap.
    moments = [(at, n) for n, p in enumerate(traffic) for at in (p.send.sent_at, p.ended_at)]
    for _, number in sorted(moments):
        past = traffic[number]
        session = sessions[past.session_id]
        if number not in running:
            journal.restore(session, past.declared)
            running[number] = ledger.begin(session, past.send, last_good.get(past.session_id))
            continue
        past.report = ledger.end(session, past.send, running.pop(number), past.ending)
        if past.report:
            last_good[past.session_id] = past.send
    return {name: summarize(session) for name, session in sessions.items()}
