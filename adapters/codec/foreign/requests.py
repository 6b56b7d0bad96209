"""Makes sense of a request that another client wrote: whom it is for, and what its cache sees.

It gives a `Send` and an `Expectation`, as our own encoder does, so the same ledger and the same
decoding serve a log and a tapped SDK.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import unquote, urlsplit

import msgspec

from warmwire.adapters.codec.ask import Expectation
from warmwire.adapters.codec.dialects import (
    READ_DIALECTS,
    Dialect,
    Json,
    Reading,
    markers_in,
    plain,
)
from warmwire.adapters.codec.request import Outline, segments_of
from warmwire.adapters.codec.target import Target
from warmwire.adapters.codec.vendors import (
    VENDORS,
    Vendor,
    VendorDirectory,
    compatible_host,
    serves,
)
from warmwire.domain.cache.send import Send
from warmwire.domain.errors import InvalidRequestError
from warmwire.domain.request import CacheMode
from warmwire.domain.text import mend_surrogates

_DIALECTS = tuple(READ_DIALECTS.values())
# Those whose paths only Bedrock has.
_ON_BEDROCK = (READ_DIALECTS["bedrock-converse"], READ_DIALECTS["bedrock-invoke"])


def dialect_at(url: str) -> Dialect | None:
    """The dialect of a model call to this URL. `None` for anything else, such as a token count."""
    try:
        path = unquote(urlsplit(url).path).rstrip("/")
    except ValueError:
        return None
    ends = ((d, end) for d in _DIALECTS for end in (d.path_end, d.model_in_path) if end)
    return next((dialect for dialect, end in ends if re.search(f"(?:{end})$", path)), None)


def model_in(body: Any, url: str = "") -> str | None:
    """The model that a request asks for. Some hosts have it in the `url`, not in the body."""
    model = body.get("model") if isinstance(body, dict) else None
    if isinstance(model, str) and model:
        return model
    patterns = (d.model_in_path for d in _DIALECTS if d.model_in_path)
    return next((found[1] for p in patterns if (found := re.search(p, unquote(url)))), None)


def vendor_at(
    url: str, dialect: Dialect, model: str, vendors: Mapping[str, Vendor] | Iterable[Vendor]
) -> Vendor:
    """The vendor at this URL's host, or else the model's maker, or else a compatible host.

    A host that is only listed comes after the maker, whose record knows how the model caches.
    """
    listed: Iterable[Vendor] = ()
    if isinstance(vendors, VendorDirectory):
        # A port on this machine says too little about who listens there.
        listed = (vendor for vendor in vendors.listed.values() if vendor.fallback != ())
        vendors = vendors.known
    known = list(vendors.values() if isinstance(vendors, Mapping) else vendors)
    host, hosts = _host(url), _serving(url, model, known)
    makers = [v for v in known if _makes(v, model)]
    if on_bedrock := dialect in _ON_BEDROCK:
        # The path tells the vendor, in any region and behind any endpoint.
        makers = [v for v in known if v.dialect == _ON_BEDROCK[0].name]
        hosts = [v for v in hosts if v in makers]
    found = [v for v in hosts if v in makers] or hosts or makers or _serving(url, model, listed)
    vendor = next(iter(found), None)
    if vendor is None:
        return compatible_host(host, dialect.name, f"{urlsplit(url).scheme}://{host}")
    # The dialect is the one that was spoken, whichever the record would pick for this model.
    spoken: Json = {"dialect": dialect.name}
    if on_bedrock and vendor.for_model(model).cache.markers != "none":
        # Its paths lead to one cache, however each of them spells a marker.
        spoken["cache"] = {"markers": dialect.markers[0]}
    generations = (*vendor.generations, ("", spoken))
    return msgspec.structs.replace(vendor, dialect=dialect.name, generations=generations)


def _serving(url: str, model: str, vendors: Iterable[Vendor]) -> list[Vendor]:
    """The vendors at this URL's host. Several can share a gateway, so the nearest path is first."""
    host = _host(url)
    hosts = (vendor for vendor in vendors if _is_at(vendor, host) and serves(vendor, model))
    return sorted(hosts, key=lambda vendor: -_shared_path(vendor.base_url, url))


def foreign_request(url: str, body: Json, target: Target) -> tuple[Send, Expectation]:
    """The request as the ledger and a `Decoding` need it.

    A body that is no request of the target's dialect raises `InvalidRequestError`.
    """
    try:
        try:
            return _read(url, body, target)
        except UnicodeEncodeError:
            return _read(url, mend_surrogates(body), target)
    except (TypeError, ValueError, LookupError, AttributeError, RecursionError) as error:
        raise InvalidRequestError(
            f"the request is not valid {target.dialect.name} ({type(error).__name__}: {error})"
        ) from None


def _read(url: str, body: Json, target: Target) -> tuple[Send, Expectation]:
    reading = reading_of(body, target.dialect)
    markers = list(markers_of(reading, body).values())
    mode, marked = _cache_mode(body, markers, target), bool(markers)
    fewest = 0 if target.vendor.cache.prewarm else target.dialect.min_output_tokens
    segments, stream = segments_of(_outline(reading, target)), bool(body.get("stream"))
    # Bedrock frames Claude's events in its own way, which only the path tells.
    target = replace(target, dialect=dialect_at(url) or target.dialect)
    return (
        target.send_of(segments, mode, marked=marked, refresh_tokens=fewest),
        Expectation(target=target, url=url, stream=stream, cache=mode, marked=marked),
    )


def reading_of(body: Json, dialect: Dialect) -> Reading:
    if dialect.reader is None:
        raise InvalidRequestError(f"other clients' {dialect.name} requests cannot be read")
    return dialect.reader(body)


def markers_of(reading: Reading, body: Json) -> dict[str, Json]:
    """The last marker at each path, in the prefix's order."""
    places = [
        *((f"tools[{tool.name}]", tool.wire) for tool in reading.tools),
        *((f"system[{i}]", block) for i, block in enumerate(reading.system)),
        *((f"messages[{turn.index}]", turn.wire) for turn in reading.turns),
    ]
    markers = {path: marker for path, wire in places for marker in markers_in(wire)}
    # A marker on the body itself asks the vendor to mark the last block.
    if places and body.get("cache_control"):
        markers[places[-1][0]] = body["cache_control"]
    return markers


def _cache_mode(body: Json, markers: list[Json], target: Target) -> CacheMode:
    options = body.get("prompt_cache_options") or {}
    if options.get("mode") == "explicit" and not markers:
        return "off"
    # Where lifetimes are mixed, the whole prefix lasts as long as its end does.
    ttl = options.get("ttl") or (markers[-1].get("ttl") if markers else None)
    return "long" if ttl and ttl == target.vendor.cache.long_ttl else "short"


def _outline(reading: Reading, target: Target) -> Outline:
    unseen = tuple(v.unseen_system for v in VENDORS if v.unseen_system and _makes(v, target.model))
    texts = [block.get("text") or "" for block in reading.system]
    settings = dict(reading.settings)
    if not target.vendor.quirks.thinks_by_default:
        settings["reasoning"] = [setting for setting in settings["reasoning"] if setting != "off"]
    return Outline(
        # A deferred tool is outside the prefix until something in the history reveals it.
        tools=[
            (tool.name, tool.description, tool.definition)
            for tool in reading.tools
            if not tool.wire.get("defer_loading")
        ],
        system=[(f"system[{i}]", t) for i, t in enumerate(texts) if not t.startswith(unseen)],
        settings={name: settings[name] for name in target.vendor.cache.depends_on}
        | dict(reading.others),
        messages=[(turn.index, turn.role, plain(turn.wire)) for turn in reading.turns],
    )


def _host(url: str) -> str:
    """A URL's host and port, without credentials."""
    host = urlsplit(url).netloc.rpartition("@")[2].lower()
    return re.sub("^localhost(?=:|$)", "127.0.0.1", host.removesuffix(":443"))


def _makes(vendor: Vendor, model: str) -> bool:
    return bool(vendor.own_models and re.search(vendor.own_models, model, re.IGNORECASE))


def _is_at(vendor: Vendor, host: str) -> bool:
    pattern = vendor.host_pattern
    return _host(vendor.base_url) == host or bool(pattern and re.fullmatch(pattern, host))


def _shared_path(base_url: str, url: str) -> int:
    base = urlsplit(base_url).path.rstrip("/")
    return len(base) if urlsplit(url).path.startswith(base) else -1
