"""The ways in which hosts and models differ. docs/adding-a-vendor.md explains each field."""

import re
from typing import Annotated, Literal

import msgspec

from warmwire.domain.errors import ERROR_BY_KIND

Allowed = Literal["always", "without_thinking", "never"]
OutputMechanism = Literal["native", "strict", "closed", "tool"]


class Quirks(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Where a host or a model departs from the plain form of its dialect."""

    reasoning_style: Literal[
        "native", "budget", "adaptive", "toggle", "object", "flag", "fixed"
    ] = "native"
    reasoning_off: Literal["omit", "disabled", "between_tools", "impossible"] = "disabled"
    efforts: tuple[str, ...] = ()
    reasoning_summary: bool = True
    replays_thinking: bool = True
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
    default_max_tokens: Annotated[int, msgspec.Meta(gt=0)] | None = None
    asks_for_usage: bool = True
    session_field: str | None = None
    session_header: str | None = None
    reports_cost: bool = False
    error_codes: dict[str, str] = {}

    def __post_init__(self) -> None:
        if unknown := set(self.error_codes.values()) - ERROR_BY_KIND.keys():
            raise ValueError(f"error_codes: {min(unknown)!r} is no error kind")
        try:
            re.compile(self.call_id or "")
        except re.error as error:
            raise ValueError(f"call_id is no regular expression: {error}") from None
