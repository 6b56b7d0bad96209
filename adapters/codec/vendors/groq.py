"""Groq, a host of open models."""

from warmwire.adapters.codec.vendors.families import prices
from warmwire.adapters.codec.vendors.quirks import Quirks
from warmwire.adapters.codec.vendors.record import Rate, Tariff, Vendor
from warmwire.adapters.codec.vendors.route import UrlVariable
from warmwire.domain.models import ModelFacts

VENDOR = Vendor(
    id="groq",
    name="Groq",
    dialect="openai-chat",
    base_url="https://api.groq.com/openai/v1",
    url_variables=(UrlVariable("GROQ_BASE_URL", adds="/openai/v1"),),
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
    quirks=Quirks(
        default_max_tokens=4096,
        output_beside_tools="never",
        tiers={"flex": "flex", "priority": "performance", "standard": "on_demand"},
    ),
    tariff=Tariff(rates=(Rate("service_tier=flex", "", "1"),)),
)
