"""What is known about a model, and the token budgets that follow from it."""

from dataclasses import dataclass

from warmwire.domain.cost import Prices

OUTPUT_CAP = 32_000


@dataclass(frozen=True, slots=True, kw_only=True)
class ModelFacts:
    """What is known about a model: its limits, abilities and prices. `None` means unknown."""

    context_window: int | None = None
    input_limit: int | None = None
    output_limit: int | None = None
    supports_images: bool = False
    supports_pdfs: bool | None = None
    supports_reasoning: bool | None = None
    supports_temperature: bool | None = None
    always_reasons: bool | None = None
    efforts: tuple[str, ...] = ()
    min_reasoning_budget: int | None = None
    max_reasoning_budget: int | None = None
    prices: Prices | None = None


def max_output_tokens(facts: ModelFacts | None, cap: int | None = None) -> int:
    """The limit for a request that gives none. `cap` is the vendor's own, if it has one."""
    cap = cap or OUTPUT_CAP
    return min((facts and facts.output_limit) or cap, cap)


def input_budget(facts: ModelFacts | None, max_tokens: int | None = None) -> int | None:
    """How many input tokens fit beside the reply. At least half the window is left for them."""
    if facts is None or not facts.context_window:
        return facts.input_limit if facts else None
    reserve = min(max_tokens or max_output_tokens(facts), facts.context_window // 2)
    return min(facts.context_window - reserve, facts.input_limit or facts.context_window)
