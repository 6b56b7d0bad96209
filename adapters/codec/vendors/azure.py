"""OpenAI's models on Azure."""

from warmwire.adapters.codec.vendors.families import GPT, GPT_BREAKPOINTS, OPENAI_TIERS
from warmwire.adapters.codec.vendors.quirks import Quirks
from warmwire.adapters.codec.vendors.record import Rate, Tariff, Vendor
from warmwire.adapters.codec.vendors.route import Route
from warmwire.domain.cache.rules import CacheRules

VENDOR = Vendor(
    id="azure",
    name="Azure OpenAI",
    dialect="openai-responses",
    base_url="{endpoint}/openai/v1",
    key_variables=("AZURE_OPENAI_API_KEY", "AZURE_API_KEY"),
    key_header="api-key",
    token_variables=("AZURE_OPENAI_AD_TOKEN",),
    route=Route(endpoint_end=r"/openai(?![^/?])(?<!//openai)|\?"),
    from_environment={"endpoint": ("AZURE_OPENAI_ENDPOINT",)},
    cache=CacheRules(
        minimum_tokens=1024,
        step=128,
        depends_on=("reasoning", "output_schema"),
        depends_on_tier=True,
    ),
    quirks=Quirks(
        temperature="without_thinking",
        max_tokens_field="max_completion_tokens",
        session_field="prompt_cache_key",
        max_temperature=2.0,
        tiers=OPENAI_TIERS,
        asks_for_reasoning=True,
        system_messages=True,
        tool_schemas="spelt_out",
    ),
    generations=(*GPT, *GPT_BREAKPOINTS),
    host_pattern=r".+\.(?:openai|cognitiveservices)\.azure\.com",
    otel_name="azure.ai.openai",
    tariff=Tariff(rates=(Rate("service_tier=flex", "gpt", "0.5"),)),
)
