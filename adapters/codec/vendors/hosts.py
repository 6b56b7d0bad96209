"""Gateways, clouds and local servers: vendors that serve other people's models."""

from warmwire.adapters.codec.vendors.families import (
    CLAUDE_CACHE,
    CLAUDE_LIMITS,
    CLAUDE_THINKING,
    GPT,
    GPT_5_6_ON,
    MINUTE,
    SONNET_5,
    prices,
)
from warmwire.adapters.codec.vendors.quirks import Quirks
from warmwire.adapters.codec.vendors.record import Vendor
from warmwire.adapters.codec.vendors.route import Route
from warmwire.domain.cache.rules import CacheRules
from warmwire.domain.models import ModelFacts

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
        state_per_model=True,
        asks_for_usage=False,
        session_field="session_id",
        reports_cost=True,
    ),
    generations=(
        *CLAUDE_CACHE,
        *CLAUDE_LIMITS,
        ("claude|gemini|qwen", {"cache": {"markers": "cache_control"}}),
        ("gemini", {"cache": {"max_markers": 1, "minimum_tokens": 4096, "slack": 4096}}),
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
    quirks=Quirks(reasoning_style="fixed", state_per_model=True, result_media=False),
    generations=(
        *CLAUDE_CACHE,
        *CLAUDE_LIMITS,
        *CLAUDE_THINKING,
        (
            r"claude|amazon\.nova",
            {"cache": {"markers": "cache_point"}, "quirks": {"result_media": True}},
        ),
        (r"amazon\.nova", {"cache": {"lifetime": 5 * MINUTE, "minimum_tokens": 1024}}),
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
    route=Route(endpoint_end=r"/openai(?![^/?])(?<!//openai)|\?"),
    from_environment={"endpoint": ("AZURE_OPENAI_ENDPOINT",)},
    cache=CacheRules(minimum_tokens=1024, step=128, depends_on=("reasoning", "output_schema")),
    quirks=Quirks(
        temperature="without_thinking",
        max_tokens_field="max_completion_tokens",
        session_field="prompt_cache_key",
    ),
    generations=GPT,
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
        prices=prices("0.15", "0.6", "0.075"),
    ),
)

# Local servers have no fallback, so that a prompt meant for them stays on the machine.
OLLAMA = Vendor(
    id="ollama",
    name="Ollama",
    dialect="openai-chat",
    base_url="http://127.0.0.1:11434/v1",
    catalog_id="",
    fallback=(),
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
        generations=(*CLAUDE_LIMITS, *CLAUDE_THINKING) if reaches_claude else (),
    )
