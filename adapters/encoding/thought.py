"""Maps `reasoning` onto what one generation of model understands."""

from collections.abc import Callable, Sequence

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
    if style == "native" and target.dialect.budgets_thinking:
        style = "budget"
    if facts.supports_reasoning is False or style == "fixed":
        if reasoning != "off" or facts.supports_reasoning:
            note("left out, as this model's reasoning cannot be set")
        return Thought()

    efforts = facts.efforts or quirks.efforts
    if reasoning == "off":
        lacks_none = style == "native" and efforts and "none" not in efforts
        if quirks.reasoning_off != "impossible" and not lacks_none:
            return Thought(mode="off")
        note("this model always thinks, so it was set to think least")
        reasoning = "minimal"

    if style in ("budget", "flag") or (style == "object" and isinstance(reasoning, int)):
        return _budget(reasoning, target, max_tokens, note)
    if isinstance(reasoning, int):
        effort = next((name for name in EFFORTS if reasoning <= _BUDGETS[name]), EFFORTS[-1])
        return Thought(mode="on", effort=_nearest(effort, efforts))
    return Thought(mode="on", effort=_nearest(reasoning, efforts))


def _budget(
    reasoning: str | int, target: Target, max_tokens: int, note: Callable[[str], None]
) -> Thought:
    facts = target.facts or ModelFacts()
    wanted = reasoning if isinstance(reasoning, int) else _BUDGETS[reasoning]
    budget = max(min(wanted, facts.max_reasoning_budget or wanted), facts.min_reasoning_budget or 0)
    if target.dialect.budgets_thinking or target.vendor.quirks.reasoning_style == "object":
        if max_tokens <= _SMALLEST_BUDGET:
            note(f"turned off, as thinking needs max_tokens above {_SMALLEST_BUDGET}")
            return Thought(mode="off")
        # Thinking spends max_tokens too, so an oversized budget gives way to the answer.
        budget = max(budget if budget < max_tokens else max_tokens * 3 // 4, _SMALLEST_BUDGET)
    if budget != wanted:
        note(f"the budget became {budget}, to fit the model and max_tokens")
    return Thought(mode="on", budget=budget)


def _nearest(effort: str, offered: Sequence[str]) -> str:
    """The closest effort on offer; of two, the higher."""
    levels = [name for name in reversed(EFFORTS) if name in offered] or [effort]
    return min(levels, key=lambda name: abs(EFFORTS.index(name) - EFFORTS.index(effort)))
