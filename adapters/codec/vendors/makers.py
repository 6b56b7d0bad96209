"""Vendors that serve their own models in a dialect of their own."""

from warmwire.adapters.codec.vendors import followers
from warmwire.adapters.codec.vendors.families import (
    CLAUDE_CACHE,
    CLAUDE_LIMITS,
    CLAUDE_NOTICES,
    CLAUDE_THINKING,
    GPT,
    GPT_5_6_ON,
    GPT_BREAKPOINTS,
    HOUR,
    MINUTE,
    SONNET_5,
    prices,
)
from warmwire.adapters.codec.vendors.quirks import Quirks
from warmwire.adapters.codec.vendors.record import Vendor
from warmwire.domain.cache.rules import CacheRules
from warmwire.domain.models import ModelFacts

ANTHROPIC = Vendor(
    id="anthropic",
    name="Anthropic",
    dialect="anthropic-messages",
    base_url="https://api.anthropic.com/v1",
    key_variables=("ANTHROPIC_API_KEY",),
    default_model="claude-sonnet-5",
    default_facts=SONNET_5,
    cache=CacheRules(markers="cache_control", marks_tools=True, lifetime=5 * MINUTE, prewarm=True),
    quirks=Quirks(web_search="always", counts_tokens=True),
    generations=(*CLAUDE_CACHE, *CLAUDE_LIMITS, *CLAUDE_THINKING, *CLAUDE_NOTICES),
)

OPENAI = Vendor(
    id="openai",
    name="OpenAI",
    dialect="openai-responses",
    base_url="https://api.openai.com/v1",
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
    cache=CacheRules(
        lifetime=24 * HOUR,
        lifetime_is_ceiling=True,
        minimum_tokens=1024,
        step=128,
        depends_on=("reasoning", "output_schema"),
    ),
    quirks=Quirks(
        temperature="without_thinking",
        max_tokens_field="max_completion_tokens",
        session_field="prompt_cache_key",
        max_temperature=2.0,
        system_messages=True,
        tool_schemas="spelt_out",
        tool_changes="appended",
        web_search="always",
        counts_tokens=True,
    ),
    generations=(
        *GPT,
        *GPT_BREAKPOINTS,
        (GPT_5_6_ON, {"cache": {"prewarm": True}, "quirks": {"chooses_added_tools": True}}),
    ),
)

GEMINI = Vendor(
    id="gemini",
    name="Google Gemini",
    dialect="gemini",
    base_url="https://generativelanguage.googleapis.com/v1beta",
    key_variables=("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    catalog_id="google",
    default_model="gemini-3.5-flash",
    default_facts=ModelFacts(
        context_window=1_048_576,
        output_limit=65_536,
        supports_images=True,
        supports_pdfs=True,
        supports_reasoning=True,
        supports_temperature=True,
        efforts=("minimal", "low", "medium", "high"),
        prices=prices("1.5", "9", "0.15"),
    ),
    cache=CacheRules(minimum_tokens=4096, slack=4096),
    quirks=Quirks(
        reasoning_off="impossible",
        efforts=("minimal", "low", "medium", "high"),
        max_temperature=2.0,
        output_beside_tools="unforced",
        web_search="always",
        shows_searches=True,
        counts_tokens=True,
    ),
    generations=(
        (r"pro|gemini-(?:3\.[7-9]|[4-9])", {"quirks": {"efforts": ("low", "medium", "high")}}),
        (
            r"gemini-[4-9](?!-argon|-carbon)",
            {"quirks": {"efforts": ("low", "medium", "high", "xhigh")}},
        ),
        (
            r"gemini-[12]\.",
            {
                "cache": {"minimum_tokens": 2048},
                "quirks": {
                    "reasoning_style": "budget",
                    "reasoning_off": "disabled",
                    "result_media": False,
                    "output_beside_tools": "never",
                    "web_search": "alone",
                    "shows_searches": False,
                },
            },
        ),
        # Requests for 2.5 Flash are now served by a later model, which always thinks.
        (r"gemini-2\.5-(?:pro|flash$)", {"quirks": {"reasoning_off": "impossible"}}),
    ),
)

VENDORS = (ANTHROPIC, OPENAI, GEMINI, *followers.VENDORS)
