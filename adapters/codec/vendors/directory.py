"""Vendors by id. Each is built when it is first asked for, so a program pays for those it uses."""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache

from warmwire.adapters.codec.vendors.record import Vendor


class LazyVendors(Mapping[str, Vendor]):
    """A mapping that asks for its `ids`, and `build`s each record, once and only if needed."""

    def __init__(self, ids: Callable[[], Collection[str]], build: Callable[[str], Vendor]) -> None:
        self._ids = cache(ids)
        self._build = cache(build)

    def __getitem__(self, vendor_id: str) -> Vendor:
        if vendor_id not in self:
            raise KeyError(vendor_id)
        return self._build(vendor_id)

    def __contains__(self, vendor_id: object) -> bool:
        return vendor_id in self._ids()

    def __iter__(self) -> Iterator[str]:
        return iter(self._ids())

    def __len__(self) -> int:
        return len(self._ids())


class VendorDirectory(LazyVendors):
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
