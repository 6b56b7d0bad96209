"""Any host that has no file here."""

from warmwire.adapters.codec.vendors.families import CLAUDE_LIMITS, CLAUDE_THINKING, STRINGIFIERS
from warmwire.adapters.codec.vendors.record import Vendor
from warmwire.domain.cache.rules import CacheRules

# In a maker's own format a gateway hands the body on as it is, so the model's own rules hold.
_MAKERS_RULES = {
    "anthropic-messages": CLAUDE_LIMITS + CLAUDE_THINKING,
    "bedrock-converse": CLAUDE_LIMITS + CLAUDE_THINKING,
    "gemini": ((r"gemini-[12]\.", {"quirks": {"reasoning_style": "budget"}}),),
}


def compatible_host(vendor_id: str, dialect: str, base_url: str) -> Vendor:
    """The record for a host of which only the dialect and the URL are known."""
    # Markers are part of the Messages format itself, so its hosts take them.
    marked = CacheRules(markers="cache_control", marks_tools=True)
    return Vendor(
        id=vendor_id,
        dialect=dialect,
        base_url=base_url,
        cache=marked if dialect == "anthropic-messages" else CacheRules(),
        generations=(*STRINGIFIERS, *_MAKERS_RULES.get(dialect, ())),
    )
