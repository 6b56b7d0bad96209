"""Maps `reasoning` onto what one generation of model understands."""

from collections.abc import Callable

from warmwire.adapters.dialects.dialect import Thought
from warmwire.adapters.encoding.target import Target
from warmwire.domain.models import ModelFacts
from warmwire.domain.request import EFFORTS, Reasoning

_BUDGETS = dict(zip(EFFORTS, (1024, 2048, 8192, 16384, 20480, 24576), strict=True))
_SMALLEST_BUDGET = 1024


def fit_thought(
    reasoning: Reasoning | None, target: Target, max_tokens: int, note: Callable[[str], None]
) -> Thought:
    if reasoning is None:
        return Thought()
    quirks, facts = target.vendor.quirks, target.facts or ModelFacts()
    style = quirks.reasoning_style
    efforts = facts.efforts or quirks.efforts
    # An empty list means that the efforts are unknown, not that there are none.
    levels = [name for name in EFFORTS if name in efforts or not efforts]
    takes_budget = target.dialect.budgets_thinking or (not levels and facts.max_reasoning_budget)
    if style == "native" and takes_budget:
        style = "budget"
    turns_off = reasoning == "off" and "none" in efforts
    has_no_dial = style == "fixed" or (style == "native" and not levels and not turns_off)
    if facts.supports_reasoning is False or has_no_dial:
        if reasoning != "off" or facts.supports_reasoning:
            note("left out, as this model's reasoning cannot be set")
        return Thought()

    if reasoning == "off":
        lacks_none = style == "native" and efforts and "none" not in efforts
        if quirks.reasoning_off != "impossible" and not lacks_none:
            return Thought(mode="off")
        note("this model always thinks, so it was set to think least")
        reasoning = "minimal"

    if style in ("budget", "flag") or (style == "object" and isinstance(reasoning, int)):
        return _budget(reasoning, target, max_tokens, note)
    effort = reasoning if isinstance(reasoning, str) else _covering(reasoning)
    # Of two efforts that are as near, the higher.
    nearest = min(
        reversed(levels),
        key=lambda name: abs(EFFORTS.index(name) - EFFORTS.index(effort)),
        default=None,
    )
    return Thought(mode="on", effort=nearest or (effort if style == "object" else None))


def _covering(budget: int) -> str:
    return next((name for name in EFFORTS if budget <= _BUDGETS[name]), EFFORTS[-1])


def _budget(
    reasoning: str | int, target: Target, max_tokens: int, note: Callable[[str], None]
) -> Thought:
    facts = target.facts or ModelFacts()
    wanted = reasoning if isinstance(reasoning, int) else _BUDGETS[reasoning]
    floor = facts.min_reasoning_budget or 0
    if target.dialect.budgets_thinking or target.vendor.quirks.reasoning_style == "object":
        if max_tokens <= _SMALLEST_BUDGET:
            note(f"turned off, as thinking needs max_tokens above {_SMALLEST_BUDGET}")
            return Thought(mode="off")
        floor = _SMALLEST_BUDGET
    # Thinking spends max_tokens too, so an oversized budget gives way to the answer.
    budget = wanted if wanted < max_tokens else max_tokens * 3 // 4
    budget = max(min(budget, facts.max_reasoning_budget or budget), floor, 1)
    if budget != wanted:
        note(f"the budget became {budget}, to fit the model and max_tokens")
    return Thought(mode="on", budget=budget)
