"""Puts an agent's name for a provider and its model in the terms of the price lists."""

import re

# These sell a subscription, so their own price is zero or none. The model's maker has a list price.
_PLANS = re.compile(r"-plan|-for-coding|kimi-coding|codex|gemini-cli|antigravity")
_CLAUDE = re.compile(r"(claude-[\w.@-]+?)(?:@default|-thinking|-v\d(?::\d)?)?$")
_KIMI = re.compile(r"^k(\d)p(\d)$")


def listed_as(provider: str | None, model: str) -> tuple[str, str]:
    """A `CountedCall`'s vendor and model. Each host spells Claude's names in its own way."""
    if provider != "openrouter" and (claude := _CLAUDE.search(model)):
        return "anthropic", re.sub("[.@]", "-", claude[1])
    if not provider or _PLANS.search(provider):
        return "", _KIMI.sub(r"kimi-k\1.\2", model)
    return provider, model


def written(provider: str | None, tokens: int | None) -> int | None:
    """An agent logs 0 for writes that its provider does not report, as Copilot does not."""
    return tokens if tokens or provider == "anthropic" else None
