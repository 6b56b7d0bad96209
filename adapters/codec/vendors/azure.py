"""OpenAI's models on Azure."""

from dataclasses import replace

from warmwire.adapters.codec.vendors.families import GPT, GPT_BREAKPOINTS, GPT_CACHE, GPT_QUIRKS
from warmwire.adapters.codec.vendors.record import Rate, Tariff, Vendor
from warmwire.adapters.codec.vendors.route import Route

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
    cache=GPT_CACHE,
    quirks=replace(GPT_QUIRKS, asks_for_reasoning=True),
    generations=(*GPT, *GPT_BREAKPOINTS),
    host_pattern=r".+\.(?:openai|cognitiveservices)\.azure\.com",
    otel_name="azure.ai.openai",
    tariff=Tariff(rates=(Rate("service_tier=flex", "gpt", "0.5"),)),
)
