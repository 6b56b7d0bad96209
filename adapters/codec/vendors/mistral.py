"""Mistral's own API."""

from warmwire.adapters.codec.vendors.families import prices
from warmwire.adapters.codec.vendors.quirks import Quirks
from warmwire.adapters.codec.vendors.record import Vendor
from warmwire.domain.cache.rules import CacheRules
from warmwire.domain.models import ModelFacts

VENDOR = Vendor(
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
        seed_field="random_seed",
        prefill=False,
        after_results="nothing",
        output_beside_tools="never",
        session_field="prompt_cache_key",
    ),
    otel_name="mistral_ai",
)
