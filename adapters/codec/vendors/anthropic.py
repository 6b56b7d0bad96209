"""Anthropic's own API."""

from decimal import Decimal

from warmwire.adapters.codec.vendors.families import (
    CLAUDE_CACHE,
    CLAUDE_LIMITS,
    CLAUDE_NOTICES,
    CLAUDE_THINKING,
    MINUTE,
    SONNET_5,
)
from warmwire.adapters.codec.vendors.quirks import Quirks
from warmwire.adapters.codec.vendors.record import Rate, Tariff, Vendor
from warmwire.adapters.codec.vendors.route import UrlVariable
from warmwire.domain.cache.rules import CacheRules

VENDOR = Vendor(
    id="anthropic",
    name="Anthropic",
    dialect="anthropic-messages",
    base_url="https://api.anthropic.com/v1",
    url_variables=(UrlVariable("ANTHROPIC_BASE_URL", adds="/v1"),),
    token_variables=("ANTHROPIC_AUTH_TOKEN",),
    key_variables=("ANTHROPIC_API_KEY",),
    default_model="claude-sonnet-5",
    default_facts=SONNET_5,
    cache=CacheRules(markers="cache_control", marks_tools=True, lifetime=5 * MINUTE, prewarm=True),
    quirks=Quirks(
        web_search="always",
        counts_tokens=True,
        explains_misses=True,
        tiers={"priority": "auto", "standard": "standard_only"},
    ),
    generations=(*CLAUDE_CACHE, *CLAUDE_LIMITS, *CLAUDE_THINKING, *CLAUDE_NOTICES),
    own_models="claude",
    unseen_system="x-anthropic-billing-header:",
    tariff=Tariff(
        listed_as="anthropic",
        rates=(
            Rate("speed=fast", r"claude-opus-4-[67](?!\d)", "6"),
            Rate("inference_geo=us", "", "1.1"),
        ),
        search_fee=Decimal("0.01"),
    ),
)
