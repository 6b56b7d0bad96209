"""MiniMax's own API."""

from warmwire.adapters.codec.vendors.families import MINUTE, prices
from warmwire.adapters.codec.vendors.quirks import Quirks
from warmwire.adapters.codec.vendors.record import Vendor
from warmwire.domain.cache.rules import CacheRules
from warmwire.domain.models import ModelFacts

VENDOR = Vendor(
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
