"""Reads a vendor's response, a piece at a time, into deltas and then a result or a typed error."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from warmwire.adapters.codec.ask import Expectation
from warmwire.adapters.codec.dialects import Block, Piece, Reply
from warmwire.adapters.codec.errors import (
    VendorFault,
    classify,
    raise_if_fault,
    request_id,
)
from warmwire.adapters.codec.limits import MAX_EVENT_BYTES, MAX_STREAM_BYTES, parse_json, too_large
from warmwire.adapters.codec.response.arguments import ToolSchemas
from warmwire.adapters.codec.response.assemble import name_the_call, partial_parts, whole_parts
from warmwire.adapters.codec.response.coercion import coerce_part
from warmwire.adapters.codec.response.price import cost_of_reply
from warmwire.adapters.codec.schema import OUTPUT_TOOL
from warmwire.domain.bill import UNKNOWN, cost_fields
from warmwire.domain.cache.report import CacheReport
from warmwire.domain.cache.send import Ending, ending_of
from warmwire.domain.errors import (
    MalformedResponseError,
    MalformedToolArgsError,
    ProviderError,
    TruncatedError,
)
from warmwire.domain.history.messages import Assistant, Part, ToolCall
from warmwire.domain.result import Delta, Result
from warmwire.domain.secrets import is_credential
from warmwire.domain.text import one_line
from warmwire.domain.usage import Usage, reconcile

# What a decoder raises when JSON is not of the shape it expects.
_SHAPE_ERRORS = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError)
_FAULTS = (ProviderError, VendorFault, *_SHAPE_ERRORS)


class Outcome(NamedTuple):
    """What a response came to: its whole result, or an error and as much as had arrived."""

    result: Result | None = None
    error: ProviderError | None = None

    @property
    def ending(self) -> Ending:
        return ending_of("failed" if self.error else "done", self.result, self.error)

    def for_an_onlooker(self) -> "Outcome":
        """A reply with unusable calls was served and cached. They concern only its own caller."""
        return Outcome(self.result) if isinstance(self.error, MalformedToolArgsError) else self


def decode(
    expected: Expectation,
    status: int,
    headers: Mapping[str, str],
    body: Iterable[bytes],
    now: float,
    cut_by: ProviderError | None = None,
) -> Outcome:
    """The outcome of a response that is all at hand."""
    decoding = Decoding(expected, status, headers, now)
    is_over = any(map(decoding.feed, body))
    return decoding.outcome(None if is_over else cut_by)


class Decoding:
    """One response being read, a piece at a time. Whatever its bytes are, it raises nothing."""

    def __init__(
        self, expected: Expectation, status: int, headers: Mapping[str, str], now: float
    ) -> None:
        target, typed = expected.target, expected.output_schema is not None
        self.refused = not 200 <= status < 300
        self._expected, self._target = expected, target
        self._status, self._headers, self._now = status, headers, now
        self._reply = Reply(
            target.vendor.quirks, OUTPUT_TOOL if typed else None, expected.tool_names
        )
        self._decoder = target.dialect.decoder(self._reply)
        self._blank_blocks = len(self._reply.blocks)
        # A decoder may offer a quicker way with the events that make up nearly all of a stream.
        self._plain_delta: Callable[[bytes], Piece | None] = getattr(
            self._decoder, "plain_delta", lambda text: None
        )
        streamed = not self.refused and _is_stream(headers, expected.stream)
        self._splitter = target.dialect.splitter() if streamed else None
        self._body = bytearray()
        self._size = 0
        self.fault: ProviderError | None = None
        # What is left of a whole turn without its unusable calls, if that holds a good one.
        self._salvaged: list[Part] = []

    @property
    def request_id(self) -> str | None:
        # Gemini gives its id in the body alone.
        named = request_id(self._headers) or self._reply.envelope.get("responseId")
        return one_line(str(named)) if named else None

    @property
    def has_begun(self) -> bool:
        """Whether the model has read the prompt, and so cached it. Headers can come sooner."""
        blocks = self._reply.blocks
        has_output = len(blocks) > self._blank_blocks or any(block.pieces for block in blocks)
        return has_output or self._reply.usage != Usage()

    def feed(self, data: bytes) -> bool:
        """Take the next piece of the body. True once there is no more to read."""
        self._size += len(data)
        try:
            if self._splitter is None:
                if self._size > MAX_EVENT_BYTES:
                    raise too_large("the reply", MAX_EVENT_BYTES)
                self._body += data
                return False
            if self._size > MAX_STREAM_BYTES:
                raise too_large("the stream", MAX_STREAM_BYTES)
            return self._take_events(self._splitter.feed(data))
        except _FAULTS as error:
            self.fault = self._typed(error)
            return True

    def take_deltas(self) -> list[Delta]:
        """The deltas that have been decoded since this was last asked."""
        deltas, self._reply.deltas = self._reply.deltas, []
        return deltas

    def outcome(self, cut_by: ProviderError | None = None) -> Outcome:
        """What the response comes to, now that its body has ended or was `cut_by` an error."""
        error = self.fault or (None if self.refused else cut_by)
        if error is None:
            try:
                self._read_end()
                # Only a refresh's usage matters, and its tiny token limit may cut a call anywhere.
                parts = partial_parts(self._reply) if self._expected.refresh else self._parts()
                return Outcome(self._result(parts, output_may_be_uncounted=not parts))
            except _FAULTS as fault:
                error = self._typed(fault)
        error.status = error.status or self._status
        error.request_id = error.request_id or self.request_id
        error.partial = self.partial()
        return Outcome(error.partial, error)

    def partial(self) -> Result | None:
        """The text, usage and cost so far, or `None` if nothing has arrived.

        Any history can take its message, which holds calls and vendor state only if the turn
        arrived whole and some of its calls can be run.
        """
        parts = self._salvaged or partial_parts(self._reply)
        if not self.has_begun:
            return None
        return self._result(parts, output_may_be_uncounted=True)

    def _take_events(self, texts: Iterable[bytes]) -> bool:
        """Read one read's events, a run of plain deltas at a time. True if the stream closed."""
        reply, plain_delta = self._reply, self._plain_delta
        block: Block | None = None
        run: list[str] = []
        try:
            for text in texts:
                piece = plain_delta(text)
                if piece and piece[0] is block:
                    run.append(piece[1])
                    continue
                if run and block:
                    reply.extend(block, run)
                    run = []
                if piece:
                    block = piece[0]
                    reply.add(block, piece[1])
                elif self._take_event(text):
                    return True
        finally:
            # What came before a fault is delivered, wherever the reads happened to end.
            if run and block:
                reply.extend(block, run)
        return False

    def _take_event(self, text: bytes) -> bool:
        """Read any event. True if it closed the stream."""
        event = parse_json(text)
        if "error" in event or "base_resp" in event or "code" in event:
            raise_if_fault(event)
        self._decoder.event(event)
        return self._reply.finished and not self._reply.ends_at_close

    def _read_end(self) -> None:
        """Raises unless the reply is whole, and the vendor stands by all of it but its calls."""
        reply, splitter = self._reply, self._splitter
        if splitter is None:
            self._decoder.body(self._whole_body())
        if isinstance(reply.failure, MalformedToolArgsError):
            return
        if reply.failure:
            raise reply.failure
        if splitter and (not reply.finished or (reply.ends_at_close and splitter.mid_event)):
            raise TruncatedError("the stream was cut before its closing event")

    def _parts(self) -> list[Part]:
        schemas = ToolSchemas(self._expected.request)
        reply, rejection = self._reply, self._reply.failure
        streamed = self._splitter is not None and rejection is None
        parts, error = whole_parts(reply, schemas, streamed=streamed)
        if self._target.vendor.quirks.stringifies_args:
            parts = [coerce_part(part, self._expected.output_schema, schemas) for part in parts]
        if isinstance(rejection, MalformedToolArgsError):
            parts, error = parts if name_the_call(rejection, error, reply) else [], rejection
        if error:
            self._salvaged = parts if ToolCall in map(type, parts) else []
            raise error
        return parts

    def _whole_body(self) -> Any:
        text = bytes(self._body)
        if self.refused:
            raise VendorFault(_error_payload(text))
        if not text.strip():
            raise TruncatedError("the reply was cut before it began")
        body = parse_json(text)
        raise_if_fault(body)
        return body

    def _typed(self, error: Exception) -> ProviderError:
        if isinstance(error, ProviderError):
            return error
        if isinstance(error, VendorFault):
            codes = self._target.vendor.quirks.error_codes
            return classify(error.payload, self._status, self._headers, codes, self._now)
        return MalformedResponseError(
            f"the reply is not valid {self._target.dialect.name} ({type(error).__name__}: {error});"
            " if this persists, check the vendor's base_url and dialect"
        )

    def _result(self, parts: Sequence[Part], *, output_may_be_uncounted: bool) -> Result:
        target, reply, reported = self._target, self._reply, self._reply.usage
        # Once more here, so that the counts add up whoever wrote the dialect.
        usage = reconcile(
            inclusive_input=reported.input_tokens,
            read=reported.cache_read_input_tokens,
            write=reported.cache_write_input_tokens,
            output=reported.output_tokens,
            reasoning=reported.reasoning_tokens,
        )
        billed = usage
        if output_may_be_uncounted and usage.output_tokens is None:
            billed = replace(usage, output_tokens=0)
        bill, multiple = cost_of_reply(reply, billed, self._expected)
        if usage.input_tokens == 0 and reply.billed is None:
            bill = UNKNOWN  # No prompt is empty, so the host has only filled in the fields.
        # The model goes on for a while after its reader has gone, and only the end counts that.
        if not reply.finished or (parts and usage.output_tokens is None):
            bill = bill.at_least()
        called = any(isinstance(part, ToolCall) for part in parts)
        return Result(
            Assistant(
                parts, provider=target.vendor.id, model=target.model, dialect=target.dialect.name
            ),
            stop_reason="tool_use" if called else reply.stop_reason,
            usage=usage,
            **cost_fields(bill),
            citations=tuple(reply.citations),
            provider=target.vendor.id,
            model=target.model,
            cache=CacheReport(
                vendor_reason=_reason_for_a_miss(reply.envelope), price_multiple=multiple
            ),
            provider_metadata=reply.envelope,
            request_id=self.request_id,
            headers={name: text for name, text in self._headers.items() if not is_credential(name)},
        )


def _reason_for_a_miss(envelope: Mapping[str, Any]) -> str | None:
    """Anthropic's word or OpenAI's, either of which a gateway may pass on."""
    match envelope:
        case {"diagnostics": {"cache_miss_reason": {"type": str(reason)}}}:
            return one_line(reason, 64)
        case {"prompt_cache_diagnostics": {"reason": str(reason)}}:
            return one_line(reason, 64)
    return None


def _is_stream(headers: Mapping[str, str], asked_for: bool) -> bool:
    """Gateways answer a stream with one JSON body, and the other way round."""
    content_type = headers.get("content-type", "").lower()
    if "stream" in content_type:
        return asked_for or "event" in content_type
    return asked_for and "json" not in content_type and "html" not in content_type


def _error_payload(body: bytes) -> Any:
    try:
        return parse_json(body)
    except (ValueError, ProviderError):
        return body.decode(errors="replace")
