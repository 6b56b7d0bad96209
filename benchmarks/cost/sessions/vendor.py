"""A Messages endpoint for tiny bodies that stand for long prompts.

Each user turn or tool result is only a label, which says where in the prompt it ends. All that is
billed follows from the request's bytes: its labels, its markers and their lifetime.
"""

import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any, NamedTuple

import msgspec

from benchmarks.cost.bill import Bill
from benchmarks.cost.sessions.plain import FIVE_MINUTES, HOUR, charge
from benchmarks.cost.workloads import MODEL
from warmwire.ports.clock import Clock
from warmwire.ports.transport import HttpRequest, HttpResponse

_LABEL = re.compile(rb"turn (\d+) ends at (\d+)")


def label(turn: int, end: int) -> str:
    return f"turn {turn} ends at {end}"


# A label's two numbers, as they are written.
_Stretch = tuple[bytes, bytes]


class _Entry(NamedTuple):
    stretches: Sequence[_Stretch] = ()
    lifetime: float = 0
    used_at: float = 0


class TraceVendor:
    """A transport that keeps one session's cache, and adds what each request costs to `bill`."""

    def __init__(self, clock: Clock) -> None:
        self.bill = Bill()
        self.refreshes = 0
        self._clock = clock
        self._entry = _Entry()
        self._reply: dict[str, Any] = {}
        self._output_tokens = 0

    def script(self, turn: int, ending: str | None, output_tokens: int) -> None:
        """Set the reply to the next request that is not a refresh."""
        call = {"type": "tool_use", "id": f"toolu_{turn}", "name": "run", "input": {}}
        self._output_tokens = output_tokens
        if ending == "tool_use":
            self._reply = {"content": [call], "stop_reason": "tool_use"}
        else:
            self._reply = {"content": [{"type": "text", "text": "OK"}], "stop_reason": "end_turn"}

    @asynccontextmanager
    async def send(self, request: HttpRequest) -> AsyncIterator[HttpResponse]:
        charged = self._use_cache(request.body)
        self.bill += charged
        reply, output_tokens = self._reply, self._output_tokens
        if is_refresh(request):
            self.refreshes += 1
            reply, output_tokens = {"content": [], "stop_reason": "max_tokens"}, 0
        message = {"type": "message", "id": "msg_1", "role": "assistant", "model": MODEL, **reply}
        body = _sent({**message, "usage": _usage(charged, output_tokens)})
        yield HttpResponse(200, {"content-type": "application/json"}, body)

    def _use_cache(self, body: bytes) -> Bill:
        now, entry = self._clock.now(), self._entry
        stretches = _LABEL.findall(body)
        marker = body.rfind(b'"cache_control"')
        marked = stretches[: len(stretches) - len(_LABEL.findall(body, marker))]
        if marker < 0:
            return Bill(plain=_tokens(stretches))

        alive = now - entry.used_at <= entry.lifetime
        lifetime = HOUR if b'"1h"' in body[marker:] else FIVE_MINUTES
        bill = charge(_tokens(marked), _shared(entry.stretches, marked) if alive else 0, lifetime)
        # Tokens keep the lifetime that they were written with.
        self._entry = _Entry(marked, min(lifetime, entry.lifetime) if bill.read else lifetime, now)
        return bill + Bill(plain=_tokens(stretches) - _tokens(marked))


class _Limit(msgspec.Struct):
    max_tokens: int


def is_refresh(request: HttpRequest) -> bool:
    return msgspec.json.decode(request.body, type=_Limit).max_tokens == 0


def _tokens(stretches: Sequence[_Stretch]) -> int:
    return int(stretches[-1][1]) if stretches else 0


def _shared(cached: Sequence[_Stretch], sent: Sequence[_Stretch]) -> int:
    """How many first tokens two prompts share. A turn cut short matches as far as it goes."""
    shared = b"0"
    for (old_turn, old_end), (turn, end) in zip(cached, sent, strict=False):
        if old_turn != turn:
            break
        if old_end != end:
            return min(int(old_end), int(end))
        shared = end
    return int(shared)


def _usage(bill: Bill, output_tokens: int) -> dict[str, Any]:
    return {
        "input_tokens": bill.plain,
        "cache_read_input_tokens": bill.read,
        "cache_creation_input_tokens": bill.written + bill.written_1h,
        "cache_creation": {
            "ephemeral_5m_input_tokens": bill.written,
            "ephemeral_1h_input_tokens": bill.written_1h,
        },
        "output_tokens": output_tokens,
    }


async def _sent(message: dict[str, Any]) -> AsyncIterator[bytes]:
    yield msgspec.json.encode(message)
