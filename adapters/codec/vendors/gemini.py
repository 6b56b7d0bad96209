"""Google's Gemini API."""

from warmwire.adapters.codec.vendors.families import prices
from warmwire.adapters.codec.vendors.quirks import Quirks
from warmwire.adapters.codec.vendors.record import Rate, Tariff, Vendor
from warmwire.adapters.codec.vendors.route import UrlVariable
from warmwire.domain.cache.rules import CacheRules
from warmwire.domain.models import ModelFacts

VENDOR = Vendor(
    id="gemini",
    name="Google Gemini",
    dialect="gemini",
    base_url="https://generativelanguage.googleapis.com/v1beta",
    url_variables=(UrlVariable("GOOGLE_GEMINI_BASE_URL", adds="/v1beta"),),
    key_variables=("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    catalog_id="google",
    default_model="gemini-3.5-flash",
    default_facts=ModelFacts(
        context_window=1_048_576,
        output_limit=65_536,
        supports_images=True,
        supports_pdfs=True,
        supports_reasoning=True,
        supports_temperature=True,
        efforts=("minimal", "low", "medium", "high"),
        prices=prices("1.5", "9", "0.15"),
    ),
    cache=CacheRules(minimum_tokens=4096, slack=4096),
    quirks=Quirks(
        reasoning_off="impossible",
        efforts=("minimal", "low", "medium", "high"),
        max_temperature=2.0,
        output_beside_tools="unforced",
        web_search="always",
        shows_searches=True,
        counts_tokens=True,
        tiers={"flex": "flex", "priority": "priority", "standard": "standard"},
    ),
    generations=(
        (r"pro|gemini-(?:3\.[7-9]|[4-9])", {"quirks": {"efforts": ("low", "medium", "high")}}),
        (
            r"gemini-[4-9](?!-argon|-carbon)",
            {"quirks": {"efforts": ("low", "medium", "high", "xhigh")}},
        ),
        (
            r"gemini-[12]\.",
            {
                "cache": {"minimum_tokens": 2048},
                "quirks": {
                    "reasoning_style": "budget",
                    "reasoning_off": "disabled",
                    "result_media": False,
                    "output_beside_tools": "never",
                    "web_search": "alone",
                    "shows_searches": False,
                },
            },
        ),
        # Requests for 2.5 Flash are now served by a later model, which always thinks.
        (r"gemini-2\.5-(?:pro|flash$)", {"quirks": {"reasoning_off": "impossible"}}),
    ),
    own_models="gemini",
    otel_name="gcp.gemini",
    tariff=Tariff(
        listed_as="google",
        rates=(
            Rate("service_tier=flex", "gemini", "0.5"),
            Rate("service_tier=priority", "gemini", "1.8"),
        ),
        one_fee_a_reply=r"gemini-[12]\.",
    ),
)
