"""Tells a server on this machine or its private network from one on the internet, without DNS."""

import socket
from contextlib import suppress
from ipaddress import IPv4Address, ip_address, ip_network
from urllib.parse import urlsplit

_PRIVATE_NAMES = (".localhost", ".localdomain", ".local", ".internal", ".lan", ".svc", ".home.arpa")
_PRIVATE_NETWORKS = (
    *("0.0.0.0/8", "127.0.0.0/8", "::/127"),
    *("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7"),
    *("169.254.0.0/16", "fe80::/10"),
    "100.64.0.0/10",  # Where VPNs such as Tailscale put their machines.
)


def is_private(url: str) -> bool:
    """Whether the URL's host is this machine, or has an address or name for private networks."""
    try:
        host = (urlsplit(url.strip()).hostname or "").rstrip(".")
    except ValueError:
        return False
    with suppress(OSError, ValueError):  # The resolver also takes 127.1 and 0x7f000001.
        host = str(IPv4Address(socket.inet_aton(host)))
    try:
        address = ip_address(host)
    except ValueError:
        own = socket.gethostname().lower()
        return "." not in host or host == own or host.endswith(_PRIVATE_NAMES)
    address = getattr(address, "ipv4_mapped", None) or address
    return any(address in ip_network(network) for network in _PRIVATE_NETWORKS)
