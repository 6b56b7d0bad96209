"""What a call, or one of its attempts, has used."""

from dataclasses import dataclass, field

from warmwire.domain.bill import FREE, Bill
from warmwire.domain.cache.send import Ending
from warmwire.domain.usage import Usage


@dataclass(frozen=True, slots=True)
class Tally:
    """Requests, tokens and dollars. A call's tally is the sum of its attempts'."""

    requests: int = 0
    usage: Usage = field(default_factory=Usage)
    bill: Bill = FREE
    # Whether the session's totals have this call among their number yet.
    counted: bool = False

    @classmethod
    def of(cls, ending: Ending) -> "Tally":
        return cls(0, ending.usage, ending.bill, ending.status != "failed")

    def __add__(self, other: "Tally") -> "Tally":
        requests, counted = self.requests + other.requests, self.counted or other.counted
        return Tally(requests, self.usage + other.usage, self.bill + other.bill, counted)
