"""The shape of a vendor's record. docs/adding-a-vendor.md explains each field."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec

from warmwire.adapters.codec.vendors.quirks import Quirks
from warmwire.adapters.codec.vendors.route import Route, check_url
from warmwire.domain.cache.rules import CacheRules
from warmwire.domain.errors import ConfigError
from warmwire.domain.merging import merged
from warmwire.domain.models import ModelFacts


class Vendor(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """All that is known about one vendor: its dialect, route, way of signing, cache and quirks."""

    id: str
    dialect: str
    base_url: str
    name: str | None = None
    key_variables: tuple[str, ...] = ()
    key_header: str | None = None
    # The scheme that signs a request when there is no key; `aws_service` implies "aws".
    auth: str | None = None
    aws_service: str | None = None
    route: Route = Route()
    region: str | None = None
    endpoint: str | None = None
    # Fields that are read from the environment when the settings leave them out.
    from_environment: dict[str, tuple[str, ...]] = {}
    headers: dict[str, str] = {}
    catalog_id: str | None = None
    default_model: str | None = None
    default_facts: ModelFacts | None = None
    fallback: tuple[str, ...] | None = None
    cache: CacheRules = CacheRules()
    quirks: Quirks = Quirks()
    # Changes to this record for the models whose name a pattern is found in, applied in order.
    generations: tuple[tuple[str, dict[str, Any]], ...] = ()

    def __repr__(self) -> str:
        return f"Vendor(id={self.id!r}, dialect={self.dialect!r})"

    def changed(self, changes: Mapping[str, Any]) -> "Vendor":
        """A copy with `changes` laid over it, table by table."""
        try:
            return msgspec.convert(merged(msgspec.to_builtins(self), changes), Vendor, strict=False)
        except msgspec.ValidationError as error:
            raise ConfigError(f"vendors.{self.id}: {error}") from None

    def for_model(self, model: str) -> "Vendor":
        """The record as it holds for one model, with its generations applied."""
        changes: dict[str, Any] = {"generations": ()}
        for pattern, change in self.generations:
            if re.search(pattern, model, re.IGNORECASE):
                changes = merged(changes, change)
        return self.changed(changes)

    def with_full_url(self) -> "Vendor":
        """The record with its region or endpoint filled in, and its URL checked."""
        setting, url = f"vendors.{self.id}", self.base_url.strip()
        if "{endpoint}" in url:
            if not self.endpoint:
                names = [f"{setting}.endpoint", *self.from_environment.get("endpoint", ())]
                raise ConfigError(f"{self.id} needs its endpoint: set {' or '.join(names)}")
            url = url.replace("{endpoint}", self.route.root_of(self.endpoint))
        if "{region}" in url:
            if not re.fullmatch("[a-z0-9-]+", self.region or ""):
                raise ConfigError(f"{setting}.region must be a name such as us-east-1")
            url = url.replace("{region}", self.region or "")
        check_url(url, f"{setting}.base_url")
        return msgspec.structs.replace(self, base_url=url)
