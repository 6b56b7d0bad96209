"""The proxies and certificates that the environment names, read as an httpx client reads them."""

import ipaddress
import os
import ssl
import urllib.request
from urllib.parse import SplitResult, urlsplit

from warmwire.domain.errors import ConfigError

DEFAULT_PORTS = {"http": 80, "https": 443}
_PROXY_SCHEMES = ("http", "https", "socks5", "socks5h")


def load_certificates() -> ssl.SSLContext:
    """A context that trusts `SSL_CERT_FILE`, or else `SSL_CERT_DIR`, or else certifi's bundle."""
    import certifi

    file, folder = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
    try:
        if folder and not file:
            return ssl.create_default_context(capath=folder)
        return ssl.create_default_context(cafile=file or certifi.where())
    except OSError as error:
        raise ConfigError(f"the certificates in SSL_CERT_FILE cannot be loaded: {error}") from None


def proxy_for(url: SplitResult) -> str | None:
    """The URL of the proxy that `url` is reached through, if any."""
    proxies = urllib.request.getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or _is_exempt(url, proxies.get("no")):
        return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    if not is_url(proxy, _PROXY_SCHEMES):
        raise bad_proxy()
    return proxy


def bad_proxy() -> ConfigError:
    return ConfigError("the proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is no proxy URL")


def is_url(text: str, schemes: tuple[str, ...]) -> bool:
    try:
        url = urlsplit(text)
        return url.scheme in schemes and bool(url.hostname) and url.port != 0
    except ValueError:
        return False


def host_of(url: str) -> str:
    """The host and port, without the password or query that a URL may hold."""
    return urlsplit(url).netloc.rpartition("@")[2]


def _is_exempt(url: SplitResult, no_proxy: str | None) -> bool:
    if no_proxy is None:
        # macOS and Windows keep a list of their own.
        return bool(urllib.request.proxy_bypass(url.hostname or ""))
    entries = filter(None, map(str.strip, no_proxy.split(",")))
    return any(_matches(_as_pattern(entry), url) for entry in entries)


def _as_pattern(entry: str) -> str:
    """An entry of `NO_PROXY` in URL form. A bare name also stands for its subdomains."""
    if "://" in entry:
        return entry
    try:
        address = ipaddress.ip_address(entry.partition("/")[0].strip("[]"))
    except ValueError:
        return f"all://*{entry.removeprefix('*')}"
    return f"all://[{address}]" if address.version == 6 else f"all://{address}"


def _matches(pattern: str, url: SplitResult) -> bool:
    try:
        wanted = urlsplit(pattern)
        port = wanted.port
    except ValueError:
        return False
    return (
        wanted.scheme in ("all", url.scheme)
        and port in (None, url.port or DEFAULT_PORTS[url.scheme])
        and _covers(wanted.hostname or "*", url.hostname or "")
    )


def _covers(pattern: str, host: str) -> bool:
    if pattern == "*" or pattern.startswith("*."):
        return host.endswith(pattern[1:])
    if pattern.startswith("*"):
        return f".{host}".endswith(f".{pattern[1:]}")
    return host == pattern
