"""Offline, a model that is newer than the snapshot still has its facts."""

import pytest
from genai_prices import Usage, calc_price

import warmwire as ww
from warmwire.domain.cost import cost_of

NEWER = [
    *(("anthropic", f"claude-{m}") for m in ("opus-5", "opus-5-5", "haiku-5-5", "sonnet-5-5")),
    *(("anthropic", "claude-fable-5-1"), ("openai", "gpt-5.6"), ("openai", "gpt-6.1-sol")),
    *(("gemini", "gemini-3.8-flash"), ("vertex", "claude-opus-5")),
    ("bedrock", "global.anthropic.claude-opus-5"),
]
LISTED_AS = {"gemini": "google", "vertex": "google", "bedrock": "aws"}


@pytest.mark.parametrize(("vendor", "model"), NEWER)
async def test_a_newer_model_has_a_window_prices_and_images(vendor, model):
    async with ww.connect() as client:
        facts = await client.catalog.model(vendor, model)
    assert facts.supports_images and facts.context_window >= 200_000
    for tokens in (1000, 900_000):
        ours = ww.Usage(input_tokens=tokens, non_cached_input_tokens=tokens, output_tokens=50)
        theirs = Usage(input_tokens=tokens, output_tokens=50)
        listed = calc_price(theirs, model, provider_id=LISTED_AS.get(vendor, vendor))
        assert cost_of(ours, facts.prices) == listed.total_price


@pytest.mark.parametrize(
    ("vendor", "model"),
    [("anthropic", "claude-opus-5-9"), ("openai", "gpt-5.6-other"), ("ollama", "claude-opus-5")],
)
async def test_a_model_that_nobody_lists_stays_unknown(vendor, model):
    async with ww.connect() as client:
        assert await client.catalog.model(vendor, model) is None
