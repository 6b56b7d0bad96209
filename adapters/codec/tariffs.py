"""What vendors charge beyond their list prices for tokens.

Each pattern is matched at the start of `catalogue id/model`. What no row covers has no known price.
"""

from decimal import Decimal
from typing import NamedTuple

# What vendors call the service, speed or region that their list prices are for.
STANDARD = frozenset(
    {"", "auto", "default", "standard", "standard_only", "on_demand", "global", "not_available"}
    | {"unspecified", "service_tier_unspecified", "traffic_type_unspecified"}
)


class Rate(NamedTuple):
    """A service tier, speed or region that multiplies the price of every token."""

    names: tuple[str, ...]
    models: str
    multiple: Decimal


class SearchFee(NamedTuple):
    """Dollars for each web search, or with `once`, for a reply that made any."""

    models: str
    dollars: Decimal
    once: bool = False


_DATED = r"(-\d{4}-\d\d-\d\d|-\d{8})?$"

RATES = (
    Rate(("flex",), "openai/", Decimal("0.5")),
    Rate(("flex", "on_demand_flex"), "google(-vertex)?/gemini", Decimal("0.5")),
    Rate(("priority", "fast"), rf"openai/gpt-5\.5{_DATED}", Decimal("2.5")),
    Rate(("priority", "fast"), rf"openai/gpt-5(\.[124]|\.4-mini)?{_DATED}", Decimal(2)),
    Rate(("priority", "fast"), rf"openai/gpt-4\.1(-mini)?{_DATED}", Decimal("1.75")),
    Rate(("fast",), f"anthropic/claude-opus-4-[67]{_DATED}", Decimal(6)),
    Rate(("fast",), f"anthropic/claude-opus-4-8{_DATED}", Decimal(2)),
    Rate(("us",), "anthropic/", Decimal("1.1")),
)

SEARCH_FEES = (
    SearchFee("anthropic/|google-vertex[^/]*/claude", Decimal("0.01")),
    SearchFee("openai/", Decimal("0.01")),
    SearchFee(r"google(-vertex)?/gemini-[12]\.", Decimal("0.035"), once=True),
    SearchFee("google(-vertex)?/gemini-[3-9]", Decimal("0.014")),
)
