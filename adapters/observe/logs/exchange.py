"""Turns a logged HTTP exchange into a call, with the codec that reads live replies."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, BinaryIO

from cachetools import LRUCache

from warmwire.adapters.codec.ask import Expectation
from warmwire.adapters.codec.foreign import (
    KeptHistories,
    conversation_in,
    dialect_at,
    foreign_request,
    model_in,
)
from warmwire.adapters.codec.response import Outcome, decode
from warmwire.adapters.observe.logs.call import (
    MALFORMED,
    TOO_DEEP,
    UNRELATED,
    FindTarget,
    LoggedCall,
    Skipped,
)
from warmwire.adapters.observe.logs.compressed import CompressedError
from warmwire.adapters.observe.logs.nesting import TooDeepError
from warmwire.domain import errors

# Like requests of one instant are told apart if they are within this many entries of each other.
_TWIN_REACH = 1000
_OTHER_METHODS = ("GET", "HEAD", "OPTIONS", "PUT", "PATCH", "DELETE", "CONNECT", "TRACE")
_COMPRESSED = Skipped("that cannot be decompressed (br and zstd need 'urllib3[brotli,zstd]')")


@dataclass(frozen=True, slots=True, kw_only=True)
class LoggedExchange:
    """A request and its response. `answered_at` is when the response began. 0 is no time."""

    url: str
    body: Any
    sent_at: float
    answered_at: float
    status: int = 0  # 0 if no response came.
    content_type: str = ""
    response: bytes = b""
    subscription: bool = False


def is_model_call(method: str, url: str) -> bool:
    return method.strip().upper() not in _OTHER_METHODS and dialect_at(url) is not None


def calls_in(
    entries_in: Callable[[BinaryIO], Iterable[Any]],
    exchange_in: Callable[[Any], LoggedExchange | Skipped],
    file: BinaryIO,
    name: str,
    find_target: FindTarget,
) -> Iterator[LoggedCall | Skipped]:
    """A format's `read`, given its first two. `exchange_in` raises `ValueError` for a bad entry."""
    twins: LRUCache[str, int] = LRUCache(_TWIN_REACH)
    histories = KeptHistories()

    def identified(call: LoggedCall) -> LoggedCall:
        """Captures that overlap hold the same request at the same time. In one, those are two."""
        send = call.send
        if not send.sent_at:
            return call
        content = hash(tuple(segment.digest for segment in send.segments))
        request = f"{send.sent_at:.3f} {send.target} {content}"
        twins[request] = twins.get(request, 0) + 1
        return replace(call, identity=f"{request} {twins[request]}")

    def read(number: int, entry: Any) -> LoggedCall | Skipped:
        try:
            found = entry if isinstance(entry, Skipped) else exchange_in(entry)
        except TooDeepError:
            return TOO_DEEP
        except CompressedError:
            return _COMPRESSED
        except ValueError:
            return MALFORMED
        if isinstance(found, Skipped):
            return found
        call = _call(found, f"{name}:{number}", find_target, histories)
        return call if isinstance(call, Skipped) else identified(call)

    # Unlike a loop, `map` lets go of a large entry before it parses the next.
    return map(read, itertools.count(), entries_in(file))


def _call(
    exchange: LoggedExchange, id: str, find_target: FindTarget, histories: KeptHistories
) -> LoggedCall | Skipped:
    url, body = exchange.url, exchange.body
    if not ((dialect := dialect_at(url)) and (model := model_in(body, url))):
        return UNRELATED if isinstance(body, dict) else MALFORMED
    try:
        send, expected = foreign_request(
            url, body, find_target(url, dialect, model, exchange.sent_at)
        )
    except errors.InvalidRequestError:
        return MALFORMED
    send = replace(histories.whole(send, body), id=id, sent_at=exchange.sent_at)
    result, failure = outcome = _outcome(replace(expected, foreign_body=body), exchange)
    if result and not failure:
        histories.keep(send.segments, result, conversation_in(body))
    error = failure.kind if failure else None
    return LoggedCall(
        send=send,
        ending=outcome.ending,
        ended_at=max(exchange.answered_at, exchange.sent_at),
        reply=result.message if result else None,
        error=error,
        # A vendor's own words are left out, because some quote the key that they refused.
        complaint=f"{error} (HTTP {exchange.status})" if exchange.status >= 400 else error or "",
        subscription=exchange.subscription,
    )


def _outcome(expected: Expectation, exchange: LoggedExchange) -> Outcome:
    if exchange.status <= 0:
        return Outcome(error=errors.ConnectionLostError("no response came"))
    if not exchange.response and 200 <= exchange.status < 300:
        # A browser often keeps no body for a stream. The call took place all the same.
        return Outcome()
    headers, body = {"content-type": exchange.content_type}, [exchange.response]
    return decode(expected, exchange.status, headers, body, exchange.sent_at).for_an_onlooker()
