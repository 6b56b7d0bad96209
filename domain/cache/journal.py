"""Changes to the prefix that the application declared, and which calls they explain."""

from collections.abc import Iterable

from warmwire.domain.cache.state import Invalidation, Session
from warmwire.domain.text import one_line

JOURNAL_LENGTH = 16
EXPLAINS_FOR = 60.0
_LONGEST_NOTE = 200


def record(session: Session, source: str, detail: str, now: float, *, once: bool = False) -> None:
    source, detail = one_line(source, _LONGEST_NOTE), one_line(detail, _LONGEST_NOTE)
    entry = Invalidation(at=now, source=source, detail=detail, once=once)
    session.journal = [*session.journal, entry][-JOURNAL_LENGTH:]


def compacted(session: Session, now: float) -> None:
    record(session, "compaction", "", now, once=True)
    _declare(session, session.journal[-1:])


def restore(session: Session, entries: Iterable[Invalidation]) -> None:
    """Make again the entries that a recording kept, where the journal lacks them."""
    for entry in entries:
        if entry not in session.journal:
            record(session, entry.source, entry.detail, entry.at, once=entry.once)
            if entry.once:
                _declare(session, [entry])


def bind(session: Session, now: float) -> None:
    """Tie the fresh entries to the call that is starting. They then hold until a call succeeds."""
    fresh = [e for e in session.journal if now - e.at <= EXPLAINS_FOR and not e.once]
    if fresh:
        _declare(session, fresh)


def _declare(session: Session, reasons: list[Invalidation]) -> None:
    session.declarations += 1
    session.declared = reasons
