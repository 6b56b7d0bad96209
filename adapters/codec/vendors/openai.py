"""OpenAI's own API."""

from dataclasses import replace
from decimal import Decimal

import msgspec

from warmwire.adapters.codec.vendors.families import (
    GPT,
    GPT_5_6_ON,
    GPT_BREAKPOINTS,
    GPT_CACHE,
    GPT_QUIRKS,
    HOUR,
    prices,
)
from warmwire.adapters.codec.vendors.record import Tariff, Vendor
from warmwire.adapters.codec.vendors.route import UrlVariable
from warmwire.domain.models import ModelFacts

VENDOR = Vendor(
    id="openai",
    name="OpenAI",
    dialect="openai-responses",
    base_url="https://api.openai.com/v1",
    url_variables=(UrlVariable("OPENAI_BASE_URL"), UrlVariable("OPENAI_API_BASE")),
    key_variables=("OPENAI_API_KEY",),
    default_model="gpt-5.5",
    default_facts=ModelFacts(
        context_window=1_050_000,
        input_limit=922_000,
        output_limit=128_000,
        supports_images=True,
        supports_pdfs=True,
        supports_reasoning=True,
        supports_temperature=False,
        efforts=("none", "low", "medium", "high", "xhigh"),
        prices=prices("5", "30", "0.5", tiers=(prices("10", "45", "1", above=272_000),)),
    ),
    cache=msgspec.structs.replace(GPT_CACHE, lifetime=24 * HOUR, lifetime_is_ceiling=True),
    quirks=replace(GPT_QUIRKS, tool_changes="appended", web_search="always", counts_tokens=True),
    generations=(
        *GPT,
        *GPT_BREAKPOINTS,
        (
            GPT_5_6_ON,
            {
                "cache": {"prewarm": True},
                "quirks": {"chooses_added_tools": True, "explains_misses": True},
            },
        ),
    ),
    own_models=r"(?:^|/)(?:(?:chat)?gpt-(?!oss)|o\d|codex)",
    tariff=Tariff(listed_as="openai", search_fee=Decimal("0.01")),
)
