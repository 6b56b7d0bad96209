"""Vendors that serve their own models in the dialect of another."""

from warmwire.adapters.codec.vendors.families import (
    GLM_5_3_ON,
    MINUTE,
    STRINGIFIERS,
    prices,
)
from warmwire.adapters.codec.vendors.quirks import Quirks
from warmwire.adapters.codec.vendors.record import Vendor
from warmwire.domain.cache.rules import CacheRules
from warmwire.domain.models import ModelFacts

DEEPSEEK = Vendor(
    id="deepseek",
    name="DeepSeek",
    dialect="openai-chat",
    base_url="https://api.deepseek.com",
    key_variables=("DEEPSEEK_API_KEY",),
    default_model="deepseek-v4-flash",
    default_facts=ModelFacts(
        context_window=1_000_000,
        output_limit=384_000,
        supports_pdfs=False,
        supports_reasoning=True,
        supports_temperature=True,
        efforts=("high", "max"),
        prices=prices("0.15", "0.6", "0.003"),
    ),
    cache=CacheRules(step=64),
    quirks=Quirks(
        reasoning_style="toggle",
        efforts=("low", "high", "max"),
        thinks_by_default=True,
        needs_reasoning_content=True,
        forced_tools="without_thinking",
        tool_schemas="plain_root",
        output="tool",
        peak_hours=(1, 2, 3, 6, 7, 8, 9),
        peak_multiplier=2.0,
    ),
)

MINIMAX = Vendor(
    id="minimax",
    name="MiniMax",
    dialect="anthropic-messages",
    base_url="https://api.minimax.io/anthropic/v1",
    key_variables=("MINIMAX_API_KEY",),
    default_model="MiniMax-M3",
    default_facts=ModelFacts(
        context_window=1_000_000,
        output_limit=128_000,
        supports_images=True,
        supports_pdfs=False,
        supports_reasoning=True,
        supports_temperature=True,
        efforts=("default",),
        prices=prices("0.3", "1.2", "0.06", tiers=(prices("0.6", "2.4", "0.12", above=512_000),)),
    ),
    cache=CacheRules(markers="cache_control", marks_tools=True, minimum_tokens=512),
    quirks=Quirks(reasoning_style="toggle", tool_schemas="inlined", stringifies_args=True),
    generations=(
        # Only M2's cache follows the markers. Later ones are automatic, of no published lifetime.
        (
            "M2",
            {
                "cache": {
                    "promises_hits": True,
                    "lifetime": 5 * MINUTE,
                    "read_multiplier": 0.1,
                    "write_multiplier": 1.25,
                },
                "quirks": {"reasoning_style": "fixed"},
            },
        ),
        (
            r"M(?:3\.[1-9]|[4-9])",
            {
                "quirks": {
                    "reasoning_style": "adaptive",
                    "reasoning_off": "impossible",
                    "reasoning_summary": False,
                    "efforts": ("low", "medium", "high", "xhigh", "max"),
                }
            },
        ),
    ),
)

ZAI = Vendor(
    id="zai",
    name="Z.ai",
    dialect="anthropic-messages",
    base_url="https://api.z.ai/api/anthropic/v1",
    key_variables=("ZAI_API_KEY", "ZHIPU_API_KEY"),
    default_model="glm-5.2",
    default_facts=ModelFacts(
        context_window=1_000_000,
        output_limit=131_072,
        supports_pdfs=False,
        supports_reasoning=True,
        supports_temperature=True,
        efforts=("high", "max"),
        prices=prices("1.4", "4.4", "0.26", "0"),
    ),
    cache=CacheRules(markers="cache_control", marks_tools=True),
    quirks=Quirks(
        error_codes={
            **{str(code): "quota" for code in (1113, *range(1308, 1312), *range(1313, 1322))},
            "1302": "rate_limit",
            "1305": "overloaded",
            "1261": "context_overflow",
        }
    ),
    generations=(
        *STRINGIFIERS,
        (
            r"glm-[5-9]",
            {
                "quirks": {
                    "reasoning_style": "adaptive",
                    "reasoning_summary": False,
                    "efforts": ("high", "max"),
                }
            },
        ),
        (
            GLM_5_3_ON,
            {"quirks": {"reasoning_off": "impossible", "efforts": ("low", "high", "max")}},
        ),
    ),
)

ALIBABA = Vendor(
    id="alibaba",
    name="Alibaba DashScope",
    dialect="openai-chat",
    base_url="https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
    key_variables=("DASHSCOPE_API_KEY",),
    default_model="qwen3.7-plus",
    default_facts=ModelFacts(
        context_window=1_000_000,
        output_limit=65_536,
        supports_images=True,
        supports_pdfs=False,
        supports_reasoning=True,
        supports_temperature=True,
        efforts=("default",),
        prices=prices(
            "0.5", "3", "0.05", "0.625", tiers=(prices("2", "6", "0.2", "2.5", above=256_000),)
        ),
    ),
    cache=CacheRules(
        markers="cache_control",
        promises_hits=True,
        lifetime=5 * MINUTE,
        read_multiplier=0.1,
        write_multiplier=1.25,
        minimum_tokens=1024,
    ),
    # Here `insufficient_quota` can mean tokens per minute, so it earns the bounded retries.
    quirks=Quirks(
        reasoning_style="flag",
        reasoning_off="if_listed",
        thinks_by_default=True,
        forced_tools="without_thinking",
        output="tool",
        error_codes={"insufficient_quota": "rate_limit"},
    ),
)

MISTRAL = Vendor(
    id="mistral",
    name="Mistral",
    dialect="openai-chat",
    base_url="https://api.mistral.ai/v1",
    key_variables=("MISTRAL_API_KEY",),
    default_model="mistral-medium-latest",
    default_facts=ModelFacts(
        context_window=262_144,
        output_limit=262_144,
        supports_images=True,
        supports_pdfs=False,
        supports_reasoning=True,
        supports_temperature=True,
        efforts=("none", "high"),
        prices=prices("1.5", "7.5"),
    ),
    cache=CacheRules(read_multiplier=0.1),
    quirks=Quirks(
        call_id="[a-zA-Z0-9]{9}",
        asks_for_usage=False,
        prefill=False,
        after_results="nothing",
        output_beside_tools="never",
        session_field="prompt_cache_key",
    ),
)

XAI = Vendor(
    id="xai",
    name="xAI",
    dialect="openai-chat",
    base_url="https://api.x.ai/v1",
    key_variables=("XAI_API_KEY",),
    default_model="grok-4.3",
    default_facts=ModelFacts(
        context_window=1_000_000,
        output_limit=30_000,
        supports_images=True,
        supports_pdfs=True,
        supports_reasoning=True,
        supports_temperature=True,
        efforts=("none", "low", "medium", "high"),
        prices=prices("1.25", "2.5", "0.2", tiers=(prices("2.5", "5", "0.4", above=200_000),)),
    ),
    quirks=Quirks(file_parts=False, session_header="x-grok-conv-id"),
)

VENDORS = (DEEPSEEK, MINIMAX, ZAI, ALIBABA, MISTRAL, XAI)
