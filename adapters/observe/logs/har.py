"""HTTP archives, as browsers, mitmproxy and Polly.JS save them. Most entries are no model calls."""

import base64
import re
from datetime import datetime
from functools import partial
from typing import Annotated, Any

import msgspec

from warmwire.adapters.observe.logs import exchange
from warmwire.adapters.observe.logs.call import UNRELATED, LogFormat, Skipped, seconds_of
from warmwire.adapters.observe.logs.compressed import inflated
from warmwire.adapters.observe.logs.nesting import parse_shallow
from warmwire.adapters.observe.logs.streaming import items_at

_ENTRIES = ("log", "entries")
_CHUNKS = re.compile(r'\["[\w+/=", ]*"\]')
# What shows, in a request's header, that its sender signed in with a subscription.
_SUBSCRIPTION_SIGNS = {
    "anthropic-beta": "oauth-",
    "authorization": "sk-ant-oat",
    "chatgpt-account-id": "",
}


class _HarBody(msgspec.Struct, rename="camel"):
    mime_type: str | None = None
    text: str | None = None
    encoding: str | None = None
    is_hex: bool | None = msgspec.field(name="_isBinary", default=None)

    def data(self) -> bytes:
        """Polly.JS keeps a compressed body as a list of chunks, in hex before its version 6."""
        text = self.text or ""
        chunks = _CHUNKS.fullmatch(text) and re.findall(r'"([^"]*)"', text)
        if self.encoding == "base64":
            return b"".join(map(base64.b64decode, chunks or [text]))
        if chunks or self.is_hex:
            return b"".join(map(bytes.fromhex, chunks or [text]))
        return text.encode(errors="replace")


class _HarHeader(msgspec.Struct):
    name: str
    value: Any = ""


class _HarRequest(msgspec.Struct, rename="camel"):
    method: str
    url: str
    headers: list[_HarHeader] | None = None
    post_data: _HarBody | None = None


class _HarResponse(msgspec.Struct):
    status: Annotated[float, msgspec.Meta(ge=-1, le=999)] = 0
    headers: list[_HarHeader] | None = None
    content: _HarBody | None = None


class _HarTimings(msgspec.Struct):
    receive: float | None = None


class _HarEntry(msgspec.Struct, rename="camel"):
    started_date_time: str
    request: _HarRequest
    response: _HarResponse | None = None
    time: float | None = None
    timings: _HarTimings | None = None

    def seconds_to_answer(self) -> float:
        """Times are in milliseconds, and -1 stands for one that was not taken."""
        receiving = (self.timings.receive if self.timings else None) or 0
        return max(0, (self.time or 0) - max(receiving, 0)) / 1000


def _exchange_in(fields: Any) -> exchange.LoggedExchange | Skipped:
    entry = msgspec.convert(fields, _HarEntry, strict=False)
    request, response = entry.request, entry.response or _HarResponse()
    if not exchange.is_model_call(request.method, request.url):
        return UNRELATED
    sent_at = seconds_of(datetime.fromisoformat(entry.started_date_time))
    content, headers = response.content or _HarBody(), _by_name(response.headers)
    return exchange.LoggedExchange(
        url=request.url,
        body=parse_shallow((request.post_data or _HarBody()).data()),
        sent_at=sent_at,
        answered_at=sent_at + entry.seconds_to_answer(),
        status=int(response.status),
        content_type=headers.get("content-type") or content.mime_type or "",
        response=inflated(content.data(), headers.get("content-encoding", "")),
        subscription=any(
            name in _SUBSCRIPTION_SIGNS and _SUBSCRIPTION_SIGNS[name] in value
            for name, value in _by_name(request.headers).items()
        ),
    )


def _by_name(headers: list[_HarHeader] | None) -> dict[str, str]:
    return {header.name.lower(): str(header.value) for header in headers or ()}


_read = partial(exchange.calls_in, partial(items_at, ".".join(_ENTRIES)), _exchange_in)
FORMAT = LogFormat("HAR file", lambda clue: clue == _ENTRIES, _read, is_by_line=False)
