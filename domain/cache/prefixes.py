"""Remembers how earlier requests began, to tell a steady prefix from one that keeps changing.

A baseline knows one conversation's last request. A vendor's cache is shared by all conversations
and single calls, and so is this.
"""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from warmwire.domain.cache.fingerprint import Segment
from warmwire.domain.cache.send import Send

_KEPT = 50_000
# Text seldom has a token for every two bytes, so less than this is surely too short to cache.
_LEAST_BYTES_A_TOKEN = 2
# A write that is read repays about three that are not.
_BETS_WON, _MOST_BETS = 3, 4


@dataclass(slots=True)
class Family:
    """Requests that share a prefix which is long enough to be cached."""

    # When the latest of them that has succeeded was sent.
    served_at: float | None = None
    unread_repeats: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class Sighting:
    """How much of a request has been sent to its model before.

    `to_mark` names the segments that are worth a marker, and is `None` if all of them are.
    """

    target: str
    family: Family
    # The share of its bytes that an earlier request began with, and the first place after them.
    repeated: float
    departure: str | None
    to_mark: frozenset[str] | None
    added: Sequence[int] = field(repr=False)


class Prefixes:
    """The hashes of recent requests' prefixes. The least recently used are forgotten.

    A marker on text that was never sent before is a bet that a later request will carry on from
    it: a write costs extra, and only a read repays that. Each model starts with one bet, and wins
    more when one pays off. With none left, only what has been seen before is worth marking.
    """

    def __init__(self) -> None:
        self._families: OrderedDict[int, Family] = OrderedDict()
        # The prefixes that were a whole request, and whether a bet on each is still open.
        self._ends: dict[int, bool] = {}
        self._bets_left: dict[str, int] = {}

    def sight(self, send: Send) -> Sighting:
        """Set a request against the earlier ones, and remember it."""
        segments, target = send.segments, send.target
        root, *keys = accumulate(segments, _longer, initial=hash(target))
        known = next((n for n in range(len(keys), 0, -1) if keys[n - 1] in self._families), 0)
        last = keys[known - 1] if known else root
        size = sum([len(segment.data) for segment in segments[:known]])
        cacheable = known > 0 and size >= _LEAST_BYTES_A_TOKEN * send.rules.least_cached
        family = self._families[last] if cacheable else Family()
        carries_on, is_first = last in self._ends, target not in self._bets_left

        bets = self._bets_left.get(target, 1)
        if self._ends.get(last):
            self._ends[last], bets = False, min(bets + _BETS_WON, _MOST_BETS)
        betting = bets > 0 and not carries_on
        self._bets_left[target] = bets - betting
        to_mark = None
        if not (carries_on or betting):
            steady = {s.path for s in segments[:known]} - {s.path for s in segments[known:]}
            worth_it = size >= _LEAST_BYTES_A_TOKEN * send.rules.minimum_tokens
            to_mark = frozenset(steady if worth_it else ())

        if known:
            self._families.move_to_end(last)
        self._remember(keys[known:], family)
        if keys:
            self._ends.setdefault(keys[-1], betting)
        departs = known < len(segments) and not (carries_on or is_first)
        return Sighting(
            target=target,
            family=family,
            repeated=size / max(send.fingerprint.size, 1),
            departure=segments[known].path if departs else None,
            to_mark=to_mark,
            added=keys[known:],
        )

    def withdraw(self, sighting: Sighting) -> None:
        """Forget a request that no model saw, so that its retry is not taken for a repeat."""
        for key in sighting.added:
            self._families.pop(key, None)
            self._bets_left[sighting.target] += self._ends.pop(key, False)

    def _remember(self, keys: Sequence[int], family: Family) -> None:
        self._families.update(dict.fromkeys(keys, family))
        while len(self._families) > _KEPT:
            self._ends.pop(self._families.popitem(last=False)[0], None)


def _longer(prefix: int, segment: Segment) -> int:
    return hash((prefix, segment.section, segment.digest))
