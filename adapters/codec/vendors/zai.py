"""Z.ai, the maker of GLM."""

from warmwire.adapters.codec.vendors.families import GLM_5_3_ON, STRINGIFIERS, prices
from warmwire.adapters.codec.vendors.quirks import Quirks
from warmwire.adapters.codec.vendors.record import Vendor
from warmwire.adapters.codec.vendors.route import UrlVariable
from warmwire.domain.cache.rules import CacheRules
from warmwire.domain.models import ModelFacts

VENDOR = Vendor(
    id="zai",
    name="Z.ai",
    dialect="anthropic-messages",
    base_url="https://api.z.ai/api/anthropic/v1",
    url_variables=(UrlVariable("ZAI_BASE_URL", dialect="openai-chat"),),
    key_variables=("ZAI_API_KEY", "ZHIPU_API_KEY"),
    default_model="glm-5.2",
    default_facts=ModelFacts(
        context_window=1_000_000,
        output_limit=131_072,
        supports_pdfs=False,
        supports_reasoning=True,
        supports_temperature=True,
        efforts=("high", "max"),
        prices=prices("1.4", "4.4", "0.26", "0"),
    ),
    cache=CacheRules(markers="cache_control", marks_tools=True),
    quirks=Quirks(
        error_codes={
            **{str(code): "quota" for code in (1113, *range(1308, 1312), *range(1313, 1322))},
            "1302": "rate_limit",
            "1305": "overloaded",
            "1261": "context_overflow",
        }
    ),
    generations=(
        *STRINGIFIERS,
        (
            r"glm-[5-9]",
            {
                "quirks": {
                    "reasoning_style": "adaptive",
                    "reasoning_summary": False,
                    "efforts": ("high", "max"),
                }
            },
        ),
        (
            GLM_5_3_ON,
            {"quirks": {"reasoning_off": "impossible", "efforts": ("low", "high", "max")}},
        ),
    ),
)
