"""A vendor that notes what it was sent, and the audit of our accounts against its notes."""

import asyncio
import itertools
import os
from collections import Counter
from dataclasses import dataclass, field

import warmwire as ww
from tests.traffic import stream_of

MODEL = "anthropic/claude-sonnet-5"
_EVENTS = stream_of("anthropic", "Hello", args=['{"path":', '"a"}']).split(b"\n\n")[:-1]
_OUTPUT_TOKENS = 5


@dataclass
class Call:
    """One call, as its caller saw it. Its number is also the input tokens that it is charged."""

    number: int
    request: ww.Request = field(repr=False)
    chunks: list = field(default_factory=list)
    result: ww.Result | None = None
    finished: list = field(default_factory=list)


class Books:
    """The calls of one case, and the vendor that answers them with `pause` between events."""

    def __init__(self, *, pooled, pause=0):
        self.calls = []
        self.outcomes = Counter()
        self.idle_connections = 1 if pooled else 0
        self._pause = pause
        self._received = Counter()
        self._numbers = itertools.count(1000)
        self._headers = {"content-type": "text/event-stream"}
        if not pooled:
            self._headers["connection"] = "close"

    def new_call(self):
        number = next(self._numbers)
        request = ww.Request("Hi", session_id=str(number), extra_headers={"x-call": str(number)})
        self.calls.append(call := Call(number, request))
        return call

    async def answer(self, peer):
        number = int(peer.headers["x-call"])
        self._received[number] += 1
        await peer.start(200, self._headers)
        for event in _EVENTS:
            charged = event.replace(b'"input_tokens": 10', b'"input_tokens": %d' % number)
            await peer.send(charged + b"\n\n")
            await asyncio.sleep(self._pause)
        await peer.end()

    def note(self, event):
        if isinstance(event, ww.CallFinished):
            self.calls[int(event.session_id) - self.calls[0].number].finished.append(event)

    def audit(self, call, summary=None):
        """Checks the call's requests and tokens, and its session's totals if they are given."""
        received = self._received[call.number]
        if not call.finished:
            assert not (received or call.chunks or call.result), f"uncounted: {call}"
            return "not begun"
        assert len(call.finished) == 1, f"finished more than once: {call}"
        event, answered = call.finished[0], bool(call.chunks or call.result)
        # Nobody can know whether a request that was given up on its way will arrive.
        assert received <= event.attempts <= 1, f"the vendor received {received}: {call}"
        tokens = event.usage.input_tokens
        if answered or tokens:
            assert (received, tokens) == (1, call.number), f"miscounted: {call}"
        elif received:
            assert event.cost is None, f"received, yet reported as free: {call}"
        if call.result:
            assert (event.outcome, event.usage) == ("done", call.result.usage), call
            assert (call.result.text, event.usage.output_tokens) == ("Hello", _OUTPUT_TOKENS), call
        if summary:
            assert summary.calls >= received, f"missing from its session: {call}"
            for count in ("input_tokens", "output_tokens"):
                counted, reported = getattr(summary.usage, count), getattr(event.usage, count)
                assert (counted or 0) == (reported or 0), f"{summary} differs from {call}"
        return event.outcome if received else "not received"


def open_files():
    return len(os.listdir("/dev/fd"))
