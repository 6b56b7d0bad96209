"""The ways in which hosts and models differ, in a group for each subject.

`Quirks` joins the groups, so settings and records name a quirk without its group. A group
is never made alone, so no time goes into writing its methods.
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


@dataclass(frozen=True, kw_only=True, init=False, repr=False, eq=False)
class _AskingToThink:
    """How a model is told how hard to think."""

    # "native" is the dialect's own, "adaptive" Claude's efforts, "toggle" `thinking.type`, "object"
    # OpenRouter's and "flag" `enable_thinking`. A "fixed" model cannot be told.
    reasoning_style: Literal[
        "native", "budget", "adaptive", "toggle", "object", "flag", "fixed"
    ] = "native"
    # "if_listed" is "disabled", except for a model that the catalogue says always thinks.
    reasoning_off: Literal["omit", "disabled", "if_listed", "between_tools", "impossible"] = (
        "disabled"
    )
    # Those on offer, if the catalogue is silent.
    efforts: tuple[str, ...] = ()
    thinks_by_default: bool = False
    # Whether it is told not to think, whatever the request says.
    must_not_think: bool = False
    # Whether to ask for the text of its thinking.
    reasoning_summary: bool = True


@dataclass(frozen=True, kw_only=True, init=False, repr=False, eq=False)
class _ReplayingThought:
    """What becomes of a model's thinking on later turns."""

    # False sends no thinking, signature or other state back.
    replays_thinking: bool = True
    # On Responses, whether to send `include` for the encrypted reasoning.
    asks_for_reasoning: bool = False
    # Whether unsigned thinking is refused.
    signs_thinking: bool = False
    # Whether thinking is bound to the prefix before it. The vendor is then asked to drop what is
    # stale; with reasoning off it cannot be asked, so all thinking is withheld.
    binds_thinking: bool = False
    # Whether state goes back only to the model that gave it.
    state_per_model: bool = False
    needs_reasoning_content: bool = False
    # What `reasoning_content` holds, where every reply needs it, in one that has no thinking.
    no_reasoning: str = ""


@dataclass(frozen=True, kw_only=True, init=False, repr=False, eq=False)
class _History:
    """What a history may hold, and in which order."""

    # Who says the system prompt. As "user", it opens the first message. Only Responses has
    # "instructions".
    system_role: Literal["system", "developer", "user", "instructions"] = "system"
    # Whether a system turn in mid-conversation is honoured.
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
    # Whether a history may end with the assistant, and whether its closing whitespace must then go.
    prefill: bool = True
    trims_prefill: bool = False
    # A pattern for call ids, which must admit nine letters and digits.
    call_id: str | None = None
    # Whether a tool's result may hold media, and on Converse a `status`.
    result_media: bool = True
    result_status: bool = True
    # What a user may say straight after tool results.
    after_results: AfterResults | None = None
    # Whether the host takes PDFs over Chat.
    file_parts: bool = True
    # Whether the host fetches an image from its URL, where the dialect can give one.
    fetches_images: bool = True
    max_image_side: _Positive | None = None


@dataclass(frozen=True, kw_only=True, init=False, repr=False, eq=False)
class _Tools:
    """How tools are declared, changed and chosen."""

    # "plain_root" needs an object at the root; "spelt_out" that, with `items` and `properties`;
    # "inlined" that root, with no `$ref`; "basic" all of those, with no keyword that only
    # validates.
    tool_schemas: Literal["any", "plain_root", "spelt_out", "inlined", "basic"] = "any"
    # Keywords that are taken out of every schema.
    refused_keywords: tuple[str, ...] = ()
    # A pattern for names.
    tool_name: str | None = None
    # Whether to apply `coerce_args` to its calls.
    stringifies_args: bool = False
    # How a tool arrives: "listed"; on Messages "deferred" or "inline"; on Responses "appended".
    tool_changes: ToolForm = "listed"
    forced_tools: Allowed = "always"
    # The one form of forcing that it knows. With a single tool on offer, the two mean the same.
    forces_by: Literal["either", "name", "required"] = "either"
    # Whether `tool_choice` can name an appended tool.
    chooses_added_tools: bool = False
    # On Converse, whether the model has a `tool_choice` of its own that forbids calls.
    forbids_calls: bool = False
    # "alone" means not beside other tools.
    web_search: Literal["never", "alone", "always"] = "never"
    # On Gemini, whether to send `includeServerSideToolInvocations`.
    shows_searches: bool = False


@dataclass(frozen=True, kw_only=True, init=False, repr=False, eq=False)
class _Output:
    """How the reply's shape, length and randomness are asked for."""

    # How typed output is asked for: "strict" is OpenAI's way, and "closed" Claude's.
    output: OutputMechanism | None = None
    # Whether a schema may go with tools. Otherwise the output tool is used.
    output_beside_tools: Literal["always", "unforced", "never"] = "always"
    max_tokens_field: str = "max_tokens"
    # The limit of a request that gives none, in place of 32,000, and whether to send it at all.
    default_max_tokens: _Positive | None = None
    sends_default_limit: bool = True
    # "when_off" allows one only with reasoning off, whatever the catalogue says.
    temperature: Literal[Allowed, "when_off"] = "always"
    max_temperature: float | None = None
    # Whether `top_p` is refused beside a temperature.
    samples_one_way: bool = False
    seed_field: str = "seed"
    lacks: tuple[Literal["top_p", "stop", "seed", "parallel_tool_calls", "strict"], ...] = ()


@dataclass(frozen=True, kw_only=True, init=False, repr=False, eq=False)
class _Host:
    """How the host routes, bills and fails."""

    # Where `session_id` goes: a field on the OpenAI dialects, or a header on any.
    session_field: str | None = None
    session_header: str | None = None
    # A pattern for the start of a name that says where a model runs, not which it is.
    profile_prefix: str | None = None
    # For a host that gives a reply in only one of the two ways, whichever the caller uses.
    streams: Literal["as_asked", "always", "never"] = "as_asked"
    # On Chat, whether to send `stream_options`.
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
    # Whether `usage.cost` is the bill.
    reports_cost: bool = False
    # Whether its count of cached tokens includes those that were just written.
    reads_include_writes: bool = False
    # The UTC hours, on weekdays, in which every price is multiplied.
    peak_hours: tuple[int, ...] = ()
    peak_multiplier: float = 1.0
    # The host's own codes, each with its kind of error.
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
