"""Tells whether a request is one that was recorded, and if it is not, how it differs."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import zip_longest
from typing import Any

from warmwire.adapters.codec.request.encode import Encoded
from warmwire.adapters.recording import file
from warmwire.adapters.recording.schema import plain
from warmwire.domain.errors import ProviderError
from warmwire.ports.transport import HttpRequest

_CONTEXT = 40

# A place in a request, its recorded text, and its text now.
_Pair = tuple[str, str, str]


def asks_the_same(exchange: file.RecordedExchange, request: HttpRequest) -> bool:
    """Whether the application asked for the same thing, however it came to be encoded."""
    encoded = request.context
    if not (isinstance(encoded, Encoded) and is_same_kind(exchange, request)):
        return False
    if any(was != now for _, was, now in _options(exchange, encoded)):
        return False
    if len(exchange.request["messages"]) != len(encoded.request.history):
        return False
    was, now = file.dump_request(exchange.load_request()), file.dump_request(encoded.request)
    return _essence(was, exchange.version) == _essence(now, exchange.version)


def is_same_kind(exchange: file.RecordedExchange, request: HttpRequest) -> bool:
    """Whether both are calls, both refreshes or both token counts, in one dialect."""
    return (
        isinstance(encoded := request.context, Encoded)
        and exchange.vendor.dialect == encoded.target.vendor.dialect
        and (exchange.refresh, exchange.counting) == (encoded.refresh, file.is_counting(request))
    )


def first_difference(exchange: file.RecordedExchange, request: HttpRequest) -> _Pair:
    """Where a request first departs from an exchange, and the text around that in each."""
    differing = (pair for pair in _pairs(exchange, request) if pair[1] != pair[2])
    place, was, now = next(differing, ("the order of the body's fields", "", ""))
    offset = next((n for n, (old, new) in enumerate(zip_longest(was, now)) if old != new), 0)
    around = slice(max(offset - _CONTEXT, 0), offset + _CONTEXT)
    return place, was[around], now[around]


def _essence(request: dict[str, Any], version: int) -> str:
    """As text, because `==` overlooks the order of keys, and 1 against True."""
    messages = request["messages"]
    if version == 1:
        messages = [_without_vendor_state(message) for message in messages]
    tools = sorted(map(_text, request["tools"]))
    return _text(request | {"messages": messages, "tools": tools, "session_id": None})


def _without_vendor_state(message: dict[str, Any]) -> dict[str, Any]:
    """The history holds replayed replies, of which more is kept than when they were recorded."""
    if message["type"] != "Assistant" or isinstance(message["content"], str):
        return message
    parts = (part for part in message["content"] if part["type"] != "Opaque")
    return message | {"content": [{k: v for k, v in p.items() if k != "state"} for p in parts]}


def _options(exchange: file.RecordedExchange, encoded: Encoded) -> Iterator[_Pair]:
    yield "its model", f"{exchange.vendor.id}/{exchange.model}", str(encoded.target)
    yield "the option stream", str(exchange.stream), str(encoded.stream)
    yield "the option cache", exchange.cache, encoded.cache


def _pairs(exchange: file.RecordedExchange, request: HttpRequest) -> Iterator[_Pair]:
    encoded, body = request.context, exchange.body
    if not isinstance(encoded, Encoded):
        yield "its URL", exchange.path, file.path_of(request)
        yield "its body", _text(body), request.body.decode(errors="replace")
        return
    yield from _options(exchange, encoded)
    with suppress(ProviderError):
        # Encoded as it would be today, so that only the application's own change shows.
        again = exchange.encoded_for(encoded.target)
        paths = {segment.path for segment in encoded.segments}
        for old, new in zip_longest(again.segments, encoded.segments):
            if old and (not new or old.path not in paths):
                yield old.path, old.data.decode(), ""
            else:
                was = old.data.decode() if old and old.path == new.path else ""
                yield new.path, was, new.data.decode()
        body = body if exchange.counting else json.loads(again.body)
    yield "its URL", exchange.path, file.path_of(request)
    sent = json.loads(request.body)
    for name in sent | body:
        yield f"the body's field {name}", _text(body.get(name)), _text(sent.get(name))


def _text(value: object) -> str:
    return json.dumps(plain(value), ensure_ascii=False)
