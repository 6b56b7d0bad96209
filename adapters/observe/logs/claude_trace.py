"""claude-trace's JSON Lines: one whole exchange a line, in the order in which they ended."""

import json
from functools import partial
from typing import Any

import msgspec

from warmwire.adapters.observe.logs import exchange
from warmwire.adapters.observe.logs.call import (
    UNKNOWN,
    UNRELATED,
    Clue,
    LogFormat,
    Seconds,
    Skipped,
)
from warmwire.adapters.observe.logs.streaming import objects_by_line


class _TraceRequest(msgspec.Struct):
    timestamp: Seconds
    url: str
    method: str = "POST"
    body: Any = None


class _TraceResponse(msgspec.Struct):
    timestamp: Seconds = 0
    status_code: int = 0
    headers: dict[str, Any] | None = None
    body: Any = None
    body_raw: str | None = None


class _TraceLine(msgspec.Struct):
    request: _TraceRequest
    response: _TraceResponse | None = None


def _recognises(line: Clue) -> bool:
    request = isinstance(line, dict) and line.get("request")
    return isinstance(request, dict) and "url" in request and "timestamp" in request


def _exchange_in(fields: dict[str, Any]) -> exchange.LoggedExchange | Skipped:
    if "request" not in fields:
        return UNKNOWN
    line = msgspec.convert(fields, _TraceLine, strict=False)
    request, response = line.request, line.response or _TraceResponse()
    if not exchange.is_model_call(request.method, request.url):
        return UNRELATED
    text = response.body_raw or ("" if response.body is None else json.dumps(response.body))
    headers = {name.lower(): str(value) for name, value in (response.headers or {}).items()}
    return exchange.LoggedExchange(
        url=request.url,
        body=request.body,
        sent_at=request.timestamp,
        answered_at=response.timestamp,
        status=response.status_code,
        content_type=headers.get("content-type", "") if response.body_raw else "application/json",
        response=text.encode(errors="replace"),
        subscription=True,
    )


_read = partial(exchange.calls_in, objects_by_line, _exchange_in)
FORMAT = LogFormat("claude-trace log", _recognises, _read)
