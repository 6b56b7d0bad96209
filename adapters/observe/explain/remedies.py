"""Works out what each setting or habit would have saved the user of each agent."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, NamedTuple

from warmwire.adapters.observe.logs.agent import Agent, Remedy
from warmwire.domain.cache.advice import SUMMARISE_ABOVE, LifetimeAdvice

# The estimates of a bill are no finer than this share of it.
LEAST_SHARE = Decimal("0.01")

_WAYS: tuple[Remedy, ...] = ("short", "long", "keep_warm")
_BY_CAUSE: dict[str, Remedy] = {"expired": "pause", "switched": "switch", "changed": "steady"}
# For traffic of which only the requests are known, and not the program that sent them.
_ANY_PROGRAM = Agent(
    name="",
    advice={
        "short": "Cache for the short lifetime: send cache markers, with no `ttl`.",
        "long": "Cache for the long lifetime: give the markers a `ttl`, as cache='long' does.",
        "keep_warm": "Refresh the cache during pauses, as keep_warm=True does.",
        "steady": "Keep the tools, the system prompt and past messages as they were first sent.",
        "summarise": "Summarise a conversation when it passes {tokens} tokens, as compact() does.",
    },
)


class Saving(NamedTuple):
    """What following some advice would have saved. A `ceiling` is the whole of a loss."""

    dollars: Decimal
    remedy: Remedy
    agent: str
    words: str
    ceiling: bool = False


@dataclass(slots=True)
class Spending:
    """Some conversations' input bill as it was and under each remedy, and their losses by cause."""

    as_logged: Decimal = Decimal(0)
    bills: Counter[Any] = field(default_factory=Counter)
    lost: Counter[Any] = field(default_factory=Counter)

    def add(self, advice: LifetimeAdvice, as_logged: Decimal) -> None:
        self.as_logged += as_logged
        bills = {way: getattr(advice, way) or advice.short for way in _WAYS}
        self.bills.update(bills | {"summarise": as_logged - advice.summary_saving})

    def __add__(self, other: "Spending") -> "Spending":
        total = self.as_logged + other.as_logged
        return Spending(total, self.bills + other.bills, self.lost + other.lost)


def savings(by_agent: Mapping[tuple[Agent | None, bool], Spending]) -> list[Saving]:
    """Largest first. Each is for its remedy alone, so they do not add up."""
    found: list[Saving] = []
    for known in dict.fromkeys(agent for agent, _ in by_agent):
        agent = known or _ANY_PROGRAM
        own, subagents = (by_agent.get((known, kind), Spending()) for kind in (False, True))
        both = own + subagents
        found += _cheapest(own if agent.subagent_advice else both, _WAYS, agent, agent.advice)
        found += _cheapest(subagents, _WAYS, agent, agent.subagent_advice)
        found += _cheapest(both, ("summarise",), agent, agent.advice)
        found += (
            Saving(Decimal(both.lost[cause]), remedy, agent.name, words, ceiling=True)
            for cause, remedy in _BY_CAUSE.items()
            if (words := agent.advice.get(remedy))
        )
    return sorted(found, key=lambda saving: -saving.dollars)


def bills_by_way(by_agent: Mapping[tuple[Agent | None, bool], Spending]) -> dict[str, Decimal]:
    """The input bill if each way of caching were used by all the agents that have it to choose."""
    parts = [((agent or _ANY_PROGRAM).advice, one) for (agent, _), one in by_agent.items()]
    return {
        way: Decimal(sum(s.bills[way] if way in advice else s.as_logged for advice, s in parts))
        for way in _WAYS
        if any(way in advice and one.as_logged for advice, one in parts)
    }


def _cheapest(
    spending: Spending, among: tuple[Remedy, ...], agent: Agent, advice: Mapping[Remedy, str]
) -> Iterator[Saving]:
    offered = [remedy for remedy in among if remedy in advice and remedy in spending.bills]
    if best := min(offered, key=lambda remedy: spending.bills[remedy], default=None):
        saved = spending.as_logged - spending.bills[best]
        if saved >= spending.as_logged * LEAST_SHARE:
            words = advice[best].replace("{tokens}", f"{SUMMARISE_ABOVE:,}")
            yield Saving(saved, best, agent.name, words)
