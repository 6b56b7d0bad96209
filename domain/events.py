"""What the layer tells its host. Each event is frozen, and `str()` is one sentence."""

from dataclasses import dataclass
from decimal import Decimal

from warmwire.domain.bill import Bill, Billed
from warmwire.domain.cache.comparison import Comparison
from warmwire.domain.cache.report import CacheReport
from warmwire.domain.cache.send import Status
from warmwire.domain.history.entries import Repair
from warmwire.domain.text import tokens_in_words
from warmwire.domain.usage import Usage


@dataclass(frozen=True, slots=True, kw_only=True)
class Event:
    """Something that warmwire tells its host. `str()` of it is one sentence.

    A sink runs on the event loop, and an exception in it is logged.
    """


@dataclass(frozen=True, slots=True, kw_only=True)
class CallFinished(Event, Billed):
    """A call is over. Every call ends in exactly one, as `done`, `failed` or `left` by its caller.

    `usage`, `cost` and `bill` add up all its `attempts`; `provider` and `model` are those of the
    last. An attempt is free only if the model cannot have run, as after a refusal.
    """

    provider: str
    model: str
    session_id: str | None
    tenant: str | None = None
    outcome: Status
    usage: Usage
    cost: Decimal | None
    cache: CacheReport
    attempts: int = 1
    cost_is_partial: bool = False
    request_id: str | None = None
    time_to_first_token: float | None = None
    duration: float | None = None

    def __str__(self) -> str:
        ended = {"done": "succeeded", "failed": "failed", "left": "was left"}[self.outcome]
        given, written = self.usage.input_tokens, self.usage.output_tokens
        # An unknown price says nothing against the counts of a call that went well at once.
        went_well = (self.outcome, self.attempts) == ("done", 1) and None not in (given, written)
        whole = went_well or self.bill.is_whole
        tokens = ", ".join(
            tokens_in_words(count, noun, whole=whole)
            for count, noun in ((given, "input tokens"), (written, "output tokens"))
        )
        cost = "cost unknown" if self.cost is None else self.bill
        ended += "" if self.duration is None else f" after {self.duration:.1f} s"
        request = f" (request {self.request_id})" if self.request_id else ""
        return f"A call to {self.provider}/{self.model} {ended}: {tokens}, {cost}{request}."


@dataclass(frozen=True, slots=True, kw_only=True)
class DefaultModelUsed(Event):
    """No model was named, so the vendor's default one is used."""

    provider: str
    model: str

    def __str__(self) -> str:
        return (
            f"No model was given, so {self.provider} uses {self.model}; "
            "name one, or set quiet_model_fallback."
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class Repaired(Event):
    """A request went out differently from how it was given, so that the model accepts it."""

    provider: str
    repairs: tuple[Repair, ...]

    def __str__(self) -> str:
        more = f" (and {len(self.repairs) - 3} more)" if len(self.repairs) > 3 else ""
        return f"Repaired for {self.provider}: {'; '.join(map(str, self.repairs[:3]))}{more}."


@dataclass(frozen=True, slots=True, kw_only=True)
class Retrying(Event):
    """An attempt failed, and another follows after `delay` seconds."""

    provider: str
    attempt: int
    delay: float
    kind: str
    reason: str

    def __str__(self) -> str:
        return (
            f"Attempt {self.attempt} on {self.provider} failed ({self.kind}: {self.reason}); "
            f"retrying in {self.delay:.1f} s."
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class FallingBack(Event):
    """A model was given up, and the call moves to the next one in its list."""

    provider: str
    to: str
    kind: str
    reason: str

    def __str__(self) -> str:
        return f"{self.provider} failed ({self.kind}: {self.reason}); falling back to {self.to}."


@dataclass(frozen=True, slots=True, kw_only=True)
class OutageStarted(Event):
    """A model is taken to be down, so calls that have a fallback go straight there.

    A rate limit stops only the `tenant` that met it. Any other outage is everybody's.
    """

    provider: str
    model: str
    kind: str
    reason: str
    tenant: str | None = None

    def __str__(self) -> str:
        return (
            f"{self.provider}/{self.model} is down ({self.kind}: {self.reason}); "
            "calls go to their fallbacks until it is back."
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class OutageEnded(Event):
    """A model that was down has answered again, `duration` seconds after it was given up."""

    provider: str
    model: str
    duration: float
    tenant: str | None = None

    def __str__(self) -> str:
        return f"{self.provider}/{self.model} is back after {self.duration:.0f} s."


@dataclass(frozen=True, slots=True, kw_only=True)
class ColdCache(Event):
    """A request is about to be sent after its cache entry has expired.

    Where the vendor states no `lifetime`, it is a day.
    """

    provider: str
    session_id: str
    gap: float
    lifetime: float
    tokens: int

    def __str__(self) -> str:
        return (
            f"Session {self.session_id} on {self.provider} has been idle for {self.gap:.0f} s and "
            f"its cache lasts {self.lifetime:.0f} s; about {self.tokens:,} tokens will be paid "
            "for again."
        )


def cold_cache(provider: str, session_id: str, comparison: Comparison | None) -> ColdCache | None:
    """The event for a request that is about to be sent, if its entry has expired."""
    baseline = comparison.baseline if comparison else None
    if not (comparison and comparison.expired and baseline and baseline.tokens):
        return None
    return ColdCache(
        provider=provider,
        session_id=session_id,
        gap=comparison.gap,
        lifetime=comparison.lifetime,
        tokens=baseline.tokens,
    )


@dataclass(frozen=True, slots=True, kw_only=True)
class CacheMiss(Event):
    """A call read less from the cache than it could have. `report` says why."""

    provider: str
    session_id: str
    report: CacheReport

    def __str__(self) -> str:
        return f"Session {self.session_id} on {self.provider}: {self.report}"


@dataclass(frozen=True, slots=True, kw_only=True)
class KeptWarm(Event, Billed):
    """A refresh was billed. If it did not keep the entry alive, `KeepWarmStopped` follows."""

    provider: str
    session_id: str
    usage: Usage
    cost: Decimal
    tenant: str | None = None
    cost_is_partial: bool = False

    def __str__(self) -> str:
        return (
            f"Sent a refresh for session {self.session_id} to {self.provider} (cost: {self.bill})."
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class KeepWarmStopped(Event):
    """Refreshing ended before the pause did, or could not start.

    The `cause` is `budget` or `break_even` (the next refresh would cost too much), `request` or
    `ended` (the pause is over), `miss` (a refresh was billed as a write, which can pass the
    budget), `error`, `expired`, or `unable` (no lifetime, price or cached prefix is known).
    """

    provider: str
    session_id: str | None
    cause: str
    reason: str
    spent: Decimal
    spent_is_partial: bool = False

    def __str__(self) -> str:
        return (
            f"Keep-warm on {self.provider} stopped "
            f"(cost: {Bill.of(self.spent, partial=self.spent_is_partial)}): {self.reason}."
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class StoreUnavailable(Event):
    """The session store is down or too slow. Calls go on without verdicts."""

    reason: str

    def __str__(self) -> str:
        return (
            f"The session store is unavailable ({self.reason}); "
            "calls go on without cache verdicts until it is back."
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class CatalogUnavailable(Event):
    """The model catalogue could not be fetched, so an older copy is used, if any."""

    reason: str

    def __str__(self) -> str:
        return (
            f"The model catalogue could not be refreshed ({self.reason}); "
            "prices and limits may be old or missing."
        )
