"""Vendors that serve their own models."""

from warmwire.adapters.codec.vendors.families import (
    CLAUDE_CACHE,
    CLAUDE_LIMITS,
    CLAUDE_NOTICES,
    CLAUDE_THINKING,
    GLM_5_3_ON,
    GPT,
    GPT_5_6_ON,
    GPT_BREAKPOINTS,
    HOUR,
    MINUTE,
    SONNET_5,
    STRINGIFIERS,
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
        lifetime=24 * HOUR, minimum_tokens=1024, step=128, depends_on=("reasoning", "output_schema")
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

VENDORS = (ANTHROPIC, OPENAI, GEMINI, DEEPSEEK, MINIMAX, ZAI, ALIBABA, MISTRAL, XAI)
