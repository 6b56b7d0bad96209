"""Event sinks."""

import logging
from typing import TypeVar

from warmwire.domain.events import (
    CacheMiss,
    CallFinished,
    Event,
    KeepWarmStopped,
    KeptWarm,
    Repaired,
    Retrying,
)
from warmwire.domain.text import one_line
from warmwire.ports.events import EventSink

E = TypeVar("E", bound=Event)

logger = logging.getLogger("warmwire")


class LogEvents:
    """Warns of what needs a person, and logs the routine at lower levels."""

    def __init__(self, *, with_excerpts: bool) -> None:
        self._with_excerpts = with_excerpts

    def __call__(self, event: Event) -> None:
        level = _level(event)
        if not logger.isEnabledFor(level):
            return
        text = str(event)
        if self._with_excerpts and isinstance(event, CacheMiss) and event.report.offset is not None:
            text += f" Before: {event.report.before!r}. After: {event.report.after!r}."
        logger.log(level, "%s", one_line(text, 2000))


class EventLog(list[Event]):
    """A sink that is also the list of what it was sent."""

    def __call__(self, event: Event) -> None:
        self.append(event)

    def of(self, kind: type[E]) -> list[E]:
        """The events of one type, in order."""
        return [event for event in self if isinstance(event, kind)]


def without_raising(sink: EventSink) -> EventSink:
    """`sink`, with its failures logged: they must not cost the caller a reply that was paid for."""

    def emit(event: Event) -> None:
        try:
            sink(event)
        except Exception:
            logger.exception("The event sink failed on %s", type(event).__name__)

    return emit


def _level(event: Event) -> int:
    if isinstance(event, CallFinished) or (isinstance(event, CacheMiss) and not event.report.alarm):
        return logging.DEBUG
    if isinstance(event, KeepWarmStopped) and event.cause in ("request", "ended", "break_even"):
        return logging.INFO
    return logging.INFO if isinstance(event, Repaired | Retrying | KeptWarm) else logging.WARNING
