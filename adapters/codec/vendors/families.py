"""Facts about model families that several vendors serve."""

from decimal import Decimal
from typing import Any

from warmwire.adapters.codec.vendors.quirks import Quirks
from warmwire.domain.cache.rules import CacheRules
from warmwire.domain.cost import Prices
from warmwire.domain.models import ModelFacts

Generations = tuple[tuple[str, dict[str, Any]], ...]

MINUTE, HOUR = 60.0, 3600.0


def prices(*dollars: str | None, above: int = 0, tiers: tuple[Prices, ...] = ()) -> Prices:
    """Input, output, cache read and cache write, per million tokens."""
    names = ("input", "output", "cache_read", "cache_write")
    given: dict[str, Any] = {n: Decimal(d) for n, d in zip(names, dollars, strict=False) if d}
    return Prices(**given, above=above, tiers=tiers)


SONNET_5 = ModelFacts(
    context_window=1_000_000,
    output_limit=128_000,
    supports_images=True,
    supports_pdfs=True,
    supports_reasoning=True,
    supports_temperature=False,
    efforts=("low", "medium", "high", "xhigh", "max"),
    prices=prices("2", "10", "0.2", "2.5"),
)


def _claude_from(major: int, minor: int, family: str = "[a-z]+") -> str:
    """Matches `claude-opus-4-6`, `claude-opus-4.6` and all later ones. A date is no minor."""
    this = f"{major}[-.][{minor}-9](?!\\d)" if minor else f"{major}(?!\\d)"
    return f"claude-(?:{family})-(?:{this}|[{major + 1}-9](?!\\d))"


# How Claude caches, wherever it is hosted. The host's record adds its flavour of marker.
CLAUDE_CACHE: Generations = (
    (
        "claude",
        {
            "cache": {
                "marks_tools": True,
                "promises_hits": True,
                "lifetime": 5 * MINUTE,
                "long_lifetime": HOUR,
                "long_ttl": "1h",
                "long_write_multiplier": 2.0,
                "minimum_tokens": 1024,
                "slack": 0,
                "depends_on": ("tool_choice", "reasoning", "output_schema", "images"),
            }
        },
    ),
    (
        r"claude-3|claude-(?:sonnet|haiku)-4(?![-.][6-9](?!\d))|claude-opus-4(?![-.][5-9](?!\d))",
        {"cache": {"drops_old_thinking": True}},
    ),
    ("claude-3.*haiku|claude-opus-4[-.]7", {"cache": {"minimum_tokens": 2048}}),
    (r"claude-opus-4[-.][56](?!\d)|claude-haiku-4", {"cache": {"minimum_tokens": 4096}}),
    (
        f"{_claude_from(5, 0, 'opus|fable|mythos')}|{_claude_from(5, 5)}",
        {"cache": {"minimum_tokens": 512}},
    ),
)

# What each generation of Claude accepts, wherever it is hosted.
CLAUDE_LIMITS: Generations = (
    (
        "claude",
        {
            "quirks": {
                "temperature": "without_thinking",
                "forced_tools": "without_thinking",
                "tool_schemas": "plain_root",
                "output": "tool",
                "max_temperature": 1.0,
                "samples_one_way": True,
                "max_image_side": 8000,
                "trims_prefill": True,
                "forbids_calls": True,
            }
        },
    ),
    (_claude_from(4, 5), {"quirks": {"output": "closed"}}),
    (_claude_from(4, 6), {"quirks": {"forced_tools": "always", "prefill": False}}),
    (_claude_from(4, 7), {"quirks": {"temperature": "never"}}),
    (
        f"{_claude_from(5, 5, 'opus|sonnet')}|{_claude_from(5, 1, 'fable|mythos')}",
        {"quirks": {"forced_tools": "never"}},
    ),
)

# Clouds charge more for Claude 4.5 and later anywhere but at their global endpoint.
CLAUDE_DEARER_IN_A_REGION = r"claude-[a-z]+-(4[-.][5-9]|[5-9])(?!\d)"

CLAUDE_BINDS_THINKING = (
    f"{_claude_from(5, 5)}|{_claude_from(5, 1, 'fable')}|{_claude_from(5, 2, 'mythos')}"
)
CLAUDE_ALWAYS_THINKS = (
    f"{_claude_from(5, 5, 'opus')}|{_claude_from(5, 6, 'sonnet')}|claude-(?:fable|mythos)"
)

# How each generation of Claude is told to think, in Anthropic's own terms.
CLAUDE_THINKING: Generations = (
    (
        "claude",
        {"quirks": {"reasoning_style": "budget", "reasoning_off": "omit", "signs_thinking": True}},
    ),
    (
        _claude_from(4, 6),
        {"quirks": {"reasoning_style": "adaptive", "efforts": ("low", "medium", "high", "max")}},
    ),
    (_claude_from(4, 7), {"quirks": {"efforts": SONNET_5.efforts}}),
    (_claude_from(5, 0), {"quirks": {"thinks_by_default": True, "reasoning_off": "disabled"}}),
    (_claude_from(5, 5, "sonnet"), {"quirks": {"reasoning_off": "between_tools"}}),
    (CLAUDE_ALWAYS_THINKS, {"quirks": {"reasoning_off": "impossible"}}),
    (
        CLAUDE_BINDS_THINKING,
        {"quirks": {"binds_thinking": True}},
    ),
)

# What Claude can be told in mid-conversation, at hosts that pass on all of the Messages API.
CLAUDE_NOTICES: Generations = (
    (_claude_from(4, 5), {"quirks": {"tool_changes": "deferred"}}),
    # Sonnet 5 is left out: it accepts a system turn, and then ignores it.
    (
        f"{_claude_from(4, 8, 'opus|fable|mythos')}|{_claude_from(5, 5)}",
        {"quirks": {"tool_changes": "inline", "system_messages": True}},
    ),
    (_claude_from(5, 5, "haiku"), {"quirks": {"closes_results": True}}),
)

OPENAI_TIERS = {"flex": "flex", "priority": "priority", "standard": "default"}

GPT_5_6_ON = r"gpt-(?:5\.(?:[6-9]|\d\d)|[6-9](?!\d))"

# The generations that may be newer than the catalogue's snapshot. All of them take images.
RECENT_MODELS = rf"{_claude_from(5, 0)}|{GPT_5_6_ON}|gemini-(?:3\.[6-9]|[4-9])"

GPT_ALWAYS_THINKS = r"gpt-6(?:-astra|\.1-(?:sol|astra)|\.[2-9])"

# What the records of OpenAI and Azure both start from.
GPT_CACHE = CacheRules(
    minimum_tokens=1024, step=128, depends_on=("reasoning", "output_schema"), depends_on_tier=True
)
GPT_QUIRKS = Quirks(
    temperature="without_thinking",
    max_tokens_field="max_completion_tokens",
    session_field="prompt_cache_key",
    max_temperature=2.0,
    tiers=OPENAI_TIERS,
    system_messages=True,
    tool_schemas="spelt_out",
)

# What OpenAI's models take, at OpenAI and on Azure.
GPT: Generations = (
    # A deployment on Azure may have any name.
    (".", {"quirks": {"declines_storage": True}}),
    (r"^(?:gpt-[5-9](?!\d)|o\d)", {"quirks": {"temperature": "never", "lacks": ("stop",)}}),
    (r"^gpt-[34]", {"quirks": {"tiers": {"flex": ""}}}),
    (r"^gpt-[34]", {"quirks": {"reasoning_off": "omit", "state_per_model": True}}),
    (r"^gpt-(?:[34]|.*-chat)", {"quirks": {"asks_for_reasoning": False}}),
    (r"^gpt-5\.[1-5](?!\d)", {"quirks": {"temperature": "when_off"}}),
    (r"^o\d", {"quirks": {"efforts": ("low", "medium", "high")}}),
    (r"^gpt-5(?![.\d])", {"quirks": {"efforts": ("minimal", "low", "medium", "high")}}),
    (r"^gpt-5\.1(?!\d)", {"quirks": {"efforts": ("none", "low", "medium", "high")}}),
    (r"^gpt-5\.[2-5]", {"quirks": {"efforts": ("none", "low", "medium", "high", "xhigh")}}),
    (GPT_5_6_ON, {"quirks": {"efforts": ("none", "low", "medium", "high", "xhigh", "max")}}),
    (GPT_ALWAYS_THINKS, {"quirks": {"efforts": ("low", "medium", "high", "xhigh", "max")}}),
    (GPT_ALWAYS_THINKS, {"quirks": {"reasoning_off": "impossible"}}),
)

# How GPT-5.6 and later cache, at OpenAI and on Azure.
GPT_BREAKPOINTS: Generations = (
    (
        GPT_5_6_ON,
        {
            "cache": {
                "markers": "breakpoint",
                "promises_hits": True,
                "lifetime": 30 * MINUTE,
                "lifetime_is_ceiling": False,
                "long_lifetime": 12 * HOUR,
                "long_ttl": "12h",
                "long_write_multiplier": 2.5,
                "step": 1,
                "slack": 0,
            }
        },
    ),
)

GLM_5_3_ON = r"glm-(?:5\.[3-9]|[6-9](?!\d))"

# Open models that write an argument as a string if its schema is behind a `$ref`, on any host.
STRINGIFIERS: Generations = (
    (
        f"minimax-m|{GLM_5_3_ON}",
        {"quirks": {"tool_schemas": "inlined", "stringifies_args": True}},
    ),
)
