"""What a package needs in order to add a vendor or a dialect."""

from warmwire.adapters.codec.dialects.dialect import Dialect, Draft, Plan, Thought
from warmwire.adapters.codec.dialects.reply import Block, Reply
from warmwire.adapters.codec.vendors.quirks import Quirks
from warmwire.adapters.codec.vendors.record import Vendor
from warmwire.adapters.codec.vendors.route import Route
from warmwire.domain.cache.rules import CacheRules
from warmwire.domain.history.entries import Entry, HistoryRules

__all__ = [
    "Block",
    "CacheRules",
    "Dialect",
    "Draft",
    "Entry",
    "HistoryRules",
    "Plan",
    "Quirks",
    "Reply",
    "Route",
    "Thought",
    "Vendor",
]
