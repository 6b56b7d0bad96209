"""Adds up what one call has used over all its attempts, however it ends."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from decimal import Decimal

from warmwire.adapters.codec.encoding import Encoded
from warmwire.domain.cache.send import Ending
from warmwire.domain.result import Result
from warmwire.domain.usage import Usage


@dataclass(slots=True, kw_only=True)
class Tally:
    """One call's running account. Each attempt writes to it, and the call reports from it."""

    # Whose call it is: the client, the tenant and the session.
    owner: tuple[object, str | None, str | None] = (None, None, None)
    attempts: int = 0
    usage: Usage = field(default_factory=Usage)
    known_cost: Decimal = Decimal(0)
    unpriced: bool = False
    # Whether the session's totals have this call among their number yet.
    counted: bool = False
    open: bool = True
    # Whether an enclosing call will report this one as part of itself.
    enclosed: bool = False
    # The latest attempt: what it sent, and how to get the reply so far.
    encoded: Encoded | None = None
    partial: Callable[[], Result | None] = lambda: None
    # The calls that a registered provider made, if it only wraps another of ours.
    inner: list["Tally"] = field(default_factory=list)

    @property
    def cost(self) -> Decimal | None:
        return None if self.unpriced and not self.known_cost else self.known_cost

    def add(self, ending: Ending) -> None:
        self.usage += ending.usage
        self.known_cost += ending.cost or 0
        self.unpriced |= ending.unpriced
        self.counted |= ending.status != "failed"

    def absorb(self, inner: "Tally") -> None:
        self.usage += inner.usage
        self.known_cost += inner.known_cost
        self.unpriced |= inner.unpriced
        self.counted |= inner.counted


# Set while a registered provider runs, so that a call which it makes knows whose work it does.
ENCLOSING: ContextVar[Tally | None] = ContextVar("warmwire.enclosing_call", default=None)
