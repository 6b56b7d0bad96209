"""Bounds on what a vendor may send, and JSON parsing within them."""

import json
from typing import Any

import msgspec

from warmwire.domain.errors import MalformedResponseError

MIB = 1 << 20
MAX_EVENT_BYTES = 32 * MIB
MAX_STREAM_BYTES = 256 * MIB
MAX_ERROR_BYTES = 1 * MIB
MAX_JSON_DEPTH = 128

# What a typed decoder raises for an event that is not of its type, or is no JSON at all.
NOT_OF_THE_TYPE = (msgspec.DecodeError, ValueError, RecursionError)

_decode = msgspec.json.Decoder().decode


def too_large(what: str, limit: int) -> MalformedResponseError:
    return MalformedResponseError(
        f"{what} is larger than the limit of {limit // MIB} MiB", retryable=False
    )


def parse_json(text: bytes | str) -> Any:
    """Raises `ValueError` for bad JSON, and `MalformedResponseError` past the depth limit."""
    try:
        try:
            value = _decode(text)
        except msgspec.DecodeError:
            # A delta may end in half of an escaped surrogate pair, which msgspec refuses.
            value = json.loads(text, parse_constant=_refuse)
    except RecursionError:
        raise _too_deep() from None
    if len(text) > 2 * MAX_JSON_DEPTH:
        _check_depth(text, value)
    return value


def _check_depth(text: bytes | str, value: Any) -> None:
    raw = text if isinstance(text, bytes) else text.encode()
    if raw.count(b"[") + raw.count(b"{") <= MAX_JSON_DEPTH:
        return
    level = [value]
    for _ in range(MAX_JSON_DEPTH + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return
        level = [x for item in containers for x in (item.values() if type(item) is dict else item)]
    raise _too_deep()


def _too_deep() -> MalformedResponseError:
    return MalformedResponseError(
        f"the reply's JSON is nested deeper than the limit of {MAX_JSON_DEPTH} levels",
        retryable=False,
    )


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")
