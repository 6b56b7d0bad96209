"""Adds up what one call has used over all its attempts, however it ends."""

from collections.abc import Callable
from dataclasses import dataclass, field

from warmwire.adapters.codec.request.encode import Encoded
from warmwire.domain.bill import FREE, Bill
from warmwire.domain.cache.send import Ending
from warmwire.domain.result import Result
from warmwire.domain.usage import Usage


@dataclass(slots=True, kw_only=True)
class Tally:
    """One call's running account. Each attempt writes to it, and the call reports from it."""

    attempts: int = 0
    usage: Usage = field(default_factory=Usage)
    bill: Bill = FREE
    # Whether the session's totals have this call among their number yet.
    counted: bool = False
    # The models that have had all the attempts they get, by vendor and name.
    spent_models: set[tuple[str, str | None]] = field(default_factory=set)
    # The latest attempt: what it sent, how to get the reply so far, and how it ended.
    encoded: Encoded | None = None
    partial: Callable[[], Result | None] = lambda: None
    ending: Ending | None = None

    def add(self, ending: Ending) -> None:
        self.ending = ending
        self.usage += ending.usage
        self.bill += ending.bill
        self.counted |= ending.status != "failed"

    def absorb(self, inner: "Tally") -> None:
        self.attempts += inner.attempts
        self.usage += inner.usage
        self.bill += inner.bill
        self.counted |= inner.counted
