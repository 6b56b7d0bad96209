"""Gateways, clouds and local servers: vendors that serve other people's models."""

from warmwire.adapters.codec.vendors.families import (
    CLAUDE_ALWAYS_THINKS,
    CLAUDE_CACHE,
    CLAUDE_LIMITS,
    CLAUDE_THINKING,
    GLM_5_3_ON,
    GPT,
    GPT_5_6_ON,
    GPT_ALWAYS_THINKS,
    GPT_BREAKPOINTS,
    MINUTE,
    SONNET_5,
    STRINGIFIERS,
    prices,
)
from warmwire.adapters.codec.vendors.quirks import Quirks
from warmwire.adapters.codec.vendors.record import Vendor
from warmwire.adapters.codec.vendors.route import Route
from warmwire.domain.cache.rules import CacheRules
from warmwire.domain.models import ModelFacts

# For when the catalogue does not say.
_ALWAYS_THINK = (
    CLAUDE_ALWAYS_THINKS,
    GPT_ALWAYS_THINKS,
    GLM_5_3_ON,
    r"gemini-(?:2\.5-pro|[3-9])",
    "gpt-oss",
    r"minimax-m(?:2|3\.[1-9]|[4-9])",
)

OPENROUTER = Vendor(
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
    ),
    generations=(
        *CLAUDE_CACHE,
        *CLAUDE_LIMITS,
        *STRINGIFIERS,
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
        ("^openai/", {"cache": {"minimum_tokens": 1024, "step": 128}}),
        (GPT_5_6_ON, {"cache": {"markers": "cache_control", "lifetime": 30 * MINUTE, "step": 1}}),
    ),
)

BEDROCK = Vendor(
    id="bedrock",
    name="Amazon Bedrock",
    dialect="bedrock-converse",
    base_url="https://bedrock-runtime.{region}.amazonaws.com",
    key_variables=("AWS_BEARER_TOKEN_BEDROCK",),
    auth="aws",
    aws_service="bedrock",
    region="us-east-1",
    from_environment={"region": ("AWS_REGION", "AWS_DEFAULT_REGION")},
    catalog_id="amazon-bedrock",
    default_model="global.anthropic.claude-sonnet-5",
    default_facts=SONNET_5,
    quirks=Quirks(
        reasoning_style="fixed",
        state_per_model=True,
        result_media=False,
        max_temperature=1.0,
        profile_prefix=r"^(?:arn:.*/)?(?:[a-z]{2}(?:-gov)?|apac|global)\.",
    ),
    generations=(
        *CLAUDE_CACHE,
        *CLAUDE_LIMITS,
        *CLAUDE_THINKING,
        (
            r"claude|amazon\.nova",
            {"cache": {"markers": "cache_point"}, "quirks": {"result_media": True}},
        ),
        (
            r"amazon\.nova",
            {"cache": {"lifetime": 5 * MINUTE, "minimum_tokens": 1024, "marks_only_text": True}},
        ),
        (r"amazon\.nova-(?:micro|lite|pro)", {"quirks": {"default_max_tokens": 10_000}}),
        ("claude", {"quirks": {"after_results": "no_documents", "counts_tokens": True}}),
        ("claude-(?:fable|mythos)", {"quirks": {"output": "tool"}}),
        (r"meta\.|mistral\.|writer\.", {"quirks": {"after_results": "nothing"}}),
        (r"meta\.|deepseek\.|writer\.", {"quirks": {"forced_tools": "never"}}),
        (r"writer\.", {"quirks": {"result_status": False}}),
        (
            r"claude-3|claude-[a-z]+-4-(?:[01]-|\d{8})",
            {"cache": {"long_ttl": None, "long_lifetime": None}},
        ),
        (
            r"claude-3-(?!7|5-haiku)",
            {"cache": {"markers": "none", "promises_hits": False, "lifetime": None}},
        ),
    ),
)

AZURE = Vendor(
    id="azure",
    name="Azure OpenAI",
    dialect="openai-responses",
    base_url="{endpoint}/openai/v1",
    key_variables=("AZURE_OPENAI_API_KEY", "AZURE_API_KEY"),
    key_header="api-key",
    token_variables=("AZURE_OPENAI_AD_TOKEN",),
    route=Route(endpoint_end=r"/openai(?![^/?])(?<!//openai)|\?"),
    from_environment={"endpoint": ("AZURE_OPENAI_ENDPOINT",)},
    cache=CacheRules(minimum_tokens=1024, step=128, depends_on=("reasoning", "output_schema")),
    quirks=Quirks(
        temperature="without_thinking",
        max_tokens_field="max_completion_tokens",
        session_field="prompt_cache_key",
        max_temperature=2.0,
        asks_for_reasoning=True,
        system_messages=True,
        tool_schemas="spelt_out",
    ),
    generations=(*GPT, *GPT_BREAKPOINTS),
)

GROQ = Vendor(
    id="groq",
    name="Groq",
    dialect="openai-chat",
    base_url="https://api.groq.com/openai/v1",
    key_variables=("GROQ_API_KEY",),
    default_model="openai/gpt-oss-120b",
    default_facts=ModelFacts(
        context_window=131_072,
        output_limit=65_536,
        supports_pdfs=False,
        supports_reasoning=True,
        supports_temperature=True,
        efforts=("low", "medium", "high"),
        prices=prices("0.33", "0.71", "0.17"),
    ),
    # The whole limit counts against a minute's tokens, of which the free plan has 8,000.
    quirks=Quirks(default_max_tokens=4096, output_beside_tools="never"),
)

# Local servers have no fallback, so that a prompt meant for them stays on the machine.
OLLAMA = Vendor(
    id="ollama",
    name="Ollama",
    dialect="openai-chat",
    base_url="http://127.0.0.1:11434/v1",
    catalog_id="",
    fallback=(),
    quirks=Quirks(efforts=("none", "low", "medium", "high", "max")),
)

LLAMACPP = Vendor(
    id="llamacpp",
    name="llama.cpp",
    dialect="openai-chat",
    base_url="http://127.0.0.1:8080/v1",
    default_model="default",
    catalog_id="",
    fallback=(),
)

VENDORS = (OPENROUTER, BEDROCK, AZURE, GROQ, OLLAMA, LLAMACPP)


def compatible_host(vendor_id: str, dialect: str, base_url: str) -> Vendor:
    """The record for a host of which only the dialect and the URL are known."""
    # In these formats a gateway hands the body to Claude as it is, so Claude's own rules hold.
    reaches_claude = dialect in ("anthropic-messages", "bedrock-converse")
    # Markers are part of the Messages format itself, so its hosts take them.
    marked = CacheRules(markers="cache_control", marks_tools=True)
    return Vendor(
        id=vendor_id,
        dialect=dialect,
        base_url=base_url,
        cache=marked if dialect == "anthropic-messages" else CacheRules(),
        generations=(*STRINGIFIERS, *(CLAUDE_LIMITS + CLAUDE_THINKING if reaches_claude else ())),
    )
