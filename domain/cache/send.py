"""A request to a model and its ending, in the terms that the ledger keeps its books in."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal

from warmwire.domain.bill import FREE, UNKNOWN, Bill
from warmwire.domain.cache.fingerprint import Fingerprint, Segment
from warmwire.domain.cache.rules import CacheRules
from warmwire.domain.cost import Prices, Rates, rates_for
from warmwire.domain.errors import ConnectionLostError, ProviderConnectionError, ProviderError
from warmwire.domain.history.messages import Opaque, parts_of
from warmwire.domain.request import CacheMode
from warmwire.domain.result import Result
from warmwire.domain.usage import Usage

Status = Literal["done", "failed", "left"]

# After any of these, the model may have run, or still be running.
_FAILURES_OF_A_RUN = (
    *("stall", "truncated", "malformed_response", "malformed_tool_args", "invalid_output"),
)
_LONGEST_ID = 200
_GATEWAY_TIMEOUTS = (504, 524)


# Neither class is frozen, only because a frozen one is slow to make, and a log makes many.
@dataclass(slots=True, kw_only=True)
class Send:
    """One request to a model, as far as its cache is concerned. `target` is `vendor/model`.

    It has no `segments` if it comes from a log that kept only the counts.
    """

    id: str = ""
    target: str
    sent_at: float = 0
    segments: Sequence[Segment]
    fingerprint: Fingerprint
    rules: CacheRules
    prices: Prices | None = None
    mode: CacheMode = "short"
    marked: bool = False
    # The share of the request that lies before its last marker.
    marked_share: float = 1
    keep_warm: bool = False
    refresh: bool = False
    # Tells the summary that it holds from any other, and whether it asks for one itself.
    summary: str = ""
    summarising: bool = False
    refused_tier: str | None = None
    # The first choice that this model answers for, while that is down.
    stands_in_for: str | None = None
    # The most output that a refresh of this request could be billed for.
    refresh_tokens: int = 0

    @property
    def charges_for_writes(self) -> bool:
        rates = self.rates(0)
        return rates.write > rates.input if rates else self.rules.promises_hits

    @property
    def has_cache(self) -> bool:
        """Whether the vendor's record or the model's prices tell of a cache."""
        rules = self.rules
        if rules.lifetime or rules.minimum_tokens or rules.read_multiplier or rules.step > 1:
            return True
        return bool((rates := self.rates(0)) and rates.read < rates.input)

    def rates(self, input_tokens: int | None) -> Rates | None:
        # With no price for a read, nobody knows what a hit saves or a miss loses.
        if self.prices is None or self.prices.cache_read is None or input_tokens is None:
            return None
        return rates_for(self.prices, input_tokens, self.rules.write_multiplier_for(self.mode))


@dataclass(slots=True, kw_only=True)
class Ending:
    """How a request ended. `answered` says that the vendor had at least begun its reply."""

    status: Status
    usage: Usage = field(default_factory=Usage)
    bill: Bill = UNKNOWN
    answered: bool = False
    ran_server_tools: bool = False
    # Set if the counts are from before the end of a reply that did end.
    counted_early: bool = False
    reply_id: str = ""
    # The vendor's own word for why its cache missed.
    vendor_reason: str | None = None
    # How many times the list price its tier, speed and region cost.
    price_multiple: Decimal = Decimal(1)

    @property
    def is_counted(self) -> bool:
        """Whether `usage` holds all the tokens that were billed."""
        has_counts = None not in (self.usage.input_tokens, self.usage.output_tokens)
        return self.bill.is_whole or (
            self.status == "done" and has_counts and not self.counted_early
        )


def ending_of(status: Status, result: Result | None, error: Exception | None = None) -> Ending:
    """The ending of a request that got as far as `result`, whole or partial.

    With no result, it was free only if its `error` shows that the model never ran.
    """
    if result is None:
        return Ending(status=status, bill=FREE if _was_turned_away(error) else UNKNOWN)
    return Ending(
        status=status,
        usage=result.usage,
        bill=result.bill,
        answered=True,
        reply_id=str(result.provider_metadata.get("id") or "")[:_LONGEST_ID],
        vendor_reason=result.cache.vendor_reason,
        price_multiple=result.cache.price_multiple,
        ran_server_tools=any(isinstance(part, Opaque) for part in parts_of(result.message)),
    )


def _was_turned_away(error: Exception | None) -> bool:
    if not isinstance(error, ProviderError) or error.status in _GATEWAY_TIMEOUTS:
        return False
    if isinstance(error, ProviderConnectionError):
        return not (error.status or isinstance(error, ConnectionLostError))
    return error.kind not in _FAILURES_OF_A_RUN
