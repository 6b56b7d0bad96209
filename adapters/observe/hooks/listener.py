"""Watches the calls that another client makes, and tells of them as of our own.

It is handed bytes and knows no HTTP library. Nothing here waits for I/O.
"""

import itertools
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from warmwire.adapters.codec.ask import Expectation
from warmwire.adapters.codec.dialects import to_json
from warmwire.adapters.codec.foreign import (
    KeptHistories,
    add_markers,
    conversation_in,
    dialect_at,
    foreign_request,
    model_in,
)
from warmwire.adapters.codec.limits import parse_json
from warmwire.adapters.codec.response import Decoding
from warmwire.adapters.observe.lineage import QUOTE_LENGTH, last_reply_in, quote_of, retakes
from warmwire.adapters.observe.logs.call import LoggedCall
from warmwire.adapters.observe.observer import Observer, PendingCall
from warmwire.adapters.observe.targets import ForeignTargets
from warmwire.domain.bill import cost_fields
from warmwire.domain.cache.prefixes import Sighting
from warmwire.domain.cache.send import Send, Status, ending_of
from warmwire.domain.cache.summary import SessionSummary
from warmwire.domain.cache.verdict import unjudged
from warmwire.domain.errors import ProviderError
from warmwire.domain.events import CacheMiss, CallFinished, cold_cache
from warmwire.domain.history.messages import Assistant, ToolCall
from warmwire.domain.request import CacheMode
from warmwire.domain.result import Delta, Result, TextDelta, ToolCallDelta
from warmwire.domain.secrets import redact, secrets_in
from warmwire.ports.clock import Clock
from warmwire.ports.events import EventSink


@dataclass(frozen=True, slots=True)
class Outgoing:
    """A model call that is about to be sent. `marked` is its new body, if markers were added."""

    expected: Expectation
    marked: bytes | None
    conversation: str | None
    send: Send
    sighting: Sighting


@dataclass(frozen=True, slots=True)
class _Heard:
    """All that was heard of a call's response. With no `status`, the call gets no event."""

    status: Status | None
    result: Result | None
    error: ProviderError | None
    request_id: str | None
    answered_at: float | None
    first_token_at: float | None


class CallListener:
    """Reads requests, runs the ledger over them and sends the events. Threads may share one.

    Each call that has ended also goes to `keep`, if that is set, as a log would give it.
    """

    def __init__(
        self, targets: ForeignTargets, clock: Clock, events: EventSink, default_cache: CacheMode
    ) -> None:
        self.keep: Callable[[LoggedCall], None] | None = None
        self._targets = targets
        self._clock = clock
        self._events = events
        self._default_cache = default_cache
        self._observer = Observer()
        self._histories = KeptHistories()
        self._histories_lock = threading.Lock()
        self._numbers = itertools.count()
        self._in_flight: dict[str, tuple[PendingCall, TappedCall]] = {}

    def read(self, url: str, content: Callable[[], bytes], *, mark: bool) -> Outgoing | None:
        """What a POST to `url` asks of a model, or `None` if it is no model call."""
        dialect = dialect_at(url)
        body = parse_json(content()) if dialect else None
        if not (dialect and body and (model := model_in(body, url))):
            return None
        target = self._targets.at(url, dialect, model)
        (send, expected), marked = foreign_request(url, body, target), None
        with self._histories_lock:
            send = self._histories.whole(send, body)
        send = replace(send, id=str(next(self._numbers)), sent_at=self._clock.now())
        sighting = self._observer.sight(send)
        wanted = mark and not send.marked and send.mode != "off"
        allowed = wanted and self._targets.takes_markers(target)
        if allowed and add_markers(body, target, self._default_cache, sighting.to_mark):
            # A lone surrogate cannot be written anew, so such a request goes out as it came.
            with suppress(UnicodeEncodeError):
                marked = to_json(body)
                _, expected = foreign_request(url, body, target)
                share = 1 if sighting.to_mark is None else sighting.repeated
                send = replace(send, mode=expected.cache, marked=True, marked_share=share)
        expected = replace(expected, foreign_body=body)
        return Outgoing(expected, marked, conversation_in(body), send, sighting)

    def begin(
        self, outgoing: Outgoing, session_id: str | None, headers: Mapping[str, str]
    ) -> "TappedCall":
        expected, send = outgoing.expected, outgoing.send
        self._end_abandoned(send, session_id)
        pending = self._observer.begin(send, session_id, sighting=outgoing.sighting)
        if cold := cold_cache(expected.target.vendor.id, pending.session_id, pending.comparison):
            self._events(cold)
        end = partial(self._end, outgoing, pending, session_id, secrets_in(headers))
        tapped = TappedCall(expected, self._clock, end)
        self._in_flight[send.id] = pending, tapped
        return tapped

    def leave_all(self) -> None:
        """End the calls that are still in flight, as their program is over."""
        for _, tapped in self._in_flight.copy().values():
            tapped.finish("left")

    def summaries(self) -> dict[str, SessionSummary]:
        return self._observer.summaries()

    def _end_abandoned(self, send: Send, session_id: str | None) -> None:
        """Clear the streams that `send` goes on from. An async `break` does not close one.

        Unless `send` holds its reply, a stream may still be read, and so is only set aside.
        """
        if not (in_flight := self._in_flight.copy()):
            return
        reply = last_reply_in(send)
        for pending, tapped in in_flight.values():
            if not tapped.is_answering:
                continue
            goes_on = self._observer.carries_on(send, session_id, pending)
            if goes_on and tapped.is_quoted_in(reply):
                tapped.finish("left")
            elif goes_on or (session_id == pending.session_id and retakes(pending.send, send)):
                self._observer.set_aside(pending)

    def _end(
        self,
        outgoing: Outgoing,
        pending: PendingCall,
        named_session: str | None,
        secrets: list[str],
        heard: _Heard,
    ) -> None:
        send, status, result = pending.send, heard.status, heard.result
        del self._in_flight[send.id]
        target, now = outgoing.expected.target, self._clock.now()
        ending = ending_of(status or "failed", result, heard.error)
        reply = result.message if result else None
        report = self._observer.end(pending, ending, reply)
        if self.keep and (status or not heard.error):
            fault = heard.error.kind if heard.error and status == "failed" else "unfinished"
            self.keep(
                LoggedCall(
                    send=send,
                    ending=ending,
                    ended_at=max(heard.answered_at or now, send.sent_at),
                    session_id=named_session,
                    reply=reply,
                    error=None if status == "done" else fault,
                    complaint="" if status == "done" else fault,
                )
            )
        if status is None:
            return
        if result and status == "done":
            with self._histories_lock:
                self._histories.keep(send.segments, result, outgoing.conversation)
        vendor, session_id = target.vendor.id, pending.session_id
        if report and report.status == "miss":
            self._events(CacheMiss(provider=vendor, session_id=session_id, report=report))
        request_id, first = heard.request_id, heard.first_token_at
        self._events(
            CallFinished(
                provider=vendor,
                model=target.model,
                session_id=session_id,
                outcome=status,
                usage=ending.usage,
                **cost_fields(ending.bill),
                cache=report or unjudged("the call did not finish", ending.usage),
                # A gateway may echo a key in any header.
                request_id=request_id and redact(request_id, secrets),
                # A wall clock can be set back.
                time_to_first_token=None if first is None else max(first - send.sent_at, 0.0),
                duration=max(now - send.sent_at, 0.0),
            )
        )


class _TappedDecoding(Decoding):
    def reader_left(self) -> None:
        """A stream that has told why it stopped, and its counts, is whole without its last event.

        LiteLLM's sync client, for one, closes Claude's streams there.
        """
        if self._reply.stop_reason != "unknown" and self._reply.usage.output_tokens is not None:
            self._reply.finished = True


class TappedCall:
    """One call in flight. It ends once, and whatever it is told after that is ignored."""

    def __init__(self, expected: Expectation, clock: Clock, end: Callable[[_Heard], None]) -> None:
        self._clock = clock
        self._decoding: _TappedDecoding | None = None
        # Dropped at the end, so that no prompt stays held.
        self._call: tuple[Expectation, Callable[[_Heard], None]] | None = expected, end
        self._ending = threading.Lock()
        self._answered_at: float | None = None
        self._first_token_at: float | None = None
        # What the reply can be known by so far.
        self._opening_words = ""
        self._tool_call_id = ""

    @property
    def is_over(self) -> bool:
        return self._call is None

    @property
    def is_answering(self) -> bool:
        return self._decoding is not None

    def is_quoted_in(self, reply: bytes) -> bool:
        """Whether `reply`, from a later request, is the one that has been streaming here."""
        calls = [ToolCall(self._tool_call_id, "", {})] if self._tool_call_id else []
        quote = quote_of(Assistant([self._opening_words, *calls]))
        return bool(quote) and quote in reply

    def answered(self, status: int, headers: Mapping[str, str]) -> None:
        if call := self._call:
            expected, _ = call
            self._answered_at = self._clock.now()
            self._decoding = _TappedDecoding(expected, status, headers, self._answered_at)

    def feed(self, data: bytes) -> None:
        """Take the next piece of the body, uncompressed. A stream's closing event ends the call."""
        if (decoding := self._decoding) is None or self.is_over:
            return
        is_over = decoding.feed(data)
        self._note(decoding.take_deltas())
        if is_over:
            self.finish()

    def finish(self, otherwise: Status = "failed") -> None:
        """No more of the body is coming. `otherwise` is the outcome if the reply is not whole."""
        if (decoding := self._decoding) is None or self.is_over:
            self._end(otherwise, None)
            return
        if otherwise == "left":
            decoding.reader_left()
        result, error = decoding.outcome().for_an_onlooker()
        self._end(
            "done" if error is None else "failed" if decoding.refused else otherwise, result, error
        )

    def withdraw(self) -> None:
        """End without an event, at an unknown cost: the tap has lost track of the call."""
        self._end(None, None)

    def redirected(self) -> None:
        """End without an event or a cost: the request goes on as another."""
        self._end(None, None, ProviderError("the request was redirected"))

    def _note(self, deltas: Iterable[Delta]) -> None:
        for delta in deltas:
            if self._first_token_at is None:
                self._first_token_at = self._clock.now()
            if isinstance(delta, ToolCallDelta):
                self._tool_call_id = self._tool_call_id or delta.id
            elif isinstance(delta, TextDelta) and len(self._opening_words) < QUOTE_LENGTH:
                self._opening_words += delta.text

    def _end(
        self, status: Status | None, result: Result | None, error: ProviderError | None = None
    ) -> None:
        with self._ending:
            call, decoding = self._call, self._decoding
            self._call = self._decoding = None
        if call:
            _, end = call
            request_id = decoding.request_id if decoding else None
            end(_Heard(status, result, error, request_id, self._answered_at, self._first_token_at))
