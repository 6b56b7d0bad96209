"""Tells whether a request is one that was recorded, and if it is not, how it differs."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import zip_longest
from typing import Any

from warmwire.adapters.codec.ask import Ask
from warmwire.adapters.codec.request import encode
from warmwire.adapters.recording import file
from warmwire.adapters.recording.schema import plain
from warmwire.domain.errors import ProviderError
from warmwire.ports.transport import HttpRequest

_CONTEXT = 40

# A place in a request, its recorded text, and its text now.
_Pair = tuple[str, str, str]


def asks_the_same(exchange: file.RecordedExchange, request: HttpRequest) -> bool:
    """Whether the application asked for the same thing, however it came to be encoded."""
    ask = file.ask_of(request)
    if not (ask and is_same_kind(exchange, request)):
        return False
    if any(was != now for _, was, now in _options(exchange, ask)):
        return False
    if len(exchange.request["messages"]) != len(ask.request.history):
        return False
    was, now = file.dump_request(exchange.load_request()), file.dump_request(ask.request)
    return _essence(was, exchange.version) == _essence(now, exchange.version)


def is_same_kind(exchange: file.RecordedExchange, request: HttpRequest) -> bool:
    """Whether both are calls, both refreshes or both token counts, in one dialect."""
    return (
        (ask := file.ask_of(request)) is not None
        and exchange.vendor.dialect == ask.target.vendor.dialect
        and (exchange.refresh, exchange.counting) == (ask.refresh, ask.counting)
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


def _options(exchange: file.RecordedExchange, ask: Ask) -> Iterator[_Pair]:
    yield "its model", f"{exchange.vendor.id}/{exchange.model}", str(ask.target)
    yield "the option stream", str(exchange.stream), str(ask.stream)
    yield "the option cache", exchange.cache, ask.cache


def _pairs(exchange: file.RecordedExchange, request: HttpRequest) -> Iterator[_Pair]:
    ask, body = file.ask_of(request), exchange.body
    if ask is None:
        yield "its URL", exchange.path, file.path_of(request)
        yield "its body", _text(body), request.body.decode(errors="replace")
        return
    yield from _options(exchange, ask)
    with suppress(ProviderError):
        # Encoded as it would be today, so that only the application's own change shows.
        again = exchange.encoded_for(ask.target)
        segments = encode(ask).send.segments
        paths = {segment.path for segment in segments}
        for old, new in zip_longest(again.send.segments, segments):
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
