"""AWS's binary event stream. Each frame becomes the JSON object `{event type: payload}`."""

import struct
import zlib
from collections.abc import Iterator

import msgspec

from warmwire.adapters.codec.limits import MAX_EVENT_BYTES, too_large

_PRELUDE = struct.Struct(">III")
_CHECKSUM = 4
# Header values of these types have a fixed width; the others start with a 16-bit length.
_WIDTHS = {0: 0, 1: 0, 2: 1, 3: 2, 4: 4, 5: 8, 8: 8, 9: 16}


class FrameSplitter:
    def __init__(self) -> None:
        self._pending = bytearray()

    @property
    def mid_event(self) -> bool:
        return bool(self._pending)

    def feed(self, data: bytes) -> Iterator[bytes]:
        pending = self._pending
        pending += data
        while len(pending) >= _PRELUDE.size:
            length, header_length, checksum = _PRELUDE.unpack_from(pending)
            start, end = _PRELUDE.size + header_length, length - _CHECKSUM
            if zlib.crc32(pending[:8]) != checksum or start > end:
                raise ValueError("a frame's prelude is corrupt")
            if length > MAX_EVENT_BYTES:
                raise too_large("one event", MAX_EVENT_BYTES)
            if len(pending) < length:
                return
            frame = bytes(pending[:length])
            del pending[:length]
            if zlib.crc32(frame[:end]) != int.from_bytes(frame[end:]):
                raise ValueError("a frame fails its checksum")
            yield _as_json(_headers(frame[_PRELUDE.size : start]), frame[start:end] or b"{}")


def _as_json(headers: dict[bytes, str], payload: bytes) -> bytes:
    body = msgspec.Raw(payload)
    if headers.get(b":message-type", "event") == "event":
        return msgspec.json.encode({headers.get(b":event-type", ""): body})
    code = headers.get(b":exception-type") or headers.get(b":error-code")
    error = {"code": code, "message": headers.get(b":error-message"), "body": body}
    return msgspec.json.encode({"error": error})


def _headers(data: bytes) -> dict[bytes, str]:
    headers, at = {}, 0
    while at < len(data):
        name_end = at + 1 + data[at]
        name, width, at = data[at + 1 : name_end], _WIDTHS.get(data[name_end]), name_end + 1
        if width is None:
            width, at = int.from_bytes(data[at : at + 2]), at + 2
            headers[name] = data[at : at + width].decode(errors="replace")
        at += width
    return headers
