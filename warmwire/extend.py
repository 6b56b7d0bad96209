"""What a package needs in order to add a vendor or a dialect."""

from warmwire.adapters.dialects.dialect import Dialect, Draft, Plan, Thought
from warmwire.adapters.dialects.reply import Block, Reply
from warmwire.adapters.vendors.record import Quirks, Vendor
from warmwire.domain.cache.rules import CacheRules
from warmwire.domain.repair import Entry, HistoryRules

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
    "Thought",
    "Vendor",
]
