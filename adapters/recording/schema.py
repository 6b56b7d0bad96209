"""How a recording stores a vendor's record, a model's facts and journal entries.

Each is an open table of plain values, so the live classes are free to change. A name that its
class no longer has is passed over, and a field that the table lacks takes its default.
"""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from warmwire.adapters.codec.vendors import Vendor
from warmwire.domain.cost import Prices

T = TypeVar("T")
Table = dict[str, Any]

# What encoding, decoding and pricing read. The rest says how to connect, and may hold secrets.
VENDOR_FIELDS = (
    *("id", "dialect", "base_url", "catalog_id", "region", "route"),
    *("cache", "quirks", "tariff"),
)
# When a stored field is renamed, add `"Class.old_name": "new_name"`, or old files lose its value.
RENAMED: dict[str, str] = {}

_shape_of: Callable[[type], inspect.Type] = cache(inspect.type_info)


def plain(value: object) -> Any:
    return msgspec.to_builtins(value, str_keys=True, enc_hook=dict)


def vendor_table(vendor: Vendor) -> Table:
    table = {name: plain(getattr(vendor, name)) for name in VENDOR_FIELDS}
    return table | {"base_url": vendor.base_url.partition("?")[0]}


def restored(stored: object, kind: type[T]) -> T:
    """Today's `kind` from a table that any release wrote."""
    return msgspec.convert(_fitted(stored, _shape_of(kind)), kind)


def _fitted(stored: object, shape: inspect.Type) -> object:
    match stored, shape:
        case Mapping() as table, (inspect.StructType() | inspect.DataclassType()) as record:
            owner = record.cls.__name__
            given = {RENAMED.get(f"{owner}.{name}", name): table[name] for name in table}
            if record.cls is Prices and given.get("cache_read") is None:
                # Before this flag was stored, a read with no price of its own cost plain input.
                given.setdefault("declared", True)
            known = (field for field in record.fields if field.name in given)
            return {field.name: _fitted(given[field.name], field.type) for field in known}
        case list() as items, inspect.VarTupleType(item_type=item):
            return [_fitted(one, item) for one in items]
        case _, inspect.UnionType(types=choices):
            for choice in choices:
                stored = _fitted(stored, choice)
    return stored
