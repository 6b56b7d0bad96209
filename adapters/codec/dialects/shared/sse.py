"""Server-sent events, split as bytes.

Only CR, LF and CRLF end a line. Bytes are joined once, when their event is complete, so the cost
is linear however small the reads are.
"""

import re

from warmwire.adapters.codec.limits import MAX_EVENT_BYTES, too_large

# What the `[DONE]` sentinel is turned into, so that every event is a JSON object.
DONE = "[DONE]"
_DONE_EVENT = b'{"type":"[DONE]"}'
# Nearly every event is one line of JSON, with or without a name.
_PLAIN = rb"(?:event: (?!error)[^\n]*+\n)?data: (\{[^\n]*+)"
_plain_event = re.compile(_PLAIN).fullmatch
# Finds all those that a read opens with. Whatever follows them is one last, empty match.
_plain_events = re.compile(_PLAIN + rb"\n\n|.+", re.DOTALL).findall
# Searching bytes for a number is several times faster than for other bytes.
_CR = ord("\r")


class EventSplitter:
    def __init__(self) -> None:
        self._pending = bytearray()
        self._after_cr = False

    @property
    def mid_event(self) -> bool:
        """Whether anything but comments is waiting for the end of its event."""
        lines = self._pending.split(b"\n")
        return any(line.strip() and not line.startswith(b":") for line in lines)

    def feed(self, data: bytes) -> list[bytes]:
        if data and (self._after_cr or _CR in data):
            data = self._with_plain_newlines(data)
        pending = self._pending
        if pending:
            searched = len(pending) - 1
            pending += data
            if len(pending) > MAX_EVENT_BYTES:
                _check_size(pending.partition(b"\n\n")[0])
            if pending.find(b"\n\n", searched) < 0:
                return []
            data = bytes(pending)
            pending.clear()
        if len(data) > MAX_EVENT_BYTES:
            _check_size(max(data.split(b"\n\n"), key=len))
        if not data.endswith(b"\n\n"):
            whole, blank_line, rest = data.rpartition(b"\n\n")
            pending += rest
            data = whole + blank_line
        events: list[bytes] = _plain_events(data)
        if events and not events[-1]:
            events.pop()
            events += filter(None, map(_payload, data.split(b"\n\n")[len(events) :]))
        return events

    def _with_plain_newlines(self, data: bytes) -> bytes:
        rest = data.removeprefix(b"\n") if self._after_cr else data
        self._after_cr = data.endswith(b"\r")
        return rest.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _check_size(event: bytes | bytearray) -> None:
    if len(event) > MAX_EVENT_BYTES:
        raise too_large("one event", MAX_EVENT_BYTES)


def _payload(block: bytes) -> bytes:
    """The general case: comments, several data lines, a byte-order mark, an error event."""
    block = block.removeprefix(b"\xef\xbb\xbf").lstrip(b"\n")
    if plain := _plain_event(block):
        return plain[1]
    if block.startswith(b"{"):
        # Some vendors break off a stream with a bare JSON error.
        return block
    fields = [line.partition(b":") for line in block.split(b"\n")]
    payload = b"\n".join(value for name, _, value in fields if name == b"data").strip()
    event = next((value.strip() for name, _, value in fields if name == b"event"), b"")
    if payload == DONE.encode():
        return _DONE_EVENT
    if payload.startswith(b"{"):
        return b'{"error":%b}' % payload if event == b"error" else payload
    return b"" if event in (b"ping", b"keepalive") else payload
