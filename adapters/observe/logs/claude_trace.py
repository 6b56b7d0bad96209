"""claude-trace's JSON Lines: one whole exchange a line, in the order in which they ended."""

import json
from collections.abc import Iterator
from typing import Any, BinaryIO

import msgspec

from warmwire.adapters.observe.logs import exchange
from warmwire.adapters.observe.logs.call import (
    UNKNOWN,
    UNRELATED,
    FindTarget,
    LoggedCall,
    Seconds,
    Skipped,
)
from warmwire.adapters.observe.logs.streaming import objects_by_line


class _Request(msgspec.Struct):
    timestamp: Seconds
    url: str
    method: str = "POST"
    body: Any = None


class _Response(msgspec.Struct):
    timestamp: Seconds = 0
    status_code: int = 0
    headers: dict[str, Any] | None = None
    body: Any = None
    body_raw: str | None = None


class _Line(msgspec.Struct):
    request: _Request
    response: _Response | None = None


def recognises(line: dict[str, Any]) -> bool:
    request = line.get("request")
    return isinstance(request, dict) and "url" in request and "timestamp" in request


def read(file: BinaryIO, name: str, find_target: FindTarget) -> Iterator[LoggedCall | Skipped]:
    return exchange.calls_in(objects_by_line(file), _exchange_in, name, find_target)


def _exchange_in(fields: dict[str, Any]) -> exchange.Exchange | Skipped:
    if "request" not in fields:
        return UNKNOWN
    line = msgspec.convert(fields, _Line, strict=False)
    request, response = line.request, line.response or _Response()
    if not exchange.is_model_call(request.method, request.url):
        return UNRELATED
    text = response.body_raw or ("" if response.body is None else json.dumps(response.body))
    headers = {name.lower(): str(value) for name, value in (response.headers or {}).items()}
    return exchange.Exchange(
        url=request.url,
        body=request.body,
        sent_at=request.timestamp,
        answered_at=response.timestamp,
        status=response.status_code,
        content_type=headers.get("content-type", "") if response.body_raw else "application/json",
        response=text.encode(errors="replace"),
        subscription=True,
    )
