"""Turns any vendor's failure into a typed error.

One classifier serves every dialect, because gateways pass on other vendors' shapes. What the body
says outranks the status: quota and overflow errors arrive as 400, 402, 429, 500 and inside a 200.
"""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from itertools import chain, islice
from typing import Any

from warmwire.adapters.codec.errors.signs import is_final, kind_of
from warmwire.adapters.codec.limits import parse_json
from warmwire.domain.errors import ERROR_BY_KIND, MalformedToolArgsError, ProviderError
from warmwire.domain.text import one_line

# The most specific first.
_CODE_FIELDS = (
    *("error_code", "reason", "code", "status_code"),
    *("error_type", "type", "status", "quotaId"),
)
_MESSAGE_FIELDS = ("message", "Message", "msg", "status_msg", "detail", "error", "description")
_PLACE_FIELDS = ("loc", "path", "field")
_MOST_DETAILS = 8
_is_a_bound = re.compile(r"max|min|afford|allowed", re.IGNORECASE).match
_says_nothing = re.compile(r"|error|[0-5]\d\d|0").fullmatch
_LONGEST_CODE = 200
_MOST_CODES = 100
_LONGEST_TEXT = 4000
_REQUEST_ID_HEADERS = (
    *("request-id", "x-request-id", "x-amzn-requestid", "apim-request-id"),
    *("mistral-correlation-id", "x-generation-id", "x-ds-trace-id"),
)


class VendorFault(Exception):
    """An error object that a decoder met inside a 200."""

    def __init__(self, payload: Any) -> None:
        self.payload = payload


def raise_if_fault(event: dict[str, Any]) -> None:
    if (
        event.get("error")
        or "error" in (event.get("type"), event.get("object"))
        # These two are how MiniMax and Z.ai report a failure with status 200.
        or (event.get("base_resp") or {}).get("status_code")
        or event.get("success") is False
    ):
        raise VendorFault(event)


def classify(
    payload: Any, status: int, headers: Mapping[str, str], own_codes: Mapping[str, str], now: float
) -> ProviderError:
    """`payload` is the parsed body, or its text. `own_codes` maps a vendor's codes to kinds."""
    objects = _objects(payload)
    message = _message(payload, objects) or f"HTTP {status} with no explanation"
    if 300 <= status < 400:
        message = f"HTTP {status}: a redirect is never followed; set base_url to its target"
    codes = _codes(objects, headers)
    signs = [*codes, *_numbered(objects, message)]
    text = " ".join([*codes[:20], message])[:_LONGEST_TEXT]
    own = next((own_codes[code] for code in codes if code in own_codes), None)
    kind = own or kind_of(signs, text, status if status >= 300 else _inner_status(objects))
    advice = {"true": True, "false": False}.get(headers.get("x-should-retry", "").lower())
    error = ERROR_BY_KIND[kind](
        message,
        status=status,
        request_id=request_id(headers) or _first(objects, "request_id"),
        retry_after=_retry_after(headers, objects, now),
        retryable=None if advice and is_final(kind, signs, text) else advice,
        code=_short(next((code for code in codes if not _says_nothing(code)), None)),
        param=_short(_first(objects, "param") or next(filter(None, map(_place, objects)), None)),
    )
    if isinstance(error, MalformedToolArgsError):
        error.text = _first(objects, "failed_generation")
    return error


def request_id(headers: Mapping[str, str]) -> str | None:
    return next((headers[name] for name in _REQUEST_ID_HEADERS if name in headers), None)


def _short(text: str | None) -> str | None:
    return text and one_line(text, _LONGEST_CODE)


def _codes(objects: list[dict[str, Any]], headers: Mapping[str, str]) -> list[str]:
    """Everything that may be a code, each once, the most specific first."""
    values = [o[name] for name in _CODE_FIELDS for o in objects if o.get(name) is not None]
    values.append(headers.get("x-amzn-errortype", "").partition(":")[0])
    return list(dict.fromkeys(str(value)[:_LONGEST_CODE] for value in values))[:_MOST_CODES]


def _numbered(objects: list[dict[str, Any]], message: str) -> list[str]:
    """The code of a `base_resp`, which other dialects of the same hosts append to the message."""
    numbers = [o["status_code"] for o in objects if "status_msg" in o and "status_code" in o]
    numbers += re.findall(r"\((\d{4})\)$", message[-6:])
    return [f"numbered:{number}" for number in numbers[:1]]


def _inner_status(objects: list[dict[str, Any]]) -> int | None:
    values = (o.get(name) for o in objects for name in ("status_code", "code", "http_code"))
    statuses = (str(value) for value in values if isinstance(value, int | str))
    return next((int(text) for text in statuses if re.fullmatch(r"[45]\d\d", text)), None)


def _objects(payload: Any) -> list[dict[str, Any]]:
    """Every object in the payload, outermost first."""
    found, pending = [], [payload]
    for value in pending:
        if isinstance(value, dict):
            found.append(value)
            # A validation error echoes the request, in which anything may look like a code.
            pending += (value[name] for name in value if name != "input")
            # A gateway passes on its upstream's error as JSON text.
            for text in (value.get(name) for name in ("raw", *_MESSAGE_FIELDS)):
                if isinstance(text, str) and text.lstrip().startswith(("{", "[")):
                    with suppress(ValueError, ProviderError):
                        pending.append(parse_json(text))
        elif isinstance(value, list):
            pending += value
    return found


def _first(objects: list[dict[str, Any]], *names: str) -> str | None:
    values = (o.get(name) for name in names for o in objects)
    return next((value for value in values if value and isinstance(value, str)), None)


def _place(detail: dict[str, Any]) -> str:
    """The field that a validation error blames, which its words leave out."""
    match next(filter(None, map(detail.get, _PLACE_FIELDS)), None):
        case list(steps):
            return ".".join(str(step) for step in steps if step != "body")
        # A path that starts with a slash is the URL's.
        case str(field) if not field.startswith("/"):
            return field
    return ""


def _asides(detail: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """What stands under names of the host's own: complaints listed by field, and bounds."""
    match detail:
        case {"name": str(field), "reason": str(words)}:
            yield field, words
    for name, value in detail.items():
        if isinstance(value, list) and name not in (*_PLACE_FIELDS, "input"):
            yield from ((name, words) for words in value if isinstance(words, str))
        elif type(value) is int and _is_a_bound(name):
            yield name, str(value)


def _message(payload: Any, objects: list[dict[str, Any]]) -> str:
    """The main message, and then each detail that it does not hold already."""
    if not objects:
        return str(payload or "").strip()
    worded = [(_place(o), words) for o in objects if (words := _first([o], *_MESSAGE_FIELDS))]
    main = _first(objects, *_MESSAGE_FIELDS)
    worded.sort(key=lambda detail: detail[1] != main)
    said = ""
    asides = map(_asides, objects if worded else ())
    for place, words in islice(chain(worded, *asides), _MOST_DETAILS):
        if words not in said or place not in said:
            said += ("; " if said else "") + (f"{place}: {words}" if place else words)
    # A gateway puts its upstream's words in `raw`.
    raw = _first(objects, "raw")
    is_told = raw and any(words in raw for _, words in worded[1:])
    return " ".join(filter(None, [said or str(payload), None if is_told else raw]))


def _retry_after(
    headers: Mapping[str, str], objects: list[dict[str, Any]], now: float
) -> float | None:
    hints = (
        _seconds(headers.get("retry-after-ms"), 1000),
        _seconds(headers.get("retry-after"), 1),
        _seconds_until(headers.get("retry-after"), now),
        _seconds(headers.get("x-amz-retry-after"), 1000),
        _seconds((_first(objects, "retryDelay") or "").removesuffix("s"), 1),
    )
    return next((hint for hint in hints if hint is not None), None)


def _seconds(text: str | None, per_second: int) -> float | None:
    try:
        seconds = float(text or "") / per_second
    except ValueError:
        return None
    return seconds if math.isfinite(seconds) and seconds >= 0 else None


def _seconds_until(date: str | None, now: float) -> float | None:
    try:
        moment = parsedate_to_datetime(date or "")
        return max(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - now, 0.0)
    except (ValueError, OverflowError):
        return None
