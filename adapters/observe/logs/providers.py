"""Providers' ways with the names of models and with counts, as they show in agents' logs."""

import re
from collections.abc import Iterator

from warmwire.domain.usage import Usage

# These sell a subscription, so their own price is zero or none. The model's maker has a list price.
_PLANS = re.compile(r"-plan|-for-coding|kimi-coding|codex|gemini-cli|antigravity")
_CLAUDE = re.compile(r"(claude-[\w.@-]+?)(?:@default|-thinking|-v\d(?::\d)?)?$")
_KIMI = re.compile(r"^k(\d)p(\d)$")
# Many hosts serve these models, so only a log that names no host is taken to mean their maker.
_MAKERS = {"glm-": "zai", "kimi-": "moonshotai", "minimax-": "minimax", "deepseek-": "deepseek"}
# The few tokens after a prompt's last marker are counted once.
_UNMARKED_TOKENS = 16


def listed_as(provider: str | None, model: str) -> tuple[str, str]:
    """A `CountedCall`'s vendor and model. Each host spells Claude's names in its own way."""
    if provider != "openrouter" and (claude := _CLAUDE.search(model)):
        return "anthropic", re.sub("[.@]", "-", claude[1])
    if not provider or _PLANS.search(provider):
        return "", _KIMI.sub(r"kimi-k\1.\2", model)
    return provider, model


def at_its_maker(vendor: str, model: str) -> Iterator[tuple[str, str]]:
    """The vendors and names under which a model may have a price, if not under those in its log."""
    bare = model.rpartition("/")[2]
    if _CLAUDE.search(bare):
        yield listed_as(None, bare)
    for name, maker in _MAKERS.items():
        if not vendor and bare.lower().startswith(name):
            yield from ((maker, bare), (maker, bare.lower()))


def counted_twice(usage: Usage, next_read: int) -> bool:
    """Whether the next call's read shows that `usage` holds its unreported writes twice over.

    Copilot's counts for Claude often do. The prompt was then smaller, and all of it was read again.
    """
    read = usage.cache_read_input_tokens or 0
    once = (usage.input_tokens or 0) - read - 2 * (next_read - read)
    return usage.cache_write_input_tokens is None and 0 < once <= _UNMARKED_TOKENS and next_read > 0


def written(provider: str | None, tokens: int | None) -> int | None:
    """An agent logs 0 for writes that its provider does not report, as Copilot does not."""
    return tokens if tokens or provider == "anthropic" else None
