"""Settles what holds for one model at one vendor: its record, dialect and facts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from warmwire.adapters.codec.dialects import Dialect
from warmwire.adapters.codec.vendors import Vendor
from warmwire.domain.cache.fingerprint import Segment, fingerprint
from warmwire.domain.cache.send import Send
from warmwire.domain.cost import Prices, multiplied, with_cache_prices
from warmwire.domain.errors import ConfigError
from warmwire.domain.history.messages import Assistant
from warmwire.domain.models import ModelFacts
from warmwire.domain.request import CacheMode
from warmwire.domain.text import suggestion

_HOUR, _DAY = 3600, 86_400
# Counting from Monday, which is 0.
_WEEKDAY_OF_THE_EPOCH, _SATURDAY = 3, 5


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

    def send_of(self, segments: Sequence[Segment], mode: CacheMode, **more: Any) -> Send:
        """A request to this model as the ledger sees it, with no id or time yet."""
        more["fingerprint"] = more.get("fingerprint") or fingerprint(segments)
        rules, prices = self.vendor.cache, self.prices
        return Send(
            target=str(self), segments=segments, rules=rules, prices=prices, mode=mode, **more
        )

    def wrote(self, reply: Assistant) -> bool:
        """Whether a reply is this model's. One that names no origin is taken to be."""
        return not reply.provider or (reply.provider, reply.model) == (self.vendor.id, self.model)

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


def priced_at(target: Target, now: float) -> Target:
    """`target` with the prices of that moment, for a vendor that charges more at peak hours."""
    quirks, facts = target.vendor.quirks, target.facts
    if not (quirks.peak_hours and facts and facts.prices):
        return target
    days, seconds = divmod(int(now), _DAY)
    if (days + _WEEKDAY_OF_THE_EPOCH) % 7 >= _SATURDAY or seconds // _HOUR not in quirks.peak_hours:
        return target
    prices = multiplied(facts.prices, Decimal(str(quirks.peak_multiplier)))
    return replace(target, facts=replace(facts, prices=prices))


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
        is_in_catalog = vendor.evidence and vendor.catalog_id != ""
        listing = f"; `warmwire models {vendor.id}/` lists them" if is_in_catalog else ""
        raise ConfigError(
            f"{vendor.id} has no default model: ask for '{vendor.id}/MODEL', "
            f"or set vendors.{vendor.id}.default_model{listing}"
        )
    return model
