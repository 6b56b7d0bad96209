"""The one rule for money: an amount is known, at least so much, or unknown."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal


@dataclass(frozen=True, slots=True)
class Bill:
    """An amount of dollars, and whether that is all of it. `Bill()` is nothing to pay.

    Bills add with `+`, and a sum is whole only if each part is. `str()` gives `$0.2000`,
    `at least $0.2000` or `unknown`.
    """

    known: Decimal = Decimal(0)
    is_whole: bool = True

    @classmethod
    def of(cls, cost: Decimal | None, *, partial: bool = False) -> "Bill":
        """The bill for a `cost`, where `None` is unknown."""
        return cls(cost or Decimal(0), cost is not None and not partial)

    @property
    def cost(self) -> Decimal | None:
        """The dollars that are known, or `None` if none are."""
        return self.known if self.is_whole or self.known else None

    def at_least(self) -> "Bill":
        """This much, and perhaps more."""
        return Bill(self.known, is_whole=False)

    def __add__(self, other: "Bill") -> "Bill":
        return Bill(self.known + other.known, self.is_whole and other.is_whole)

    def __radd__(self, start: Literal[0]) -> "Bill":
        """Lets `sum` start from its usual 0."""
        return self if start == 0 else NotImplemented

    def __str__(self) -> str:
        if self.cost is None:
            return "unknown"
        return dollars(self.known) if self.is_whole else f"at least {dollars(self.known)}"


FREE = Bill()
UNKNOWN = Bill(is_whole=False)


class Billed:
    """Gives `bill` to a value that has the fields `cost` and `cost_is_partial`."""

    __slots__ = ()
    cost: Decimal | None
    cost_is_partial: bool

    @property
    def bill(self) -> Bill:
        """`cost` and `cost_is_partial` as one value, which is safe to add up and to show."""
        return Bill.of(self.cost, partial=self.cost_is_partial)


def cost_fields(bill: Bill) -> dict[str, Any]:
    """The fields of a `Billed` value that stand for `bill`."""
    return {"cost": bill.cost, "cost_is_partial": not bill.is_whole and bill.cost is not None}


def dollars(amount: Decimal) -> str:
    """An amount as text. A tiny one gets more places, so that it does not read as free."""
    size = abs(amount)
    places = 2 if size >= 1 else 4 if not size or size >= Decimal("0.0001") else 1 - size.adjusted()
    return f"{'-' if amount < 0 else ''}${size:,.{places}f}"
