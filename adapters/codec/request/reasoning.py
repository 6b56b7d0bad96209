"""Maps a request's `reasoning` onto what one model understands: an effort, a budget or nothing."""

from collections.abc import Callable

from warmwire.adapters.codec.dialects import Thought
from warmwire.adapters.codec.target import Target
from warmwire.domain.models import ModelFacts
from warmwire.domain.request import EFFORTS, Reasoning

_BUDGETS = dict(zip(EFFORTS, (1024, 2048, 8192, 16384, 20480, 24576), strict=True))
_SMALLEST_BUDGET = 1024


def fit_thought(
    reasoning: Reasoning | None, target: Target, max_tokens: int, note: Callable[[str], None]
) -> Thought:
    """The first rule that applies decides. `note` is told of whatever has to give way."""
    if target.vendor.quirks.must_not_think:
        if reasoning != "off":
            note("turned off, as this model cannot think here")
        return Thought(mode="off")
    if reasoning is None:
        return Thought()
    model = _Controls(target)
    if model.ignores(reasoning):
        if reasoning != "off" or model.facts.supports_reasoning:
            note("left out, as this model's reasoning cannot be set")
        return Thought()
    if reasoning == "off" and model.can_turn_off:
        return Thought(mode="off")
    if reasoning == "off":
        note("this model always thinks, so it was set to think least")
        reasoning = "minimal"
    if model.takes_budget_for(reasoning):
        return model.budget(reasoning, max_tokens, note)
    return Thought(mode="on", effort=model.nearest_effort(reasoning), offered=model.levels)


def can_turn_off(target: Target) -> bool:
    return _Controls(target).can_turn_off


class _Controls:
    """The ways in which one model's thinking can be set."""

    def __init__(self, target: Target) -> None:
        quirks = self._quirks = target.vendor.quirks
        self.facts = target.facts or ModelFacts()
        self._efforts = self.facts.efforts or quirks.efforts
        if quirks.reasoning_style == "adaptive" and self._efforts == ("default",):
            # This style is made of efforts, so a catalogue that lists none is behind.
            self._efforts = quirks.efforts or self._efforts
        # An empty list means that the efforts are unknown, not that there are none.
        self.levels = [name for name in EFFORTS if name in self._efforts or not self._efforts]
        self._style = quirks.reasoning_style
        self._has_floor = target.dialect.budgets_thinking or self._style == "object"
        only_budgets = not self.levels and self.facts.max_reasoning_budget
        if self._style == "native" and (target.dialect.budgets_thinking or only_budgets):
            self._style = "budget"

    @property
    def can_turn_off(self) -> bool:
        lacks_none = self._style == "native" and self._efforts and "none" not in self._efforts
        off = self._quirks.reasoning_off
        always_thinks = off == "impossible" or (off == "if_listed" and self.facts.always_reasons)
        return not (always_thinks or lacks_none)

    def ignores(self, reasoning: Reasoning) -> bool:
        if self.facts.supports_reasoning is False or self._style == "fixed":
            return True
        turns_off = reasoning == "off" and "none" in self._efforts
        return self._style == "native" and not self.levels and not turns_off

    def takes_budget_for(self, reasoning: str | int) -> bool:
        takes_either = self._style == "object"
        return self._style in ("budget", "flag") or (takes_either and isinstance(reasoning, int))

    def nearest_effort(self, reasoning: str | int) -> str | None:
        """Of two efforts that are as near, the higher."""
        effort = reasoning if isinstance(reasoning, str) else _covering(reasoning)
        return min(
            reversed(self.levels),
            key=lambda name: abs(EFFORTS.index(name) - EFFORTS.index(effort)),
            default=effort if self._style == "object" else None,
        )

    def budget(self, reasoning: str | int, max_tokens: int, note: Callable[[str], None]) -> Thought:
        if self._has_floor and max_tokens <= _SMALLEST_BUDGET:
            note(f"turned off, as thinking needs max_tokens above {_SMALLEST_BUDGET}")
            return Thought(mode="off")
        wanted = reasoning if isinstance(reasoning, int) else _BUDGETS[reasoning]
        floor = max(
            _SMALLEST_BUDGET if self._has_floor else 1, self.facts.min_reasoning_budget or 1
        )
        # Thinking spends max_tokens too, so an oversized budget gives way to the answer.
        budget = wanted if wanted < max_tokens else max_tokens * 3 // 4
        budget = max(min(budget, self.facts.max_reasoning_budget or budget), floor)
        if budget != wanted:
            note(f"the budget became {budget}, to fit the model and max_tokens")
        return Thought(mode="on", budget=budget)


def _covering(budget: int) -> str:
    return next((name for name in EFFORTS if budget <= _BUDGETS[name]), EFFORTS[-1])
