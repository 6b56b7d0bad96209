"""One meter for every contender: timed request bodies in, the simulated vendor's bill out."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from benchmarks.cost.workloads import Conversation
from warmwire.ports.transport import HttpRequest
from warmwire.testing import FakeClock, SimulatedVendor

# The model's dollars per million plain input tokens, and its other rates as multiples of that.
INPUT_PRICE = 2
READ, WRITE, WRITE_1H, OUTPUT = 0.1, 1.25, 2, 5

HEADERS = {"anthropic-version": "2023-06-01", "x-api-key": "not-a-key"}
# It only selects the simulator's dialect. Nothing is sent.
_URL = "http://127.0.0.1/v1/messages"


class Sent(NamedTuple):
    at: float
    body: bytes


@dataclass
class Bill:
    """Input tokens, by the rate that they are charged at."""

    plain: int = 0
    read: int = 0
    written: int = 0
    written_1h: int = 0

    def __add__(self, other: "Bill") -> "Bill":
        return Bill(
            self.plain + other.plain,
            self.read + other.read,
            self.written + other.written,
            self.written_1h + other.written_1h,
        )

    @property
    def dollars(self) -> float:
        return self.dollars_at(READ)

    def dollars_at(self, read: float) -> float:
        writes = WRITE * self.written + WRITE_1H * self.written_1h
        return INPUT_PRICE * (self.plain + read * self.read + writes) / 1e6


def timed(bodies: Sequence[bytes], conversation: Conversation) -> list[Sent]:
    times = accumulate((turn.gap for turn in conversation.turns[:-1]), initial=0.0)
    return [Sent(*pair) for pair in zip(times, bodies, strict=True)]


async def meter(requests: Iterable[Sent]) -> Bill:
    clock = FakeClock(now=0)
    vendor, bill = SimulatedVendor(clock=clock), Bill()
    for at, body in requests:
        clock.advance(at - clock.now())
        async with vendor.send(HttpRequest(_URL, headers=HEADERS, body=body)) as response:
            reply = json.loads(b"".join([chunk async for chunk in response.body]))
        if response.status != 200:
            raise RuntimeError(f"the simulated vendor refused a request: {reply}")
        usage = reply["usage"]
        bill.plain += usage["input_tokens"]
        bill.read += usage["cache_read_input_tokens"]
        bill.written += usage["cache_creation"]["ephemeral_5m_input_tokens"]
        bill.written_1h += usage["cache_creation"]["ephemeral_1h_input_tokens"]
    return bill
