"""OpenRouter, a gateway to many makers' models."""

from warmwire.adapters.codec.vendors.families import (
    CLAUDE_ALWAYS_THINKS,
    CLAUDE_BINDS_THINKING,
    CLAUDE_CACHE,
    CLAUDE_LIMITS,
    GLM_5_3_ON,
    GPT_5_6_ON,
    GPT_ALWAYS_THINKS,
    MINUTE,
    OPENAI_TIERS,
    SONNET_5,
    STRINGIFIERS,
)
from warmwire.adapters.codec.vendors.quirks import Quirks
from warmwire.adapters.codec.vendors.record import Vendor

# For when the catalogue does not say.
_ALWAYS_THINK = (
    CLAUDE_ALWAYS_THINKS,
    GPT_ALWAYS_THINKS,
    GLM_5_3_ON,
    r"gemini-(?:2\.5-pro|[3-9])",
    "gpt-oss",
    r"minimax-m(?:2|3\.[1-9]|[4-9])",
)

VENDOR = Vendor(
    id="openrouter",
    name="OpenRouter",
    dialect="openai-chat",
    base_url="https://openrouter.ai/api/v1",
    key_variables=("OPENROUTER_API_KEY",),
    default_model="anthropic/claude-sonnet-5",
    default_facts=SONNET_5,
    quirks=Quirks(
        reasoning_style="object",
        reasoning_off="if_listed",
        state_per_model=True,
        asks_for_usage=False,
        session_field="session_id",
        reports_cost=True,
        tiers=OPENAI_TIERS,
    ),
    generations=(
        *CLAUDE_CACHE,
        *CLAUDE_LIMITS,
        *STRINGIFIERS,
        (CLAUDE_BINDS_THINKING, {"quirks": {"binds_thinking": True}}),
        # The catalogue lists no switch for some Claude models that have one.
        ("claude", {"quirks": {"reasoning_off": "disabled"}}),
        ("|".join(_ALWAYS_THINK), {"quirks": {"reasoning_off": "impossible"}}),
        (
            f"gpt-oss|{CLAUDE_ALWAYS_THINKS}|{GPT_ALWAYS_THINKS}",
            {"quirks": {"efforts": SONNET_5.efforts}},
        ),
        ("^openai/(?!gpt-oss)", {"quirks": {"tool_schemas": "spelt_out"}}),
        ("gemini", {"quirks": {"reads_include_writes": True}}),
        ("claude|gemini|qwen", {"cache": {"markers": "cache_control"}}),
        ("gemini", {"cache": {"max_markers": 1, "minimum_tokens": 1024, "slack": 4096}}),
        ("^openai/", {"cache": {"minimum_tokens": 1024, "step": 128, "depends_on_tier": True}}),
        (GPT_5_6_ON, {"cache": {"markers": "cache_control", "lifetime": 30 * MINUTE, "step": 1}}),
    ),
)
