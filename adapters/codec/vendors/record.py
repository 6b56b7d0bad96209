"""The shape of a vendor's record."""

import re
from collections.abc import Collection, Iterable, Mapping
from decimal import Decimal
from typing import Any, NamedTuple

import msgspec

from warmwire.adapters.codec.vendors.quirks import Quirks
from warmwire.adapters.codec.vendors.route import Route, UrlVariable, check_url, placed
from warmwire.domain.cache.rules import CacheRules
from warmwire.domain.errors import ConfigError
from warmwire.domain.merging import merged
from warmwire.domain.models import ModelFacts
from warmwire.domain.text import one_line, suggestion

# What may fill each placeholder in a URL. None can end the host's name, and so lead to another.
_URL_PARTS = {
    "account": (r"[\w-]+(?:\.[\w-]+)*", "an account's id alone, such as myorg-account1"),
    "project": (r"\w[\w.:-]*", "a project's id, such as my-project-123"),
    "region": ("[a-z0-9-]+", "a name such as us-east-1 or europe-west4"),
}


class Rate(NamedTuple):
    """A multiple of the price of every token. `names` is a pattern for `kind=name`."""

    names: str
    models: str
    multiple: str


class Tariff(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a vendor charges beyond list prices. A pattern for models matches a name's start."""

    # The vendor's id in genai-prices, which is asked first. The rest is what that does not say.
    listed_as: str | None = None
    rates: tuple[Rate, ...] = ()
    search_fee: Decimal | None = None
    search_fee_models: str = ""
    # The models that pay for one search, however many a reply took.
    one_fee_a_reply: str | None = None
    # A read of a prefix that was not marked, as a multiple of the input price, if that is dearer.
    unmarked_reads: Decimal | None = None


class Vendor(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """All that is known about one vendor: its dialect, route, way of signing, cache and quirks."""

    id: str
    dialect: str
    base_url: str
    # Variables that replace `base_url` when the settings leave it out. The first that is set wins.
    url_variables: tuple[UrlVariable, ...] = ()
    name: str | None = None
    # What the record was tested against, in a word or two.
    evidence: str | None = None
    # Its `gen_ai.provider.name` in OpenTelemetry, where that is not its id.
    otel_name: str | None = None
    # For other clients' traffic: patterns for its hosts besides `base_url`'s and for the models
    # that it makes, and the start of a system block that their servers take out of the prompt.
    host_pattern: str | None = None
    own_models: str | None = None
    unseen_system: str | None = None
    key_variables: tuple[str, ...] = ()
    key_header: str | None = None
    # What goes before the key in a header other than `authorization`.
    key_prefix: str = ""
    # Variables that hold a bearer token, which is sent instead of a key.
    token_variables: tuple[str, ...] = ()
    # The scheme that signs a request when there is no key: "google", or "aws" for `aws_service`.
    auth: str | None = None
    aws_service: str | None = None
    route: Route = Route()
    account: str | None = None
    project: str | None = None
    region: str | None = None
    endpoint: str | None = None
    # Fields, such as `region`, that are read from these variables when the settings leave them out.
    # They fill the `{placeholders}` in `base_url`.
    from_environment: dict[str, tuple[str, ...]] = {}
    headers: dict[str, str] = {}
    catalog_id: str | None = None
    # Where only some of the vendor's models can be reached, what their names start with.
    model_prefixes: tuple[str, ...] = ()
    default_model: str | None = None
    default_facts: ModelFacts | None = None
    fallback: tuple[str, ...] | None = None
    cache: CacheRules = CacheRules()
    quirks: Quirks = Quirks()
    tariff: Tariff | None = None
    # Changes to this record for the models whose name a pattern is found in, applied in order.
    generations: tuple[tuple[str, dict[str, Any]], ...] = ()

    def __repr__(self) -> str:
        return f"Vendor(id={self.id!r}, dialect={self.dialect!r})"

    def changed(self, changes: Mapping[str, Any]) -> "Vendor":
        """A copy with `changes` laid over it, table by table."""
        current = msgspec.to_builtins(self)
        for table in ("cache", "quirks"):
            _check_names(changes.get(table, ()), current[table], f"vendors.{self.id}.{table}")
        try:
            return msgspec.convert(merged(current, changes), Vendor, strict=False)
        except msgspec.ValidationError as error:
            raise ConfigError(f"vendors.{self.id}: {error}") from None

    @property
    def urls_by_model(self) -> list[str]:
        """The URLs that generations put in place of `base_url`: the last for each pattern."""
        urls = {models: c["base_url"] for models, c in self.generations if "base_url" in c}
        return list(urls.values())

    def for_model(self, model: str) -> "Vendor":
        """The record as it holds for one model, with its generations applied."""
        if not serves(self, model):
            raise ConfigError(
                f"{self.id} cannot reach {model!r}: "
                f"its models' names start with {' or '.join(self.model_prefixes)}"
            )
        changes: dict[str, Any] = {"generations": ()}
        for pattern, change in self.generations:
            if re.search(pattern, model, re.IGNORECASE):
                changes = merged(changes, change)
        record = self.changed(changes)
        route = placed(record.route, project=record.project, region=record.region)
        return msgspec.structs.replace(record, route=route)

    def with_full_url(self) -> "Vendor":
        """The record with the placeholders in its URLs filled in, and those URLs checked."""
        generations = tuple(
            (models, change | {"base_url": self._filled(change["base_url"])})
            if "base_url" in change
            else (models, change)
            for models, change in self.generations
        )
        url = self._filled(self.base_url)
        for regular, actual in self.route.irregular_hosts.items():
            url = url.replace(f"//{regular}", f"//{actual}")
        record = msgspec.structs.replace(self, base_url=url, generations=generations)
        sources = [f"vendors.{self.id}.base_url", *(v.name for v in self.url_variables)]
        if "{endpoint}" in self.base_url:
            sources = [self._sources_of("endpoint")]
        for each in (url, *record.urls_by_model):
            check_url(each, " or ".join(sources))
        return record

    def _filled(self, url: str) -> str:
        template = url + (self.route.path or "")
        for field, (pattern, example) in _URL_PARTS.items():
            if f"{{{field}}}" in template:
                if not re.fullmatch(pattern, value := self._required(field), re.ASCII):
                    also = "".join(f"; check {v} too" for v in self.from_environment.get(field, ()))
                    raise ConfigError(f"vendors.{self.id}.{field} must be {example}{also}")
                url = url.replace(f"{{{field}}}", value)
        if "{endpoint}" in url:
            url = url.replace("{endpoint}", self.route.root_of(self._required("endpoint")))
        return url.strip()

    def _sources_of(self, field: str) -> str:
        return " or ".join([f"vendors.{self.id}.{field}", *self.from_environment.get(field, ())])

    def _required(self, field: str) -> str:
        value: str | None = getattr(self, field)
        if not value:
            raise ConfigError(f"{self.id} needs its {field}: set {self._sources_of(field)}")
        return value


def serves(vendor: Vendor, model: str) -> bool:
    """Whether the vendor's routes lead to a model of this name."""
    return not vendor.model_prefixes or model.lower().startswith(vendor.model_prefixes)


def _check_names(given: Iterable[str], known: Collection[str], table: str) -> None:
    for name in given:
        if name not in known:
            raise ConfigError(one_line(f"{table}.{name} is unknown{suggestion(str(name), known)}"))
