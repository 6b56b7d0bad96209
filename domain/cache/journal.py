"""Changes to the prefix that the application declared, and which calls they explain."""

from warmwire.domain.cache.state import Invalidation, Session
from warmwire.domain.text import one_line

JOURNAL_LENGTH = 16
EXPLAINS_FOR = 60.0
_LONGEST_NOTE = 200

COMPACTION = "compaction"
TOOLSET = "tool set"


def record(session: Session, source: str, detail: str, now: float) -> Invalidation:
    entry = Invalidation(
        at=now, source=one_line(source, _LONGEST_NOTE), detail=one_line(detail, _LONGEST_NOTE)
    )
    session.journal = [*session.journal, entry][-JOURNAL_LENGTH:]
    return entry


def compacted(session: Session, now: float) -> None:
    _start_generation(session, [record(session, COMPACTION, "", now)])


def bind(session: Session, now: float) -> None:
    """Tie the fresh entries to the call that is starting.

    They then hold until a call succeeds, however many retries that takes. Compaction and the
    layer's own entries are left out, as each excuses one rebuild and not a minute of changes.
    """
    fresh = [
        entry
        for entry in session.journal
        if now - entry.at <= EXPLAINS_FOR and entry.source not in (COMPACTION, TOOLSET)
    ]
    if fresh:
        _start_generation(session, fresh)


def _start_generation(session: Session, reasons: list[Invalidation]) -> None:
    session.generation += 1
    session.declared = reasons
