"""The shape of a vendor's record. docs/adding-a-vendor.md explains each field."""

import re
from collections.abc import Mapping
from typing import Any, Literal

import msgspec

from warmwire.domain.cache.rules import CacheRules
from warmwire.domain.errors import ERROR_BY_KIND, ConfigError
from warmwire.domain.merging import merged
from warmwire.domain.models import ModelFacts

Allowed = Literal["always", "without_thinking", "never"]
OutputMechanism = Literal["native", "strict", "closed", "tool"]


class Quirks(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Where a host or a model departs from the plain form of its dialect."""

    reasoning_style: Literal[
        "native", "budget", "adaptive", "toggle", "object", "flag", "fixed"
    ] = "native"
    reasoning_off: Literal["omit", "disabled", "between_tools", "impossible"] = "disabled"
    efforts: tuple[str, ...] = ()
    thinks_by_default: bool = False
    signs_thinking: bool = False
    binds_thinking: bool = False
    state_per_model: bool = False
    needs_reasoning_content: bool = False
    temperature: Allowed = "always"
    forced_tools: Allowed = "always"
    prefill: bool = True
    result_media: bool = True
    call_id: str | None = None
    tool_schemas: Literal["any", "plain_root", "inlined"] = "any"
    stringifies_args: bool = False
    output: OutputMechanism | None = None
    max_tokens_field: str = "max_tokens"
    asks_for_usage: bool = True
    session_field: str | None = None
    reports_cost: bool = False
    error_codes: dict[str, str] = {}

    def __post_init__(self) -> None:
        if unknown := set(self.error_codes.values()) - ERROR_BY_KIND.keys():
            raise ValueError(f"error_codes: {min(unknown)!r} is no error kind")
        try:
            re.compile(self.call_id or "")
        except re.error as error:
            raise ValueError(f"call_id is no regular expression: {error}") from None


class Vendor(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    id: str
    dialect: str
    base_url: str
    name: str | None = None
    key_variables: tuple[str, ...] = ()
    key_header: str | None = None
    aws_service: str | None = None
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
        try:
            return msgspec.convert(merged(msgspec.to_builtins(self), changes), Vendor, strict=False)
        except msgspec.ValidationError as error:
            raise ConfigError(f"vendors.{self.id}: {error}") from None

    def for_model(self, model: str) -> "Vendor":
        changes: dict[str, Any] = {"generations": ()}
        for pattern, change in self.generations:
            if re.search(pattern, model, re.IGNORECASE):
                changes = merged(changes, change)
        return self.changed(changes)
