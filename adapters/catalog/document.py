"""Reads models.dev's `api.json`. A model is parsed when asked for, so a bad one spoils no other."""

from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache
from typing import Any

import msgspec

from warmwire.domain.cost import Prices
from warmwire.domain.models import ModelFacts

# All that is read of a model's entry.
MODEL_FIELDS = ("limit", "modalities", "reasoning", "reasoning_options", "temperature", "cost")


class _Provider(msgspec.Struct):
    models: msgspec.Raw


class CatalogDocument:
    """One copy of the catalogue. `models_of` gives the JSON of a provider's models."""

    def __init__(self, models_of: Callable[[str], bytes | msgspec.Raw | None]) -> None:
        self._models_of = models_of
        self._models = lru_cache(256)(self._parse)

    def names(self, provider: str) -> list[str]:
        return list(self._models(provider))

    def facts(self, provider: str, model: str) -> ModelFacts | None:
        models = self._models(provider)
        try:
            # Vertex's models are listed with a version, which a request may leave out.
            entry = models[model if model in models else f"{model}@default"]
            return msgspec.convert(_fields(msgspec.json.decode(entry)), ModelFacts)
        except (LookupError, ValueError, TypeError, AttributeError, ArithmeticError):
            return None

    def _parse(self, provider: str) -> dict[str, msgspec.Raw]:
        try:
            return msgspec.json.decode(
                self._models_of(provider) or b"{}", type=dict[str, msgspec.Raw]
            )
        except ValueError:
            return {}


def parse_catalog(data: bytes) -> CatalogDocument:
    """Raises `ValueError` if `data` is not a catalogue."""
    providers = msgspec.json.decode(data, type=dict[str, _Provider])
    if not providers:
        raise ValueError("it lists no provider")
    return CatalogDocument({name: provider.models for name, provider in providers.items()}.get)


def _fields(entry: dict[str, Any]) -> dict[str, Any]:
    limit = entry.get("limit") or {}
    inputs = (entry.get("modalities") or {}).get("input")
    options = {option["type"]: option for option in entry.get("reasoning_options") or ()}
    budget = options.get("budget_tokens", {})
    cost = entry.get("cost") or {}
    efforts = [effort for effort in options.get("effort", {}).get("values", ()) if effort]
    is_described = "reasoning_options" in entry
    can_stop = "toggle" in options or "none" in efforts or budget.get("min") == 0
    if entry.get("reasoning") and is_described and not efforts:
        efforts = ["default"]  # Known to have no efforts, which differs from unknown.
    return {
        # A limit of zero means that it is not known.
        "context_window": limit.get("context") or None,
        "input_limit": limit.get("input") or None,
        "output_limit": limit.get("output") or None,
        "supports_images": "image" in (inputs or ()),
        "supports_pdfs": "pdf" in inputs if inputs else None,
        "supports_reasoning": entry.get("reasoning"),
        "supports_temperature": entry.get("temperature"),
        "always_reasons": not can_stop if entry.get("reasoning") and is_described else None,
        "efforts": efforts,
        "min_reasoning_budget": budget.get("min"),
        "max_reasoning_budget": budget.get("max"),
        "prices": _prices(cost) if cost.keys() >= {"input", "output"} else None,
    }


def _prices(cost: dict[str, Any], above: int = 0) -> Prices:
    names = ("input", "output", "cache_read", "cache_write", "reasoning")
    dollars: dict[str, Any] = {n: Decimal(str(cost[n])) for n in names if cost.get(n) is not None}
    tiers = [
        (tier, tier["tier"]["size"])
        for tier in cost.get("tiers") or ()
        if tier["tier"].get("type", "context") == "context"
    ]
    if not tiers and "context_over_200k" in cost:
        tiers = [(cost["context_over_200k"], 200_000)]
    return Prices(
        **dollars, above=above, tiers=tuple(_prices(dollars | tier, size) for tier, size in tiers)
    )
