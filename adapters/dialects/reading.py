"""Takes the bytes of a successful response through a dialect's decoder."""

from typing import Any

from warmwire.adapters.dialects.dialect import Dialect
from warmwire.adapters.dialects.faults import raise_if_fault
from warmwire.adapters.dialects.limits import (
    MAX_EVENT_BYTES,
    MAX_STREAM_BYTES,
    parse_json,
    too_large,
)
from warmwire.adapters.dialects.reply import Reply
from warmwire.domain.errors import MalformedResponseError, TruncatedError
from warmwire.domain.messages import Part

# What a decoder raises when JSON is not of the shape it expects.
_SHAPE_ERRORS = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError)


class Reader:
    """Raises `VendorFault` or a `ProviderError`, and nothing else, whatever the bytes are."""

    def __init__(self, dialect: Dialect, reply: Reply, *, streamed: bool) -> None:
        self._dialect = dialect
        self._reply = reply
        self._decoder = dialect.decoder(reply)
        self._splitter = dialect.splitter() if streamed else None
        self._body = bytearray()
        self._size = 0

    def feed(self, data: bytes) -> bool:
        """True once a stream's closing event has been read."""
        self._size += len(data)
        if self._splitter is None:
            if self._size > MAX_EVENT_BYTES:
                raise too_large("the reply", MAX_EVENT_BYTES)
            self._body += data
            return False
        if self._size > MAX_STREAM_BYTES:
            raise too_large("the stream", MAX_STREAM_BYTES)
        reply, decode = self._reply, self._decoder.event
        try:
            for text in self._splitter.feed(data):
                event = parse_json(text)
                if "error" in event or "base_resp" in event or "code" in event:
                    raise_if_fault(event)
                decode(event)
                if reply.finished and not reply.ends_at_close:
                    return True
        except _SHAPE_ERRORS as error:
            raise self._malformed(error) from None
        return False

    def end(self) -> list[Part]:
        reply = self._reply
        try:
            if self._splitter is None:
                self._decoder.body(self._whole_body())
            elif not reply.finished or (reply.ends_at_close and self._splitter.mid_event):
                raise TruncatedError("the stream was cut before its closing event")
            return reply.parts(streamed=self._splitter is not None)
        except _SHAPE_ERRORS as error:
            raise self._malformed(error) from None

    def _whole_body(self) -> Any:
        text = bytes(self._body)
        if not text.strip():
            raise TruncatedError("the reply was cut before it began")
        body = parse_json(text)
        raise_if_fault(body)
        return body

    def _malformed(self, error: Exception) -> MalformedResponseError:
        return MalformedResponseError(
            f"the reply is not valid {self._dialect.name} ({type(error).__name__}: {error}); "
            "if this persists, check the vendor's base_url and dialect"
        )
