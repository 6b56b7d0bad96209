"""Keeps credentials out of text that is shown or saved."""

import re
from collections.abc import Iterable, Mapping

_CREDENTIAL_HEADER = re.compile(
    "auth|(?<!idempotency-)key|token|secret|cookie|signature|password", re.IGNORECASE
)
# Local servers are given placeholders for keys, and hiding those would garble the text.
_PLACEHOLDERS = ("ollama", "lm-studio", "not-needed")
_SHORTEST_SECRET = 6


def is_credential(header: str) -> bool:
    return bool(_CREDENTIAL_HEADER.search(header))


def secrets_in(headers: Mapping[str, str]) -> list[str]:
    values = (value for name, value in headers.items() if is_credential(name))
    return [value.removeprefix("Bearer ") for value in values]


def redact(text: str, secrets: Iterable[str]) -> str:
    """Each secret is masked at its own length, so offsets into the text still hold."""
    for secret in secrets:
        if len(secret) >= _SHORTEST_SECRET and secret not in _PLACEHOLDERS:
            text = text.replace(secret, "*" * len(secret))
    return text
