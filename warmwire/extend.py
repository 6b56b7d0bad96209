"""What a package needs in order to add a vendor or a dialect."""

from warmwire.adapters.codec.dialects import Block, Dialect, Draft, Plan, Reply, Thought
from warmwire.adapters.codec.vendors import Quirks, Route, Vendor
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
