"""What is known about each vendor, as data."""

from warmwire.adapters.codec.vendors import hosts, makers, vertex

VENDORS = (*makers.VENDORS, *hosts.VENDORS, vertex.VERTEX)
