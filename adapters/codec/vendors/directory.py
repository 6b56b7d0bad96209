"""Vendors by id."""

from collections.abc import Mapping

from warmwire.adapters.codec.vendors.record import Vendor
from warmwire.domain.lazy import LazyMapping


class VendorDirectory(LazyMapping[Vendor]):
    """Every vendor that a spec can name.

    The `known` ones have a record or settings. The `listed` ones are the rest of the catalogue,
    where an id such as `google` may lead to a known vendor of another id.
    """

    def __init__(self, known: Mapping[str, Vendor], listed: Mapping[str, Vendor]) -> None:
        super().__init__(lambda: [*known, *listed], lambda id: known.get(id) or listed[id])
        self.known = known
        self.listed = listed

    def __contains__(self, vendor_id: object) -> bool:
        return vendor_id in self.known or vendor_id in self.listed
