"""The yardsticks: what a session costs under a plain cache, worked out with no library involved."""

from itertools import pairwise

from benchmarks.cost.bill import INPUT_PRICE, OUTPUT, Bill
from benchmarks.cost.sessions.traces import Trace

FIVE_MINUTES, HOUR = 300, 3600
MINIMUM_TOKENS = 1024
# When a conversation is summarised, how much of it is kept, and the summary's length.
ABOVE, KEEP, SUMMARY = 100_000, 20_000, 3000
_LONGEST_HEAD = 40_000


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


def head_of(trace: Trace) -> int:
    """The tokens taken to be tools and system prompt, which a trace does not tell apart."""
    return min(trace.turns[0].prompt, _LONGEST_HEAD)


def output_dollars(trace: Trace, summaries: int = 0) -> float:
    tokens = sum(turn.output for turn in trace.turns) + summaries * SUMMARY
    return INPUT_PRICE * OUTPUT * tokens / 1e6


def summarised_in_a_new_prompt(trace: Trace, *, whole: bool) -> tuple[Bill, int]:
    """The bill of a five-minute cache whose summaries read nothing from it, and their number.

    The new prompt holds the `whole` of the old one, or else only the turns that are replaced.
    """
    bill, summaries, head = Bill(), 0, head_of(trace)
    # Where in the real prompt each summary that still holds ends.
    ends: list[int] = []

    def shortened(tokens: int) -> int:
        return tokens - ends[-1] + head + SUMMARY if ends else tokens

    for before, turn in zip([None, *trace.turns], trace.turns, strict=False):
        shared = min(turn.shared, before.prompt, turn.prompt) if before else 0
        still_hold = [end for end in ends if end <= shared]
        readable = shortened(shared) if still_hold == ends else min(shared, head)
        ends = still_hold
        if shortened(turn.prompt) >= ABOVE:
            bill += Bill(plain=shortened(turn.prompt) - (0 if whole else head + KEEP))
            ends.append(turn.prompt - KEEP)
            summaries, readable = summaries + 1, min(readable, head)
        alive = before and turn.at - before.at <= FIVE_MINUTES
        bill += charge(shortened(turn.prompt), readable if alive else 0, FIVE_MINUTES)
    return bill, summaries
