"""The ways in which hosts and models differ, in a group for each subject.

`Quirks` joins the groups, so settings and records name a quirk without its group.
docs/adding-a-vendor.md explains each field.
"""

import re
from dataclasses import dataclass, field
from typing import Annotated, Literal

import msgspec

from warmwire.domain.errors import ERROR_BY_KIND
from warmwire.domain.history.entries import AfterResults, ToolForm

Allowed = Literal["always", "without_thinking", "never"]
OutputMechanism = Literal["native", "strict", "closed", "tool"]
_Positive = Annotated[int, msgspec.Meta(gt=0)]


@dataclass(frozen=True, kw_only=True)
class _AskingToThink:
    """How a model is told how hard to think."""

    reasoning_style: Literal[
        "native", "budget", "adaptive", "toggle", "object", "flag", "fixed"
    ] = "native"
    # "if_listed" is "disabled", except for a model that the catalogue says always thinks.
    reasoning_off: Literal["omit", "disabled", "if_listed", "between_tools", "impossible"] = (
        "disabled"
    )
    efforts: tuple[str, ...] = ()
    thinks_by_default: bool = False
    # Whether it is told not to think, whatever the request says.
    must_not_think: bool = False
    reasoning_summary: bool = True


@dataclass(frozen=True, kw_only=True)
class _ReplayingThought:
    """What becomes of a model's thinking on later turns."""

    replays_thinking: bool = True
    asks_for_reasoning: bool = False
    signs_thinking: bool = False
    binds_thinking: bool = False
    state_per_model: bool = False
    needs_reasoning_content: bool = False
    # What that field holds in a reply that has no thinking.
    no_reasoning: str = ""


@dataclass(frozen=True, kw_only=True)
class _History:
    """What a history may hold, and in which order."""

    # Who says the system prompt. As "user", it opens the first message. Only Responses has
    # "instructions".
    system_role: Literal["system", "developer", "user", "instructions"] = "system"
    system_messages: bool = False
    # Whether text goes as a string and not as a list of parts, on Responses.
    plain_text: bool = False
    # The content of a Chat reply that has no text.
    no_text: str | None = None
    # For a model that takes a system turn straight after a tool's result for more of that result.
    closes_results: bool = False
    # Whether the user and the assistant must take turns.
    alternates: bool = False
    # Whether a reply with several calls has to be retold as one reply for each.
    single_calls: bool = False
    prefill: bool = True
    trims_prefill: bool = False
    call_id: str | None = None
    result_media: bool = True
    result_status: bool = True
    after_results: AfterResults | None = None
    file_parts: bool = True
    max_image_side: _Positive | None = None


@dataclass(frozen=True, kw_only=True)
class _Tools:
    """How tools are declared, changed and chosen."""

    tool_schemas: Literal["any", "plain_root", "spelt_out", "inlined", "basic"] = "any"
    # Keywords that are taken out of every schema.
    refused_keywords: tuple[str, ...] = ()
    tool_name: str | None = None
    stringifies_args: bool = False
    tool_changes: ToolForm = "listed"
    forced_tools: Allowed = "always"
    # The one form of forcing that it knows. With a single tool on offer, the two mean the same.
    forces_by: Literal["either", "name", "required"] = "either"
    chooses_added_tools: bool = False
    forbids_calls: bool = False
    web_search: Literal["never", "alone", "always"] = "never"
    shows_searches: bool = False


@dataclass(frozen=True, kw_only=True)
class _Output:
    """How the reply's shape, length and randomness are asked for."""

    output: OutputMechanism | None = None
    output_beside_tools: Literal["always", "unforced", "never"] = "always"
    max_tokens_field: str = "max_tokens"
    default_max_tokens: _Positive | None = None
    sends_default_limit: bool = True
    temperature: Literal[Allowed, "when_off"] = "always"
    max_temperature: float | None = None
    # Whether `top_p` is refused beside a temperature.
    samples_one_way: bool = False
    seed_field: str = "seed"
    lacks: tuple[Literal["top_p", "stop", "seed", "parallel_tool_calls", "strict"], ...] = ()


@dataclass(frozen=True, kw_only=True)
class _Host:
    """How the host routes, bills and fails."""

    session_field: str | None = None
    session_header: str | None = None
    # A pattern for the start of a name that says where a model runs, not which it is.
    profile_prefix: str | None = None
    # For a host that gives a reply in only one of the two ways, whichever the caller uses.
    streams: Literal["as_asked", "always", "never"] = "as_asked"
    asks_for_usage: bool = True
    # Fields that are left out of the body. `outer.inner` names one inside another.
    omits: tuple[str, ...] = ()
    # Whether Chat is sent `store: false`, which some hosts refuse. Responses is, unless omitted.
    declines_storage: bool = False
    counts_tokens: bool = False
    # The host's names for `flex`, `priority` and `standard`, and the header if they go in one.
    tiers: dict[str, str] = field(default_factory=dict)
    tier_header: str | None = None
    # Whether it can be asked why its cache missed.
    explains_misses: bool = False
    reports_cost: bool = False
    reads_include_writes: bool = False
    # The UTC hours, on weekdays, in which every price is multiplied.
    peak_hours: tuple[int, ...] = ()
    peak_multiplier: float = 1.0
    error_codes: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True, slots=True)
class Quirks(_Host, _Output, _Tools, _History, _ReplayingThought, _AskingToThink):
    """Where a host or a model departs from the plain form of its dialect."""

    def __post_init__(self) -> None:
        if unknown := set(self.error_codes.values()) - ERROR_BY_KIND.keys():
            raise ValueError(f"error_codes: {min(unknown)!r} is no error kind")
        for name in ("call_id", "tool_name", "profile_prefix"):
            try:
                re.compile(getattr(self, name) or "")
            except re.error as error:
                raise ValueError(f"{name} is no regular expression: {error}") from None


def bare_model(model: str, quirks: Quirks) -> str:
    """A model's name without the prefix of an inference profile."""
    return re.sub(quirks.profile_prefix, "", model, count=1) if quirks.profile_prefix else model
