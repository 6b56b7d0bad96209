"""What the readers of agents' logs share. Such a log keeps each call's counts, not its request."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Annotated, TypeVar

import msgspec

from warmwire.adapters.observe.logs.call import MALFORMED, CountedCall, Skipped, seconds_of

T = TypeVar("T")
Tokens = Annotated[int, msgspec.Meta(ge=0, le=10**12)]
# Since 1970, up to the year 3000.
Milliseconds = Annotated[float, msgspec.Meta(ge=0, le=32_503_680_000_000)]
Found = Iterator[CountedCall | Skipped]

NO_COUNTS = Skipped("with no token counts")
# Stands for a model that a log does not name. It has no price.
UNNAMED_MODEL = "unknown"


def found_in(entries: Iterable[T | Skipped], take: Callable[[T], Found]) -> Found:
    """What `take` finds in each entry. It raises `ValueError` for one that is malformed."""
    for entry in entries:
        try:
            yield from (entry,) if isinstance(entry, Skipped) else take(entry)
        except ValueError:
            yield MALFORMED


def seconds_at(timestamp: str | None) -> float:
    """Raises `ValueError` unless it is a date and time in ISO 8601."""
    return seconds_of(datetime.fromisoformat((timestamp or "").strip()))


def branch_of(session: str, number: int) -> str:
    """Going back to an earlier message begins a conversation: its shorter prompt is no miss."""
    return f"{session}/branch-{number}" if number else session
