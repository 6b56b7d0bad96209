"""Where a vendor's requests go: its base URL, and the path under it."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, urlsplit

import msgspec

from warmwire.domain.errors import ConfigError


class Route(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How a host serves a dialect, where that is not at the dialect's own path and body.

    A path may hold `{model}`. `without` names body fields to leave out, and `fields` adds some.
    """

    path: str | None = None
    stream_path: str | None = None
    without: tuple[str, ...] = ()
    fields: dict[str, Any] = {}
    # Matches where the useful part of a pasted `endpoint` ends.
    endpoint_end: str = r"\?"

    def path_for(self, model: str, *, stream: bool) -> str | None:
        """The path for this model, or `None` for the dialect's own."""
        path = (self.stream_path if stream else None) or self.path
        return path and path.replace("{model}", path_segment(model))

    def adapted(self, body: Mapping[str, Any]) -> dict[str, Any]:
        """The dialect's `body` as this host takes it."""
        return self.fields | {name: body[name] for name in body if name not in self.without}

    def root_of(self, endpoint: str) -> str:
        """The scheme and host in an `endpoint` that may be a whole URL from a portal."""
        root = re.split(self.endpoint_end, endpoint.strip())[0].rstrip("/")
        return root if "://" in root else f"https://{root}"


def path_segment(model: str) -> str:
    """A model's name as one segment of a URL's path, whatever it holds."""
    return quote(model, safe="") if model.strip(".") else model.replace(".", "%2E")


def joined_url(base_url: str, path: str) -> str:
    base, _, query = base_url.partition("?")
    separator = "&" if "?" in path else "?"
    return base.rstrip("/") + path + (query and separator + query)


def check_url(url: str, setting: str) -> None:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or parts.fragment:
        raise ConfigError(f"{setting} must be a URL such as http://127.0.0.1:8080/v1")
    if "@" in parts.netloc:
        raise ConfigError(f"{setting} holds credentials; move them to api_key or headers")
