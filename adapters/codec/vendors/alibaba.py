"""Alibaba's DashScope, which serves Qwen."""

from decimal import Decimal

from warmwire.adapters.codec.vendors.families import MINUTE, prices
from warmwire.adapters.codec.vendors.quirks import Quirks
from warmwire.adapters.codec.vendors.record import Tariff, Vendor
from warmwire.adapters.codec.vendors.route import UrlVariable
from warmwire.domain.cache.rules import CacheRules
from warmwire.domain.models import ModelFacts

VENDOR = Vendor(
    id="alibaba",
    name="Alibaba DashScope",
    dialect="openai-chat",
    base_url="https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
    url_variables=(
        UrlVariable("DASHSCOPE_COMPATIBLE_BASE_URL"),
        UrlVariable("DASHSCOPE_HTTP_BASE_URL", drops="/api/v1", adds="/compatible-mode/v1"),
    ),
    key_variables=("DASHSCOPE_API_KEY",),
    default_model="qwen3.7-plus",
    default_facts=ModelFacts(
        context_window=1_000_000,
        output_limit=65_536,
        supports_images=True,
        supports_pdfs=False,
        supports_reasoning=True,
        supports_temperature=True,
        efforts=("default",),
        prices=prices(
            "0.5", "3", "0.05", "0.625", tiers=(prices("2", "6", "0.2", "2.5", above=256_000),)
        ),
    ),
    cache=CacheRules(
        markers="cache_control",
        promises_hits=True,
        lifetime=5 * MINUTE,
        read_multiplier=0.1,
        write_multiplier=1.25,
        minimum_tokens=1024,
    ),
    # Here `insufficient_quota` can mean tokens per minute, so it earns the bounded retries.
    quirks=Quirks(
        reasoning_style="flag",
        reasoning_off="if_listed",
        thinks_by_default=True,
        forced_tools="without_thinking",
        output="tool",
        error_codes={"insufficient_quota": "rate_limit"},
    ),
    tariff=Tariff(unmarked_reads=Decimal("0.2")),
)
