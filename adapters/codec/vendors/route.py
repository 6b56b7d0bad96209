"""Where a vendor's requests go: its base URL, and the path under it."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, urlsplit

import msgspec

from warmwire.domain.errors import ConfigError


class Route(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How a host serves a dialect, where that is not at the dialect's own path and body.

    A path may hold `{model}`, `{project}` and `{region}`. `without` names body fields to leave
    out, and `fields` adds some.
    """

    path: str | None = None
    stream_path: str | None = None
    # Where tokens are counted.
    count_path: str | None = None
    without: tuple[str, ...] = ()
    fields: dict[str, Any] = {}
    # Matches where the useful part of a pasted `endpoint` ends.
    endpoint_end: str = r"\?"
    # The hosts of regions that break the pattern in `base_url`, by the host that it would give.
    irregular_hosts: dict[str, str] = {}

    def path_for(self, model: str, *, stream: bool) -> str | None:
        """The path for this model, or `None` for the dialect's own."""
        return _filled((self.stream_path if stream else None) or self.path, model=model)

    def count_path_for(self, model: str) -> str | None:
        """The path that counts this model's tokens, or `None` for the dialect's own."""
        return _filled(self.count_path, model=model)

    def adapted(self, body: Mapping[str, Any]) -> dict[str, Any]:
        """The dialect's `body` as this host takes it."""
        return self.fields | {name: body[name] for name in body if name not in self.without}

    def root_of(self, endpoint: str) -> str:
        """The scheme and host in an `endpoint` that may be a whole URL from a portal."""
        root = re.split(self.endpoint_end, endpoint.strip())[0].rstrip("/")
        return root if "://" in root else f"https://{root}"


class UrlVariable(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A variable that holds a vendor's URL, in the form that one of its own SDKs takes."""

    name: str
    # What `base_url` lacks, and what it has besides, at the end of the path.
    drops: str = ""
    adds: str = ""
    # The port of a host that is given with no scheme, where the SDK takes that.
    port: int | None = None
    # The SDK's dialect, where that is not the record's.
    dialect: str | None = None
    # A pattern for the models that the SDK serves, where that is not all of them.
    models: str = ""
    # A variable that switches this one off by being "true".
    unless: str = ""

    def url_in(self, environment: Mapping[str, str]) -> str | None:
        """The `base_url` that the variable stands for, or `None` if it is not set."""
        url = environment.get(self.name, "").strip()
        if not url or environment.get(self.unless, "").lower() == "true":
            return None
        if self.port and "://" not in url:
            host, slash, path = url.partition("/")
            host = "127.0.0.1" + host if re.fullmatch(r":\d+", host) else host
            port = "" if re.search(r":\d+$", host) else f":{self.port}"
            url = f"http://{host}{port}{slash}{path}"
        base, mark, query = url.partition("?")
        root = base.rstrip("/").removesuffix(self.drops).removesuffix(self.adds)
        return root + self.adds + mark + query


def placed(route: Route, *, project: str | None, region: str | None) -> Route:
    """`route` with the project and the region written into its paths."""
    paths = {
        name: _filled(getattr(route, name), project=project, region=region)
        for name in ("path", "stream_path", "count_path")
    }
    return msgspec.structs.replace(route, **paths)


def _filled(path: str | None, **values: str | None) -> str | None:
    for name, value in values.items():
        if path and value:
            path = path.replace(f"{{{name}}}", path_segment(value))
    return path


def path_segment(name: str) -> str:
    """A name as one segment of a URL's path, whatever it holds."""
    return quote(name, safe="@") if name.strip(".") else name.replace(".", "%2E")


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
