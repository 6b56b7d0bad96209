"""Amazon Bedrock."""

from warmwire.adapters.codec.vendors.families import (
    CLAUDE_CACHE,
    CLAUDE_LIMITS,
    CLAUDE_THINKING,
    MINUTE,
    OPENAI_TIERS,
    SONNET_5,
)
from warmwire.adapters.codec.vendors.quirks import Quirks
from warmwire.adapters.codec.vendors.record import Rate, Tariff, Vendor
from warmwire.adapters.codec.vendors.route import UrlVariable

_AWS_OPT_OUT = "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"

VENDOR = Vendor(
    id="bedrock",
    name="Amazon Bedrock",
    dialect="bedrock-converse",
    base_url="https://bedrock-runtime.{region}.amazonaws.com",
    url_variables=(
        UrlVariable("ANTHROPIC_BEDROCK_BASE_URL", models="claude"),
        UrlVariable("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", unless=_AWS_OPT_OUT),
        UrlVariable("AWS_ENDPOINT_URL", unless=_AWS_OPT_OUT),
    ),
    key_variables=("AWS_BEARER_TOKEN_BEDROCK",),
    auth="aws",
    aws_service="bedrock",
    region="us-east-1",
    from_environment={"region": ("AWS_REGION", "AWS_DEFAULT_REGION")},
    catalog_id="amazon-bedrock",
    default_model="global.anthropic.claude-sonnet-5",
    default_facts=SONNET_5,
    quirks=Quirks(
        reasoning_style="fixed",
        state_per_model=True,
        result_media=False,
        max_temperature=1.0,
        tiers=OPENAI_TIERS,
        profile_prefix=r"^(?:arn:.*/)?(?:[a-z]{2}(?:-gov)?|apac|global)\.",
    ),
    generations=(
        *CLAUDE_CACHE,
        *CLAUDE_LIMITS,
        *CLAUDE_THINKING,
        (
            r"claude|amazon\.nova",
            {"cache": {"markers": "cache_point"}, "quirks": {"result_media": True}},
        ),
        (
            r"amazon\.nova",
            {"cache": {"lifetime": 5 * MINUTE, "minimum_tokens": 1024, "marks_only_text": True}},
        ),
        (r"amazon\.nova-(?:micro|lite|pro)", {"quirks": {"default_max_tokens": 10_000}}),
        (
            "claude",
            {
                "quirks": {
                    "after_results": "no_documents",
                    "counts_tokens": True,
                    "tiers": {"flex": ""},
                }
            },
        ),
        ("claude-(?:fable|mythos)", {"quirks": {"output": "tool"}}),
        (r"meta\.|mistral\.|writer\.", {"quirks": {"after_results": "nothing"}}),
        (r"meta\.|deepseek\.|writer\.", {"quirks": {"forced_tools": "never"}}),
        (r"writer\.", {"quirks": {"result_status": False}}),
        (
            r"claude-3|claude-[a-z]+-4-(?:[01]-|\d{8})",
            {"cache": {"long_ttl": None, "long_lifetime": None}},
        ),
        (
            r"claude-3-(?!7|5-haiku)",
            {"cache": {"markers": "none", "promises_hits": False, "lifetime": None}},
        ),
    ),
    otel_name="aws.bedrock",
    tariff=Tariff(
        listed_as="aws", rates=(Rate("service_tier=flex", r".*amazon\.nova-pro", "0.5"),)
    ),
)
