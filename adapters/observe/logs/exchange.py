"""Turns a logged HTTP exchange into a call, with the codec that reads live replies."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from cachetools import LRUCache

from warmwire.adapters.codec.foreign.kept_history import KeptHistories, conversation_in
from warmwire.adapters.codec.foreign.requests import dialect_at, foreign_request, model_in
from warmwire.adapters.codec.request.encode import Encoded
from warmwire.adapters.codec.response.decode import Decoding
from warmwire.adapters.observe.logs.call import (
    MALFORMED,
    TOO_DEEP,
    UNRELATED,
    FindTarget,
    LoggedCall,
    Skipped,
)
from warmwire.adapters.observe.logs.nesting import TooDeepError
from warmwire.domain import errors
from warmwire.domain.cache.send import Ending, ending_of
from warmwire.domain.result import Result

# Like requests of one instant are told apart if they are within this many entries of each other.
_TWIN_REACH = 1000


@dataclass(frozen=True, slots=True, kw_only=True)
class Exchange:
    """A request and its response. `answered_at` is when the response began."""

    url: str
    body: Any
    sent_at: float
    answered_at: float
    status: int = 0  # 0 if no response came.
    content_type: str = ""
    response: bytes = b""
    subscription: bool = False


def is_model_call(method: str, url: str) -> bool:
    return method.upper() == "POST" and dialect_at(url) is not None


def calls_in(
    entries: Iterable[Any],
    exchange_in: Callable[[Any], Exchange | Skipped],
    name: str,
    find_target: FindTarget,
) -> Iterator[LoggedCall | Skipped]:
    """`exchange_in` reads one entry of a format, and raises `ValueError` for a malformed one."""
    twins: LRUCache[str, int] = LRUCache(_TWIN_REACH)
    histories = KeptHistories()

    def identified(call: LoggedCall) -> LoggedCall:
        """Captures that overlap hold the same request at the same time. In one, those are two."""
        send = call.send
        content = hash(tuple(segment.digest for segment in send.segments))
        request = f"{send.sent_at:.3f} {send.target} {content}"
        twins[request] = twins.get(request, 0) + 1
        return replace(call, identity=f"{request} {twins[request]}")

    def read(number: int, entry: Any) -> LoggedCall | Skipped:
        try:
            found = entry if isinstance(entry, Skipped) else exchange_in(entry)
        except TooDeepError:
            return TOO_DEEP
        except ValueError:
            return MALFORMED
        if isinstance(found, Skipped):
            return found
        call = _call(found, f"{name}:{number}", find_target, histories)
        return call if isinstance(call, Skipped) else identified(call)

    # Unlike a loop, `map` lets go of a large entry before it parses the next.
    return map(read, itertools.count(), entries)


def _call(
    exchange: Exchange, id: str, find_target: FindTarget, histories: KeptHistories
) -> LoggedCall | Skipped:
    url, body = exchange.url, exchange.body
    if not ((dialect := dialect_at(url)) and (model := model_in(body, url))):
        return UNRELATED if isinstance(body, dict) else MALFORMED
    try:
        encoded = foreign_request(url, body, find_target(url, dialect, model, exchange.sent_at))
        encoded = replace(encoded, segments=histories.whole(encoded.segments, body))
    except errors.InvalidRequestError:
        return MALFORMED
    result, failure = _outcome(encoded, exchange)
    if result and not failure:
        histories.keep(encoded.segments, result, conversation_in(body))
    error = failure.kind if failure else None
    # A browser often keeps no body for a stream. The call took place all the same.
    unsaved = not (result or error)
    return LoggedCall(
        send=encoded.as_send(id, exchange.sent_at),
        ending=Ending(status="done")
        if unsaved
        else ending_of("failed" if error else "done", result, failure),
        ended_at=max(exchange.answered_at, exchange.sent_at),
        reply=result.message if result else None,
        error=error,
        # A vendor's own words are left out, because some quote the key that they refused.
        complaint=f"{error} (HTTP {exchange.status})" if exchange.status >= 400 else error or "",
        subscription=exchange.subscription,
    )


def _outcome(
    encoded: Encoded, exchange: Exchange
) -> tuple[Result | None, errors.ProviderError | None]:
    """As much of the reply as there is, and the error if the call failed."""
    if exchange.status <= 0:
        return None, errors.ConnectionLostError("no response came")
    headers = {"content-type": exchange.content_type}
    decoding = Decoding(encoded, exchange.status, headers, exchange.sent_at)
    if not (exchange.response or decoding.refused):
        return None, None
    try:
        decoding.feed(exchange.response)
        return decoding.end(), None
    except errors.MalformedToolArgsError:
        # What the model wrote is its caller's concern. The prompt was served and cached.
        return decoding.partial(), None
    except errors.ProviderError as error:
        return decoding.partial(), error
