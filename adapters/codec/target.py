"""Settles what holds for one model at one vendor: its record, dialect and facts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from warmwire.adapters.codec.dialects.dialect import Dialect
from warmwire.adapters.codec.vendors.record import Vendor
from warmwire.domain.cost import Prices, with_cache_prices
from warmwire.domain.errors import ConfigError
from warmwire.domain.models import ModelFacts
from warmwire.domain.text import suggestion


@dataclass(frozen=True, slots=True)
class Target:
    """One model at one vendor. `vendor` is the record as it holds for that model."""

    vendor: Vendor
    dialect: Dialect
    model: str
    facts: ModelFacts | None

    @property
    def prices(self) -> Prices | None:
        return self.facts.prices if self.facts else None

    def __str__(self) -> str:
        return f"{self.vendor.id}/{self.model}"


def target_for(
    vendor: Vendor, dialects: Mapping[str, Dialect], model: str, facts: ModelFacts | None
) -> Target:
    record = vendor.for_model(model)
    dialect = dialect_of(record.id, record.dialect, dialects)
    if record.cache.markers not in ("none", *dialect.markers):
        # The vendor was moved to a dialect that cannot carry its flavour of marker.
        record = record.changed({"cache": {"markers": "none", "promises_hits": False}})
    if not dialect.takes_long_ttl(record) or record.cache.markers == "none":
        record = record.changed({"cache": {"long_ttl": None, "long_lifetime": None}})
    if facts and facts.prices:
        multiples = record.cache.read_multiplier, record.cache.write_multiplier
        facts = replace(facts, prices=with_cache_prices(facts.prices, *multiples))
    return Target(record, dialect, model, facts)


def dialect_of(vendor_id: str, name: str, dialects: Mapping[str, Dialect]) -> Dialect:
    if name not in dialects:
        raise ConfigError(
            f"vendors.{vendor_id}.dialect is {name!r}{suggestion(name, dialects)}; "
            f"the dialects are {', '.join(dialects)}"
        )
    return dialects[name]


def split_spec(spec: str) -> tuple[str, str | None]:
    """The vendor and the model in `vendor/model`, or in `vendor` alone."""
    vendor, _, model = spec.strip().partition("/")
    return vendor, model or None


def model_for(vendor: Vendor, *choices: str | None) -> str:
    model = next(filter(None, (*choices, vendor.default_model)), None)
    if model is None:
        raise ConfigError(
            f"{vendor.id} has no default model: ask for '{vendor.id}/MODEL', "
            f"or set vendors.{vendor.id}.default_model"
        )
    return model
