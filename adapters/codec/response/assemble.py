"""Turns a reply's blocks into the parts of a message, and decides which calls may be run."""

from collections.abc import Sequence

from warmwire.adapters.codec.dialects import SCHEMA_BROKEN, Block, Reply, thinking_and_answer
from warmwire.adapters.codec.response.arguments import (
    ToolSchemas,
    read_arguments,
    says_nothing,
    told_once,
)
from warmwire.adapters.codec.response.calls import gather_calls
from warmwire.domain.errors import MalformedToolArgsError, TruncatedError
from warmwire.domain.history.messages import Opaque, Part, State, Text, Thinking, ToolCall
from warmwire.domain.text import one_line

_CUTS = {"max_tokens": "were cut off; raise max_tokens", "refusal": "were cut off by a refusal"}


def whole_parts(
    reply: Reply, schemas: ToolSchemas, *, streamed: bool
) -> tuple[list[Part], MalformedToolArgsError | None]:
    """The usable parts of a reply that has ended, and the error for the calls that are not."""
    parts: list[Part] = []
    errors: list[MalformedToolArgsError] = []
    gather_calls(reply, schemas)
    for block in reply.blocks:
        reply.flush(block)
    calls = _distinct_calls(reply)
    for block in reply.blocks:
        if block.kind == "opaque":
            parts.append(Opaque(block.state or {}))
        elif block.kind != "call":
            parts += _written(block, block.state or None)
        elif block in calls and block.name == reply.output_tool:
            parts.append(Text(told_once(block.pieces) or "{}"))
        elif block in calls:
            try:
                parts.append(_call(reply, block, len(parts) + len(errors), schemas, streamed))
            except MalformedToolArgsError as error:
                errors.append(error)
    if reply.stop_reason == "refusal":
        # The vendor has disowned the turn, so nothing in it may be run.
        parts = [part for part in parts if not isinstance(part, ToolCall)]
    if not errors:
        return parts, None
    errors[0].args = ("; ".join(error.message for error in errors),)
    errors[0].others = tuple(errors[1:])
    return parts, errors[0]


def partial_parts(reply: Reply) -> list[Part]:
    """The text and thinking so far, without state, which may be incomplete."""
    written = (block for block in reply.blocks if block.kind in ("text", "thinking"))
    return [part for block in written for part in _written(block, None)]


def name_the_call(
    error: MalformedToolArgsError, found: MalformedToolArgsError | None, reply: Reply
) -> bool:
    """Fill in the call that a vendor rejected: one that we `found` unusable, or else the last.

    True if that clears the turn's other calls. A call that breaks its schema can still be read.
    """
    calls = [block for block in reply.blocks if block.kind == "call"]
    if error.text is not None:
        error.others = (found, *found.others) if found else ()
        return True
    if found:
        error.call_id, error.name, error.text = found.call_id, found.name, found.text
        error.others = found.others
    elif calls:
        error.call_id, error.text = calls[-1].id or None, calls[-1].text
        error.name = reply.tool_names.get(calls[-1].name, calls[-1].name)
    return found is not None and error.code != SCHEMA_BROKEN


def _written(block: Block, state: State | None) -> Sequence[Part]:
    thought, text = thinking_and_answer(block.text) if block.tags else ("", block.text)
    parts: list[Part] = [Thinking(thought)] if thought else []
    if text or state:
        parts.append((Text if block.kind == "text" else Thinking)(text, state=state))
    return parts


def _distinct_calls(reply: Reply) -> set[Block]:
    """The calls without those that are blank, or that repeat another, id and all.

    A different call under an id that is taken loses that id, so that each can have its result.
    """
    calls = [block for block in reply.blocks if block.kind == "call"]
    said = [block for block in calls if block.name or block.text.strip() not in ("", "{}")]
    # Where an id is all that came of a turn's calls, the turn must not look finished.
    calls = said or [block for block in calls if block.id]
    by_id: dict[str, list[Block]] = {}
    for block in calls:
        by_id.setdefault(block.id, []).append(block)
    kept = set(by_id.pop("", ()))
    for first, *others in by_id.values():
        if others:
            # A call may be announced in one place, and given in another.
            given = {block.name for block in (first, *others) if block.pieces}
            distinct: dict[object, Block] = {}
            for block in (first, *others):
                if block.pieces or block.name not in given:
                    args = read_arguments(told_once(block.pieces))
                    distinct.setdefault(
                        (block.name, block.text if args is None else repr(args)), block
                    )
            first, *others = distinct.values()
        for block in others:
            block.id = ""
        kept.update((first, *others))
    return kept


def _call(
    reply: Reply, block: Block, position: int, schemas: ToolSchemas, streamed: bool
) -> ToolCall:
    if not (isinstance(block.id, str) and isinstance(block.name, str)):
        raise ValueError("a tool call's name or id is not text")
    text, name = block.text, reply.tool_names.get(block.name, block.name)
    only_begun = not text.strip()
    ending = reply.stop_reason if block is reply.blocks[-1] else "stop"
    if only_begun and streamed and ending == "unknown":
        raise TruncatedError("the stream ended at the start of a tool call, with no stop reason")
    call_id = block.id or reply.mint_id(block.name, text, position)
    takes_none = says_nothing(text) and not schemas.of(name).get("required")
    args = {} if takes_none else read_arguments(text)
    cut = _CUTS.get(ending)
    # What is left of a cut can pass for a repetition.
    if args is None and not cut:
        args = read_arguments(told_once(block.pieces))
    if args is None or not name or (cut and (reply.cut_calls_parse or only_begun)):
        fault = f"the arguments for {one_line(name, 64)} {cut or 'are not a JSON object'}"
        error = MalformedToolArgsError(fault if name else "a tool call has no name")
        error.call_id, error.name, error.text = call_id, name, text
        raise error
    return ToolCall(call_id, name, args, state=block.state or None)
