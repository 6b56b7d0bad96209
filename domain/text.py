"""Text that is safe to encode and to show."""

import re
from collections.abc import Iterable
from dataclasses import fields, is_dataclass, replace
from difflib import get_close_matches
from typing import Any, TypeVar

T = TypeVar("T")

# Control characters other than tab and newline, bidirectional overrides, and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def mend_surrogates(value: T) -> T:
    """A copy in which surrogate pairs are joined, and lone surrogates have become U+FFFD."""
    mended: Any = value
    if isinstance(value, str):
        mended = value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    elif isinstance(value, dict):
        mended = {mend_surrogates(key): mend_surrogates(item) for key, item in value.items()}
    elif isinstance(value, list | tuple):
        mended = type(value)(map(mend_surrogates, value))
    elif is_dataclass(value) and not isinstance(value, type):
        mended = replace(
            value, **{f.name: mend_surrogates(getattr(value, f.name)) for f in fields(value)}
        )
    return mended  # type: ignore[no-any-return]


def printable(text: str) -> str:
    """`text` with nothing left in it that a terminal would obey."""
    return _UNPRINTABLE.sub("\ufffd", text.replace("\r", ""))


def one_line(text: str, limit: int = 1000) -> str:
    line = printable(" ".join(text[: limit + 1].split()))
    return line if len(text) <= limit else line[:limit] + "…"


def suggestion(misspelt: str, known: Iterable[str]) -> str:
    return "".join(
        f" (did you mean {match}?)" for match in get_close_matches(misspelt, list(known), 1)
    )


def counted(count: int, noun: str, plural_ending: str = "s") -> str:
    return f"{count} {noun}" if count == 1 else f"{count:,} {noun}{plural_ending}"


def tokens_in_words(count: int | None, noun: str, *, whole: bool) -> str:
    """A count that may lack a part, or be missing, without making it look complete."""
    if not (count or whole):
        return f"{noun} unknown"
    return f"{'' if whole else 'at least '}{count or 0:,} {noun}"


def fits_in_header(value: object) -> bool:
    return isinstance(value, str) and value.isascii() and value.isprintable()
