"""What is kept about one conversation between calls: hashes and counts, never prompt text."""

from decimal import Decimal
from typing import Any

import msgspec

from warmwire.domain.bill import Bill
from warmwire.domain.cache.fingerprint import Fingerprint
from warmwire.domain.usage import Usage

VERSION = 1
# Another release may write the same request in other bytes.
RELEASE = "0.3.0"


class UnreadableState(Exception):
    """Stored state that is left as it is, rather than overwritten."""


class Invalidation(msgspec.Struct, frozen=True, kw_only=True):
    """A journal entry: the application's word that it moved the prefix on purpose."""

    at: float
    source: str
    detail: str
    # Set on the layer's own entries, which excuse one rebuild and not a minute of changes.
    once: bool = False

    def __str__(self) -> str:
        return f"{self.source} ({self.detail})" if self.detail else self.source


class Baseline(msgspec.Struct, kw_only=True):
    """What the last good call left in one model's cache."""

    fingerprint: Fingerprint
    tokens: int
    input_tokens: int
    sent_at: float
    refreshed_at: float
    lifetime: float | None
    # How many changes the session had declared when this was sent.
    declarations: int = msgspec.field(name="generation")
    ever_reported: bool = False
    ever_read: bool = False
    empty_reads: int = 0
    # How many calls in a row have repeated a prefix that could be cached, and read none of it.
    unread_repeats: int = 0
    # Whether this request departed from the one before it.
    departed: bool = False
    # The release that encoded it. Those before 0.3.0 left no name.
    release: str = ""
    # As in the `Send` and the `Ending` that it comes from.
    summary: str = ""
    refused_tier: str | None = None
    reply_id: str = ""
    # How many calls in a row have missed because the set of tools changed.
    toolset_misses: int = 0
    # Set if something was cached but `tokens` cannot say how much, as after server-side tools.
    uncounted: bool = False
    # The tokens that were cached when the user last spoke.
    tokens_at_user_turn: int = 0
    # The request that the latest declaration was spent on, if that request then failed.
    excused: Fingerprint | None = None
    excused_by: int = 0
    # Shared by every keep-warm of one pause, in any process.
    refresh_claimed_at: float = 0
    refresh_spend: Decimal = Decimal(0)


class StandIn(msgspec.Struct, frozen=True):
    """The fallback that answered a session's last call, because its `first` choice was down."""

    first: str
    target: str
    # The seconds after its last use for which its cache entry can be relied on.
    warm_for: float


class Totals(msgspec.Struct, kw_only=True):
    """What a session has used and spent so far. Totals add with `+`.

    Each sum of dollars is kept beside a count of the requests whose share of it is not all known.
    """

    calls: int = 0
    usage: Usage = msgspec.field(default_factory=Usage)
    uncounted_calls: int = 0
    cost: Decimal = Decimal(0)
    unpriced_calls: int = 0
    saved: Decimal = Decimal(0)
    misses: dict[str, int] = {}
    lost: dict[str, Decimal] = {}
    unpriced_misses: int = 0
    refreshes: int = 0
    keep_warm_cost: Decimal = Decimal(0)
    unpriced_refreshes: int = 0
    bills: dict[str, Decimal] = {}
    # The way of caching that the last call used, by its name among the `bills`.
    strategy: str | None = None
    # The place in the prefix that keeps changing, as of the last call.
    unsteady: str | None = None
    # Had it summarised at a threshold: how often, what that takes off each of the `bills`, and by
    # how many tokens its prompt would be shorter by now.
    summaries_due: int = 0
    summary_savings: dict[str, Decimal] = {}
    summarised_away: int = 0

    def __add__(self, other: "Totals") -> "Totals":
        sums: dict[str, Any] = {"strategy": other.strategy or self.strategy}
        sums["unsteady"] = other.unsteady if other.calls else self.unsteady
        for name in set(self.__struct_fields__) - sums.keys():
            mine, theirs = getattr(self, name), getattr(other, name)
            if isinstance(mine, dict):
                sums[name] = {key: mine.get(key, 0) + theirs.get(key, 0) for key in mine | theirs}
            else:
                sums[name] = mine + theirs
        return Totals(**sums)

    @property
    def bill(self) -> Bill:
        return Bill(self.cost, not self.unpriced_calls)

    @property
    def loss(self) -> Bill:
        """What the misses cost."""
        return Bill(sum(self.lost.values(), Decimal(0)), not self.unpriced_misses)

    def spend(self, usage: Usage, bill: Bill, *, counted: bool, refresh: bool = False) -> None:
        self.usage += usage
        self.uncounted_calls += not counted
        self.cost += bill.known
        self.unpriced_calls += not bill.is_whole
        if refresh:
            self.keep_warm_cost += bill.known
            self.unpriced_refreshes += not bill.is_whole
            self.saved -= bill.known

    def miss(self, cause: str, loss: Bill) -> None:
        self.misses[cause] = self.misses.get(cause, 0) + 1
        self.unpriced_misses += not loss.is_whole
        if loss.cost is not None:
            self.lost[cause] = self.lost.get(cause, 0) + loss.known


class Session(msgspec.Struct, kw_only=True):
    """One conversation's cache state: a baseline for each model, its journal and its totals.

    `declarations` counts declared changes. A miss against an older baseline is excused.
    """

    version: int = VERSION
    baselines: dict[str, Baseline] = {}
    journal: list[Invalidation] = []
    requests: int = 0
    ended: bool = False
    declarations: int = msgspec.field(default=0, name="generation")
    declared: list[Invalidation] = []
    in_flight: dict[str, float] = {}
    overlapped: set[str] = set()
    stand_in: StandIn | None = None
    totals: Totals = msgspec.field(default_factory=Totals)

    def warm_stand_in(self, first: str, now: float) -> str | None:
        """The fallback for `first` on which this session has a cache that it would lose."""
        stand_in = self.stand_in
        if stand_in is None or stand_in.first != first:
            return None
        baseline = self.baselines.get(stand_in.target)
        is_warm = baseline and now - baseline.refreshed_at <= stand_in.warm_for
        return stand_in.target if is_warm else None


class _Header(msgspec.Struct):
    version: int


_decode_header = msgspec.json.Decoder(_Header).decode
_decode_session = msgspec.json.Decoder(Session).decode


def dump_session(session: Session) -> bytes:
    return msgspec.json.encode(session)


def load_session(stored: bytes | None) -> Session:
    if stored is None:
        return Session()
    try:
        if (version := _decode_header(stored).version) > VERSION:
            raise UnreadableState(f"its state is of version {version}, from a newer warmwire")
        return _decode_session(stored)
    except msgspec.DecodeError:
        raise UnreadableState("its state is damaged; forget() clears it") from None
