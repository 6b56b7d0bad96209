"""Changes to the prefix that the application declared, and which calls they explain."""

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
    _start_generation(session, session.journal[-1:])


def bind(session: Session, now: float) -> None:
    """Tie the fresh entries to the call that is starting. They then hold until a call succeeds."""
    fresh = [e for e in session.journal if now - e.at <= EXPLAINS_FOR and not e.once]
    if fresh:
        _start_generation(session, fresh)


def _start_generation(session: Session, reasons: list[Invalidation]) -> None:
    session.generation += 1
    session.declared = reasons
