"""Any host that has no file here."""

from warmwire.adapters.codec.vendors.families import CLAUDE_LIMITS, CLAUDE_THINKING, STRINGIFIERS
from warmwire.adapters.codec.vendors.record import Vendor
from warmwire.domain.cache.rules import CacheRules


def compatible_host(vendor_id: str, dialect: str, base_url: str) -> Vendor:
    """The record for a host of which only the dialect and the URL are known."""
    # In these formats a gateway hands the body to Claude as it is, so Claude's own rules hold.
    reaches_claude = dialect in ("anthropic-messages", "bedrock-converse")
    # Markers are part of the Messages format itself, so its hosts take them.
    marked = CacheRules(markers="cache_control", marks_tools=True)
    return Vendor(
        id=vendor_id,
        dialect=dialect,
        base_url=base_url,
        cache=marked if dialect == "anthropic-messages" else CacheRules(),
        generations=(*STRINGIFIERS, *(CLAUDE_LIMITS + CLAUDE_THINKING if reaches_claude else ())),
    )
