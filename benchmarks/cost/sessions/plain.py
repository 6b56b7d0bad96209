"""The yardstick: what a session costs under a plain cache, worked out with no library involved."""

from itertools import pairwise

from benchmarks.cost.bill import Bill
from benchmarks.cost.sessions.traces import Trace

FIVE_MINUTES, HOUR = 300, 3600
MINIMUM_TOKENS = 1024


def charge(prompt: int, readable: int, lifetime: float) -> Bill:
    """One request, which reads what it can and writes the rest."""
    if prompt < MINIMUM_TOKENS:
        return Bill(plain=prompt)
    read = readable if readable >= MINIMUM_TOKENS else 0
    if lifetime == HOUR:
        return Bill(read=read, written_1h=prompt - read)
    return Bill(read=read, written=prompt - read)


def plain_bill(trace: Trace, lifetime: float) -> Bill:
    bill = charge(trace.turns[0].prompt, 0, lifetime)
    for before, turn in pairwise(trace.turns):
        alive = turn.at - before.at <= lifetime
        shared = min(turn.shared, before.prompt, turn.prompt)
        bill += charge(turn.prompt, shared if alive else 0, lifetime)
    return bill
