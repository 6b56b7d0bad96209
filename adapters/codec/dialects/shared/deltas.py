"""Makes the deltas of a whole network read at once.

A frozen dataclass sets each field through Python code, which costs as much as parsing the event
did. Filling the slots of many blank ones keeps all of that work in C.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import TypeVar

from warmwire.domain.result import Delta

D = TypeVar("D", bound=Delta)


def deltas_of(kind: type[D], texts: Sequence[str], **shared: str) -> list[D]:
    """The same as `[kind(text=text, **shared) for text in texts]`."""
    deltas: list[D] = list(map(object.__new__, repeat(kind, len(texts))))
    _fill(kind, deltas, "text", texts)
    for name, value in shared.items():
        _fill(kind, deltas, name, repeat(value))
    return deltas


def _fill(kind: type[D], deltas: list[D], name: str, values: Iterable[str]) -> None:
    deque(map(getattr(kind, name).__set__, deltas, values), maxlen=0)
