"""What a package needs in order to add a vendor or a dialect."""

from warmwire.adapters.dialects.dialect import Dialect, Draft, Plan
from warmwire.adapters.dialects.reply import Reply
from warmwire.adapters.vendors.record import Quirks, Vendor
from warmwire.domain.cache.rules import CacheRules
from warmwire.domain.repair import HistoryRules

__all__ = ["CacheRules", "Dialect", "Draft", "HistoryRules", "Plan", "Quirks", "Reply", "Vendor"]
