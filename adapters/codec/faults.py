"""Turns any vendor's failure into a typed error.

One classifier serves every dialect, because gateways pass on other vendors' shapes. What the body
says outranks the status: quota and overflow errors arrive as 400, 402, 429, 500 and inside a 200.
"""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import Any

from warmwire.adapters.codec.limits import parse_json
from warmwire.domain.errors import ERROR_BY_KIND, ProviderError
from warmwire.domain.text import one_line

# Tried in order: the kind, a pattern for the error's codes, and one for its message.
_SIGNS = (
    (
        "quota",
        r"insufficient_quota|credit_balance|^billing_|spend_limit|usage_limit_exceeded"
        r"|payment_required|arrearage|freeexceeded|perday",
        r"credit balance is too low|api usage limits|insufficient balance"
        r"|failed_precondition.*billing",
    ),
    ("rate_limit", r"rate_?limit|^throttling|resource_exhausted|modelnotready", None),
    (
        "context_overflow",
        r"context_length_exceeded|exceed_context_size|request_too_large",
        r"prompt (is )?too long|input is too long|input token count|number of tokens allowed"
        r"|context window exceeds|maximum (context|prompt) length|range of input length"
        r"|exceeds? (the )?(available )?context (window|size|limit)",
    ),
    (
        "auth",
        r"^authentication_|^permission_|api_key_invalid|invalid_api_key|unauthenticated"
        r"|accessdenied|unrecognizedclient|expiredtoken",
        None,
    ),
    ("overloaded", r"overloaded|^unavailable$|serviceunavailable", None),
    ("not_found", r"not_?found", None),
)
_CALLERS_FAULT = r"^invalid_|validationexception|content_filter|policy"
# Only a hint, so it counts where the vendor gave no status.
_ABOUT_THE_INPUT = r"image|residency"
_BY_STATUS = {
    401: "auth",
    402: "quota",
    403: "auth",
    404: "not_found",
    408: "server",
    413: "context_overflow",
    424: "server",
    429: "rate_limit",
    503: "overloaded",
    529: "overloaded",
}
_NEVER_RETRIED = ("quota", "context_overflow", "auth")
# The most specific first.
_CODE_FIELDS = (
    *("error_code", "reason", "code", "status_code"),
    *("error_type", "type", "status", "quotaId"),
)
_says_nothing = re.compile(r"|error|[0-5]\d\d|0").fullmatch
_LONGEST_CODE = 200
_REQUEST_ID_HEADERS = ("request-id", "x-request-id", "x-amzn-requestid")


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
    codes = [str(o[name]) for name in _CODE_FIELDS for o in objects if o.get(name) is not None]
    codes.append(headers.get("x-amzn-errortype", "").partition(":")[0])
    message = _message(payload, objects) or f"HTTP {status} with no explanation"
    inner_status = (o.get(name) for o in objects for name in ("status_code", "code"))
    effective = status
    if status < 300:
        guess = 400 if _coded(codes, _ABOUT_THE_INPUT) else 500
        effective = next((s for s in inner_status if isinstance(s, int) and 400 <= s < 600), guess)
    elif status < 400:
        message = f"HTTP {status}: a redirect is never followed; set base_url to its target"

    own = next((own_codes[code] for code in codes if code in own_codes), None)
    kind = own or _kind(codes, message, effective)
    advice = {"true": True, "false": False}.get(headers.get("x-should-retry", "").lower())
    if kind in _NEVER_RETRIED or (kind == "invalid_request" and _coded(codes, _CALLERS_FAULT)):
        advice = None
    return ERROR_BY_KIND[kind](
        message,
        status=status,
        request_id=request_id(headers) or _first(objects, "request_id"),
        retry_after=_retry_after(headers, objects, now),
        retryable=advice,
        code=_short(next((code for code in codes if not _says_nothing(code)), None)),
        param=_short(_first(objects, "param")),
    )


def request_id(headers: Mapping[str, str]) -> str | None:
    return next((headers[name] for name in _REQUEST_ID_HEADERS if name in headers), None)


def _short(text: str | None) -> str | None:
    return text and one_line(text, _LONGEST_CODE)


def _coded(codes: list[str], pattern: str) -> bool:
    return any(re.search(pattern, code[:200], re.IGNORECASE) for code in codes)


def _kind(codes: list[str], message: str, status: int) -> str:
    text = " ".join([*codes[:20], message])[:4000]
    for kind, in_codes, in_text in _SIGNS:
        if _coded(codes, in_codes) or (in_text and re.search(in_text, text, re.IGNORECASE)):
            return kind
    if status in _BY_STATUS:
        return _BY_STATUS[status]
    return "invalid_request" if status < 500 or _coded(codes, _CALLERS_FAULT) else "server"


def _objects(payload: Any) -> list[dict[str, Any]]:
    """Every object in the payload, outermost first."""
    found, pending = [], [payload]
    for value in pending:
        if isinstance(value, dict):
            found.append(value)
            pending += value.values()
            # A gateway passes on its upstream's error as JSON text.
            if isinstance(raw := value.get("raw"), str):
                with suppress(ValueError, ProviderError):
                    pending.append(parse_json(raw))
        elif isinstance(value, list):
            pending += value
    return found


def _first(objects: list[dict[str, Any]], *names: str) -> str | None:
    values = (o.get(name) for name in names for o in objects)
    return next((value for value in values if value and isinstance(value, str)), None)


def _message(payload: Any, objects: list[dict[str, Any]]) -> str:
    if not objects:
        return str(payload or "").strip()
    said = _first(objects, "message", "Message", "msg", "status_msg", "detail", "error")
    # A gateway puts its upstream's words in `raw`.
    return " ".join(filter(None, [said or str(payload), _first(objects, "raw")]))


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
