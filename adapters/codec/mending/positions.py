"""Restates a vendor's error in the caller's own terms.

Vendors point into the body that they got. Its messages are merged and repaired, and its tools are
sorted, so those positions mean nothing to the caller.
"""

import re

from warmwire.adapters.codec.ask import Ask
from warmwire.adapters.codec.request import origin_of
from warmwire.domain.errors import ProviderError

POSITION = re.compile(
    r"\b(?:tools\[0\]\.|toolConfig\.)?(messages|input|contents|tools|function_?[dD]eclarations)"
    r"[./\[](\d{1,9})\b\]?(?=(?:[./](?:content|parts)[./\[](\d{1,9})\b)?)"
)


def restated(error: ProviderError, ask: Ask) -> str:
    """The error's message, with each position in the body replaced by the caller's own path."""

    def origin(position: re.Match[str]) -> str | None:
        field = position[1]
        return origin_of(ask, field, int(position[2]), int(position[3]) if position[3] else None)

    message = error.message
    if POSITION.search(message):
        return POSITION.sub(lambda position: origin(position) or position[0], message)
    blamed = POSITION.match(error.param or "")
    path = origin(blamed) if blamed else None
    return f"{path}: {message}" if path else message
