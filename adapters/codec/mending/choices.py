"""The choices in a request that are ours, or that we may give up, and how an error names each."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from warmwire.adapters.codec.mending import remedies
from warmwire.adapters.codec.mending.limits import totals_in
from warmwire.adapters.codec.mending.refusal import Refusal
from warmwire.adapters.codec.mending.remedies import Remedy, setting, without_option
from warmwire.adapters.codec.schema import LOOSE_KEYWORDS
from warmwire.domain.history.messages import Assistant, parts_of
from warmwire.domain.request import EFFORTS


class Choice(NamedTuple):
    """One way in which a request could be written otherwise."""

    name: str
    # Its names on the wire and in prose, apart by spaces. `_` stands for any separator, or none.
    fields: str
    remedy: Remedy
    # What was sent for it, by which an error can also point at it.
    values: Callable[[Refusal], Iterable[Any]] = lambda refusal: ()
    # Whether it sits within the messages or tools, so that an error may point there.
    inside: bool = False
    # The kinds of error that its refusal comes as, besides the usual ones.
    also: tuple[str, ...] = ()
    costs_money: bool = False
    # Whether the caller asked for it, so that it is given up no more widely than it must be.
    is_wanted: bool = False


def _omissible(field: str) -> Choice:
    """A field that a request means the same without."""
    return Choice(field, field, setting(omits=(field,)))


def _option(name: str, fields: str) -> Choice:
    def value(refusal: Refusal) -> list[Any]:
        return [getattr(refusal.plan, name)] if name in ("top_p", "seed") else []

    return Choice(name, fields, without_option(name), value, is_wanted=True)


def _replayed(refusal: Refusal) -> set[str]:
    """The names and ids that the vendor attached to its replies, and is given back."""
    replies = (message for message in refusal.request.history if isinstance(message, Assistant))
    states = [getattr(part, "state", None) or {} for reply in replies for part in parts_of(reply)]
    named = (name for state in states for name in (*state, state.get("id"), state.get("field")))
    return {name for name in named if isinstance(name, str)} - {"type", "content", "id"}


# Where an error points at two as surely, the earlier is the likelier meant.
CHOICES = (
    Choice("include", "include", setting(asks_for_reasoning=False)),
    Choice(
        "replayed_reasoning",
        "encrypted_content thought_signature signature thinking_block thinking_blocks"
        " redacted_thinking reasoning_details reasoning_content different_conversation",
        remedies.other_replay,
        _replayed,
        inside=True,
    ),
    Choice("missing_reasoning", "thinking reasoning", remedies.for_thoughtless_loop, inside=True),
    Choice(
        "markers",
        "cache_control cache_point prompt_cache_breakpoint prompt_cache_options prompt_caching",
        remedies.fewer_markers,
        lambda refusal: ["ephemeral"],
        inside=True,
        also=("auth",),
        costs_money=True,
    ),
    Choice(
        "tool_changes",
        "defer_loading tool_addition tool_removal tool_reference additional_tools allowed_tools"
        " mid_conversation_tool_changes inline_tools",
        setting(tool_changes="listed"),
        inside=True,
        costs_money=True,
    ),
    Choice("binding", "block_binding thinking_binding_controls", setting(binds_thinking=False)),
    Choice(
        "cache_key",
        "prompt_cache_key session_id x_grok_conv_id",
        setting(session_field="", session_header=""),
        costs_money=True,
    ),
    Choice("stream_options", "stream_options include_usage", setting(asks_for_usage=False)),
    *map(_omissible, ("store", "diagnostics", "preserve_thinking", "service_tier")),
    Choice(
        "summary", "summary summaries display include_thoughts", setting(reasoning_summary=False)
    ),
    _option("top_p", "top_p"),
    Choice(
        "temperature",
        "temperature",
        remedies.other_temperature,
        lambda refusal: [refusal.plan.temperature],
        is_wanted=True,
    ),
    _option("stop", "stop stop_sequences stop_sequence"),
    _option("seed", "seed random_seed"),
    _option("parallel_tool_calls", "parallel_tool_calls disable_parallel_tool_use"),
    Choice(
        "tool_choice",
        "tool_choice forced_tool forces_tool forced_function function_calling_config",
        remedies.other_forcing,
        lambda refusal: ["auto"],
    ),
    Choice(
        "output_schema",
        "response_format json_schema text_format output_format output_config strict json_mode"
        " response_mime_type response_json_schema response_schema structured_output"
        " structured_outputs compiled compilation compiling grammar",
        remedies.other_output,
    ),
    Choice(
        "strict_tools", "strict", setting(lacks=("strict",), omits=("tools.strict",)), inside=True
    ),
    Choice(
        "max_tokens",
        "max_tokens max_completion_tokens max_output_tokens max_new_tokens max_gen_len num_predict"
        " maximum_tokens output_tokens completion_tokens in_the_completion in_the_output"
        " tokens_of_output afford",
        remedies.other_limit,
        totals_in,
        also=("context_overflow", "quota", "rate_limit"),
    ),
    Choice(
        "reasoning",
        "reasoning reasoning_effort effort think thinking enable_thinking thinking_budget"
        " thinking_level thinking_config budget_tokens",
        remedies.other_reasoning,
        # An error may list what it would take, and name neither the field nor what it got.
        lambda refusal: [*EFFORTS, "enabled", "adaptive", refusal.plan.thought.budget],
        is_wanted=True,
    ),
    Choice(
        "tool_schemas",
        "schema schemas input_schema function_parameters parameters_json_schema properties"
        f" $ref $defs any_of one_of all_of const grammar compile compiled {remedies.REGEX_WORDS} "
        + " ".join(sorted(LOOSE_KEYWORDS - {"not", "default", "maximum", "minimum", "contains"})),
        remedies.plainer_schemas,
        inside=True,
    ),
    Choice(
        "tool_names",
        "function_name tool_name",
        setting(tool_name="[a-zA-Z][a-zA-Z0-9_-]{0,63}"),
        inside=True,
    ),
    Choice(
        "call_ids",
        "tool_call_id tool_use_id call_id",
        setting(call_id="[a-zA-Z0-9]{9}"),
        inside=True,
    ),
    Choice(
        "system_messages",
        "system_role role_system system_message system_messages system_prompt system_prompts"
        " system_instruction developer_instruction instructions",
        remedies.other_system_role,
        lambda refusal: ["system", "developer"],
        inside=True,
    ),
    Choice(
        "turns",
        "role roles prefill last_message user_messages assistant_messages alternate",
        remedies.other_order,
        inside=True,
    ),
    Choice("calls", "tool_call tool_calls function_calls", remedies.single_calls, inside=True),
    Choice("stream", "stream streaming", remedies.other_delivery, is_wanted=True),
    Choice(
        "content",
        "content system input_text output_text annotations null",
        remedies.plainer_content,
        inside=True,
    ),
)
