"""Turns a reply's blocks into the parts of a message, and decides which calls may be run."""

from collections.abc import Sequence

from warmwire.adapters.codec.arguments import ToolSchemas, read_arguments, says_nothing
from warmwire.adapters.codec.reply import Block, Reply
from warmwire.adapters.codec.think_tags import thinking_and_answer
from warmwire.domain.errors import MalformedToolArgsError, TruncatedError
from warmwire.domain.messages import Opaque, Part, State, Text, Thinking, ToolCall
from warmwire.domain.text import one_line

_CUTS = {"max_tokens": "were cut off; raise max_tokens", "refusal": "were cut off by a refusal"}


def whole_parts(reply: Reply, schemas: ToolSchemas, *, streamed: bool) -> list[Part]:
    """The parts of a reply that has ended. Raises if any call's arguments are unusable."""
    parts: list[Part] = []
    seen: set[tuple[str, str, str]] = set()
    for block in reply.blocks:
        reply.flush(block)
        if block.kind == "opaque":
            parts.append(Opaque(block.state or {}))
        elif block.kind != "call":
            parts += _written(block, block.state or None)
        elif (call := (block.id, block.name, block.text)) not in seen or not block.id:
            # A host that repeats a whole call must not get it run twice.
            seen.add(call)
            if block.name == reply.output_tool:
                parts.append(Text(block.text or "{}"))
            else:
                parts.append(_call(reply, block, len(parts), schemas, streamed))
    if reply.stop_reason == "refusal":
        # The vendor has disowned the turn, so nothing in it may be run.
        return [part for part in parts if not isinstance(part, ToolCall)]
    return parts


def partial_parts(reply: Reply) -> list[Part]:
    """The text and thinking so far, without state, which may be incomplete."""
    written = (block for block in reply.blocks if block.kind in ("text", "thinking"))
    return [part for block in written for part in _written(block, None)]


def name_the_call(error: MalformedToolArgsError, reply: Reply) -> None:
    """Fill in the call that a vendor rejected: the first that cannot be read, or else the last."""
    calls = [block for block in reply.blocks if block.kind == "call"]
    if calls and error.text is None:
        for call in calls:
            reply.flush(call)
        unreadable = (call for call in calls if read_arguments(call.text) is None)
        call = next(unreadable, calls[-1])
        error.call_id, error.text = call.id or None, call.text
        error.name = reply.tool_names.get(call.name, call.name)


def _written(block: Block, state: State | None) -> Sequence[Part]:
    thought, text = thinking_and_answer(block.text) if block.tags else ("", block.text)
    parts: list[Part] = [Thinking(thought)] if thought else []
    if text or state:
        parts.append((Text if block.kind == "text" else Thinking)(text, state=state))
    return parts


def _call(
    reply: Reply, block: Block, position: int, schemas: ToolSchemas, streamed: bool
) -> ToolCall:
    if not (isinstance(block.id, str) and isinstance(block.name, str) and block.name):
        raise ValueError("a tool call has no usable name or id")
    text, name = block.text, reply.tool_names.get(block.name, block.name)
    only_begun = not text.strip()
    ending = reply.stop_reason if block is reply.blocks[-1] else "stop"
    if only_begun and streamed and ending == "unknown":
        raise TruncatedError("the stream ended at the start of a tool call, with no stop reason")
    call_id = block.id or reply.mint_id(block.name, text, position)
    takes_none = says_nothing(text) and not schemas.of(name).get("required")
    args = {} if takes_none else read_arguments(text)
    cut = _CUTS.get(ending)
    if args is None or (cut and (reply.cut_calls_parse or only_begun)):
        fault = cut or "are not a JSON object"
        error = MalformedToolArgsError(f"the arguments for {one_line(name, 64)} {fault}")
        error.call_id, error.name, error.text = call_id, name, text
        raise error
    return ToolCall(call_id, name, args, state=block.state or None)
