"""Watches the calls that another client makes, and tells of them as of our own.

It is handed bytes and knows no HTTP library. Nothing here waits for I/O.
"""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from warmwire.adapters.calls.foreign_targets import ForeignTargets
from warmwire.adapters.calls.kept_history import KeptHistories, conversation_in
from warmwire.adapters.calls.observer import Observer, Ticket
from warmwire.adapters.codec.decoding import Decoding
from warmwire.adapters.codec.dialects.fields import to_json
from warmwire.adapters.codec.encoding import Encoded
from warmwire.adapters.codec.foreign import dialect_at, foreign_request, model_in
from warmwire.adapters.codec.foreign_marking import add_markers
from warmwire.adapters.codec.limits import parse_json
from warmwire.domain.cache.send import Status, ending_of
from warmwire.domain.cache.summary import SessionSummary
from warmwire.domain.cache.verdict import unjudged
from warmwire.domain.errors import MalformedToolArgsError, ProviderError
from warmwire.domain.events import CacheMiss, CallFinished, cold_cache
from warmwire.domain.request import CacheMode
from warmwire.domain.result import Result
from warmwire.ports.clock import Clock
from warmwire.ports.events import EventSink


@dataclass(frozen=True, slots=True)
class Outgoing:
    """A model call that is about to be sent. `marked` is its new body, if markers were added."""

    encoded: Encoded
    marked: bytes | None
    conversation: str | None


class Watcher:
    """Reads requests, runs the ledger over them and sends the events. Threads may share one."""

    def __init__(
        self, targets: ForeignTargets, clock: Clock, events: EventSink, default_cache: CacheMode
    ) -> None:
        self._targets = targets
        self._clock = clock
        self._events = events
        self._default_cache = default_cache
        self._observer = Observer()
        self._histories = KeptHistories()
        self._numbers = itertools.count()

    def read(self, url: str, content: Callable[[], bytes], *, mark: bool) -> Outgoing | None:
        """What a POST to `url` asks of a model, or `None` if it is no model call."""
        dialect = dialect_at(url)
        body = parse_json(content()) if dialect else None
        if not (dialect and body and (model := model_in(body, url))):
            return None
        target = self._targets.at(url, dialect, model)
        encoded, marked = foreign_request(url, body, target), None
        wanted = mark and not encoded.markers and encoded.cache != "off"
        allowed = wanted and self._targets.takes_markers(target)
        if allowed and add_markers(body, target, self._default_cache):
            encoded, marked = foreign_request(url, body, target), to_json(body)
        segments = self._histories.whole(encoded.segments, body)
        return Outgoing(replace(encoded, segments=segments), marked, conversation_in(body))

    def begin(self, outgoing: Outgoing, session_id: str | None) -> "Watch":
        encoded = outgoing.encoded
        send = encoded.as_send(str(next(self._numbers)), self._clock.now())
        ticket = self._observer.begin(send, session_id)
        if cold := cold_cache(encoded.target.vendor.id, ticket.session_id, ticket.comparison):
            self._events(cold)
        return Watch(encoded, self._clock, lambda *how: self._end(outgoing, ticket, *how))

    def summaries(self) -> dict[str, SessionSummary]:
        return self._observer.summaries()

    def _end(
        self, outgoing: Outgoing, ticket: Ticket, status: Status | None, result: Result | None
    ) -> None:
        target, ending = outgoing.encoded.target, ending_of(status or "failed", result)
        report = self._observer.end(ticket, ending, result.message if result else None)
        if status is None:
            return
        if result and status == "done":
            self._histories.keep(ticket.send.segments, result, outgoing.conversation)
        vendor, session_id = target.vendor.id, ticket.session_id
        if report and report.status == "miss":
            self._events(CacheMiss(provider=vendor, session_id=session_id, report=report))
        self._events(
            CallFinished(
                provider=vendor,
                model=target.model,
                session_id=session_id,
                outcome=status,
                usage=ending.usage,
                cost=ending.cost,
                cache=report or unjudged("the call did not finish", ending.usage),
            )
        )


class Watch:
    """One call in flight. It ends once, and whatever it is told after that is ignored."""

    def __init__(
        self, encoded: Encoded, clock: Clock, end: Callable[[Status | None, Result | None], None]
    ) -> None:
        self._clock = clock
        self._decoding: Decoding | None = None
        # Emptied in one step, so two threads cannot both end the call, and no prompt stays held.
        self._open = [(encoded, end)]

    @property
    def is_over(self) -> bool:
        return not self._open

    def answered(self, status: int, headers: Mapping[str, str]) -> None:
        for encoded, _ in self._open:
            self._decoding = Decoding(encoded, status, headers, self._clock.now())

    def feed(self, data: bytes) -> None:
        """Take the next piece of the body, uncompressed. A stream's closing event ends the call."""
        if (decoding := self._decoding) is None or self.is_over:
            return
        try:
            finished = decoding.feed(data)
        except ProviderError:
            self._end("failed", decoding.partial())
        else:
            decoding.take_deltas()
            if finished:
                self.finish()

    def finish(self, otherwise: Status = "failed") -> None:
        """No more of the body is coming. `otherwise` is the outcome if the reply is not whole."""
        if (decoding := self._decoding) is None or self.is_over:
            self._end(otherwise, None)
            return
        try:
            result = decoding.end()
        except MalformedToolArgsError:
            # The reply arrived whole. What to make of its arguments is up to the host.
            self._end("done", decoding.partial())
        except ProviderError:
            self._end("failed" if decoding.refused else otherwise, decoding.partial())
        else:
            self._end("done", result)

    def withdraw(self) -> None:
        """End without an event: the request was redirected, or the tap lost track of it."""
        self._end(None, None)

    def _end(self, status: Status | None, result: Result | None) -> None:
        try:
            _, end = self._open.pop()
        except IndexError:
            return
        self._decoding = None
        end(status, result)
