"""What is known about each vendor, as data."""

from msgspec.structs import replace

from warmwire.adapters.codec.vendors import hosts, makers, vertex
from warmwire.adapters.codec.vendors.hosts import compatible_host
from warmwire.adapters.codec.vendors.makers import ANTHROPIC
from warmwire.adapters.codec.vendors.quirks import OutputMechanism, Quirks, bare_model
from warmwire.adapters.codec.vendors.record import Vendor, serves
from warmwire.adapters.codec.vendors.route import Route, joined_url, path_segment
from warmwire.adapters.codec.vendors.variables import SDK_VARIABLES

VENDORS = tuple(
    replace(record, **SDK_VARIABLES.get(record.id, {}))
    for record in (*makers.VENDORS, *hosts.VENDORS, vertex.VERTEX)
)

__all__ = [
    "ANTHROPIC",
    "VENDORS",
    "OutputMechanism",
    "Quirks",
    "Route",
    "Vendor",
    "bare_model",
    "compatible_host",
    "joined_url",
    "path_segment",
    "serves",
]
