"""Fits a request's plain options to one model: how it samples, where it stops, and its tier."""

from collections.abc import Callable
from typing import Any

from warmwire.adapters.codec.ask import Ask
from warmwire.adapters.codec.dialects import Thought
from warmwire.domain.models import ModelFacts

_REFUSED = "left out, as this model refuses it here"


def fit_options(
    ask: Ask, thought: Thought, *, thinks: bool, note: Callable[[str, str], None]
) -> dict[str, Any]:
    """The options that the model takes, by their names in a `Plan`. `note` is told of the rest."""
    request, quirks = ask.request, ask.target.vendor.quirks
    options: dict[str, Any] = {
        "temperature": request.temperature,
        "top_p": request.top_p,
        "stop": request.stop or None,
        "seed": request.seed,
        "parallel_tool_calls": request.parallel_tool_calls,
    }
    taken = {"temperature", *ask.target.dialect.options} - set(quirks.lacks)
    if not _takes_sampling(ask, thought, thinks):
        taken -= {"temperature", "top_p"}
    if quirks.samples_one_way and request.temperature is not None:
        taken -= {"top_p"}
    for name, value in options.items():
        if value is not None and name not in taken:
            options[name] = None
            # A model that has no switch for parallel calls may make them.
            if (name, value) != ("parallel_tool_calls", True):
                note(f"settings.{name}", _REFUSED)
    highest = quirks.max_temperature
    if highest is not None and (options["temperature"] or 0) > highest:
        note("settings.temperature", f"became {highest:g}, the most this model takes")
        options["temperature"] = highest
    return options | {"tier": _tier(ask, note)}


def _takes_sampling(ask: Ask, thought: Thought, thinks: bool) -> bool:
    allowed, facts = ask.target.vendor.quirks.temperature, ask.target.facts or ModelFacts()
    if allowed == "when_off":
        # The catalogue has one answer for a model, and for these it is no.
        return thought.mode == "off"
    if allowed == "never" or facts.supports_temperature is False:
        return False
    return allowed == "always" or not thinks


def _tier(ask: Ask, note: Callable[[str, str], None]) -> str | None:
    """The vendor's name for the tier to ask for."""
    wanted, names = ask.request.tier, ask.target.vendor.quirks.tiers
    if ask.tier or not wanted:
        return names.get(ask.tier or "")
    if ask.tier_refused:
        note("settings.tier", f"the standard tier is used, as {wanted} was refused")
    elif wanted != "standard":
        note("settings.tier", f"left out, as this model has no {wanted} tier")
        return None
    # Leaving the tier out can mean a dearer one, which the account has as its default.
    return names.get("standard") or None
