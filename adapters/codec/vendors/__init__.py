"""What is known about each vendor, as data."""

from msgspec.structs import replace

from warmwire.adapters.codec.vendors import hosts, makers, vertex
from warmwire.adapters.codec.vendors.variables import SDK_VARIABLES

VENDORS = tuple(
    replace(record, **SDK_VARIABLES.get(record.id, {}))
    for record in (*makers.VENDORS, *hosts.VENDORS, vertex.VERTEX)
)
