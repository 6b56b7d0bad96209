"""Google's Vertex AI, which serves Gemini and Claude, each in its maker's own dialect.

The model's name picks the dialect and the route. Cache rules and quirks are the maker's, followed
by what differs on Vertex.
"""

from decimal import Decimal
from typing import Any

import msgspec

from warmwire.adapters.codec.vendors.anthropic import VENDOR as ANTHROPIC
from warmwire.adapters.codec.vendors.families import CLAUDE_DEARER_IN_A_REGION, Generations
from warmwire.adapters.codec.vendors.gemini import VENDOR as GEMINI
from warmwire.adapters.codec.vendors.record import Rate, Tariff, Vendor
from warmwire.adapters.codec.vendors.route import Route, UrlVariable

_TIER_HEADER = "x-vertex-ai-llm-shared-request-type"
_PUBLISHERS = "projects/{project}/locations/{region}/publishers"
_GEMINI_MODELS = f"/v1beta1/{_PUBLISHERS}/google/models"
_CLAUDE_MODELS = f"/v1/{_PUBLISHERS}/anthropic/models"

_GEMINI_ROUTE = Route(
    path=_GEMINI_MODELS + "/{model}:generateContent",
    stream_path=_GEMINI_MODELS + "/{model}:streamGenerateContent?alt=sse",
    count_path=_GEMINI_MODELS + "/{model}:countTokens",
    irregular_hosts={
        "global-aiplatform.googleapis.com": "aiplatform.googleapis.com",
        "us-aiplatform.googleapis.com": "aiplatform.us.rep.googleapis.com",
        "eu-aiplatform.googleapis.com": "aiplatform.eu.rep.googleapis.com",
    },
)
_CLAUDE_ROUTE = Route(
    path=_CLAUDE_MODELS + "/{model}:rawPredict",
    stream_path=_CLAUDE_MODELS + "/{model}:streamRawPredict",
    count_path=_CLAUDE_MODELS + "/count-tokens:rawPredict",
    without=("model",),
    fields={"anthropic_version": "vertex-2023-10-16"},
)


def _as_at(maker: Vendor, family: str, route: Route) -> Generations:
    """The generations that make the models named `family…` behave as they do at their maker."""
    facts: dict[str, Any] = msgspec.to_builtins(
        {"dialect": maker.dialect, "route": route, "cache": maker.cache, "quirks": maker.quirks}
    )
    return tuple(
        (f"^(?={family}).*?(?:{pattern})", change)
        for pattern, change in (("", facts), *maker.generations)
    )


VENDOR = Vendor(
    id="vertex",
    name="Google Vertex AI",
    dialect=GEMINI.dialect,
    base_url="https://{region}-aiplatform.googleapis.com",
    url_variables=(
        UrlVariable("ANTHROPIC_VERTEX_BASE_URL", drops="/v1", models="claude"),
        UrlVariable("GOOGLE_VERTEX_BASE_URL", models="gemini"),
    ),
    # Here a key is an OAuth access token, and this is gcloud's own variable for one.
    key_variables=("CLOUDSDK_AUTH_ACCESS_TOKEN",),
    key_header="authorization",
    auth="google",
    route=_GEMINI_ROUTE,
    region="global",
    from_environment={"project": ("GOOGLE_CLOUD_PROJECT",), "region": ("GOOGLE_CLOUD_LOCATION",)},
    catalog_id="google-vertex",
    model_prefixes=("gemini", "claude"),
    default_model=GEMINI.default_model,
    default_facts=GEMINI.default_facts,
    generations=(
        *_as_at(GEMINI, "gemini", _GEMINI_ROUTE),
        *_as_at(ANTHROPIC, "claude", _CLAUDE_ROUTE),
        # Neither family can read the other's signed thinking.
        ("", {"quirks": {"state_per_model": True}}),
        # Searches leave no parts in a reply here, and the flag that asks for them is refused.
        ("gemini", {"quirks": {"shows_searches": False}}),
        ("gemini", {"quirks": {"tier_header": _TIER_HEADER, "tiers": {"standard": ""}}}),
        # These are documented for Anthropic's own API only.
        ("claude", {"cache": {"prewarm": False}, "quirks": {"explains_misses": False}}),
        ("claude", {"quirks": {"fetches_images": False}}),
        ("claude", {"quirks": {"tiers": {"priority": "", "standard": ""}}}),
    ),
    host_pattern=r"(?:.+-)?aiplatform\.(?:.+\.)?googleapis\.com",
    tariff=Tariff(
        listed_as="google",
        rates=(
            *(GEMINI.tariff or Tariff()).rates,
            Rate("region=.+", CLAUDE_DEARER_IN_A_REGION, "1.1"),
            Rate("region=.+", r"claude|gemini-[12]\.", "1"),
        ),
        search_fee=Decimal("0.01"),
        search_fee_models="claude",
        one_fee_a_reply=r"gemini-[12]\.",
    ),
)
