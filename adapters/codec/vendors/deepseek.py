"""DeepSeek's own API."""

from warmwire.adapters.codec.vendors.families import prices
from warmwire.adapters.codec.vendors.quirks import Quirks
from warmwire.adapters.codec.vendors.record import Vendor
from warmwire.domain.cache.rules import CacheRules
from warmwire.domain.models import ModelFacts

VENDOR = Vendor(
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
    own_models=r"^deepseek-(?:chat|reasoner|v\d+-[a-z]+)$",
)
