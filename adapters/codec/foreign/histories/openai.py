"""Histories in OpenAI's formats: either of them on the way in, and Chat Completions out."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import msgspec

from warmwire.adapters.codec.dialects import ERROR_PREFIX, Json, anthropic_messages, given
from warmwire.adapters.codec.dialects.openai_chat import DIALECT
from warmwire.adapters.codec.dialects.openai_chat.encode import call_of, part_of
from warmwire.adapters.codec.dialects.openai_chat.read import read_turn
from warmwire.adapters.codec.foreign.histories import litellm
from warmwire.adapters.codec.foreign.histories.openai_items import is_item, read_item
from warmwire.adapters.codec.foreign.histories.openai_parts import (
    arguments_of,
    input_part,
    instructions,
)
from warmwire.adapters.codec.foreign.histories.values import (
    NoEquivalent,
    as_dict,
    as_message,
    as_sent,
    at_index,
    check_fields,
    numbered,
    other_fields,
    reply_of,
    spelt_like,
    string,
    text_in,
    without_foreign,
)
from warmwire.domain.history.media import as_shown
from warmwire.domain.history.messages import (
    Assistant,
    Message,
    Opaque,
    Part,
    Summary,
    System,
    Text,
    Thinking,
    ToolCall,
    ToolChange,
    ToolResult,
    User,
    parts_of,
    speaker_label,
)

_THINKING_FIELDS = ("reasoning_content", "reasoning")
_REPLY_FIELDS = (
    *("role", "name", "content", "refusal", "annotations", "tool_calls", "parsed"),
    "reasoning_details",
)


def read_history(history: Iterable[Any], provider: str, model: str | None) -> list[Message]:
    """With a `model`, the replies are taken to be from that model at `provider`."""
    messages: list[Message] = []
    after_item = False
    for index, element in numbered(history):
        with at_index(index):
            wire = as_dict(element)
            item = is_item(wire)
            read = read_item(index, wire) if item else _messages(index, wire)
        if item or after_item:
            messages[-1:] = _joined(messages[-1:], read)
        else:
            messages += read
        after_item = item
    if model is None:
        return messages
    origin: Json = {"provider": provider, "model": model}
    return [replace(m, **origin) if isinstance(m, Assistant) else m for m in messages]


def _joined(last: Sequence[Message], new: Sequence[Message]) -> list[Message]:
    """Responses writes one reply as several items, which become one message."""
    both = [*last, *new]
    replies = [message for message in both if isinstance(message, Assistant)]
    if len(replies) < 2:
        return both
    parts = [part for reply in replies for part in parts_of(reply)]
    first, second = replies
    if second.name or second.extras:
        return both
    return [replace(first, content=parts, dialect=first.dialect or second.dialect)]


def _messages(index: int, message: Json) -> Sequence[Message]:
    turn, content = read_turn(index, message), message.get("content")
    blocks = turn.wire["content"]
    if turn.role == "assistant":
        return [_reply(litellm.lifted(message), blocks)]
    if message["role"] == "function":
        raise NoEquivalent("a result with no call id", "use the role 'tool'")
    if turn.role == "result":
        # The tool's name is in its call as well.
        check_fields(message, "role", "content", "tool_call_id", "name")
        result = spelt_like(content, [input_part(block) for block in blocks])
        return [ToolResult(string(message, "tool_call_id"), result)]
    check_fields(message, "role", "content", "name")
    name = _name(message)
    if turn.role == "system":
        label = f"{speaker_label(name)}\n" if name else ""
        return [System(label + instruction.text) for instruction in instructions(blocks)]
    return [User(spelt_like(content, [input_part(block) for block in blocks]), name=name)]


def _name(message: Json) -> str | None:
    return string(message, "name") if message.get("name") else None


def _reply(message: Json, blocks: list[Json]) -> Assistant:
    check_fields(message, *_REPLY_FIELDS, *_THINKING_FIELDS, *litellm.FIELDS)
    said, content = _said(message, blocks), message.get("content")
    thinking, dialect = _thinking(message), DIALECT.name
    if signed := litellm.thinking_blocks(message):
        # `reasoning_content` is then the same thinking again, without its signatures.
        thinking = [*signed, *(thinking if message.get("reasoning_details") else ())]
        # A reply's state is of one format, and of a call's only `caller` is Anthropic's.
        states = [getattr(part, "state", None) or {} for part in said]
        if thinking == signed and all(state.keys() <= {"caller"} for state in states):
            dialect = anthropic_messages.DIALECT.name
    parts = [*thinking, *said]
    is_plain = isinstance(content, str) and parts in ([], [Text(content)])
    reply = reply_of(content if is_plain else parts, dialect)
    return replace(reply, name=_name(message), extras=litellm.extras(message))


def _said(message: Json, blocks: list[Json]) -> list[Part]:
    texts = [_reply_text(block) for block in blocks]
    if message.get("refusal"):
        texts.append(Text(string(message, "refusal")))
    if texts and message.get("annotations"):
        texts[0] = Text(texts[0].text, state={"annotations": message["annotations"]})
    return [*texts, *map(_call, message.get("tool_calls") or ())]


def _reply_text(block: Json) -> Text:
    if block["type"] not in ("text", "refusal"):
        raise NoEquivalent(f"a {block['type']!r} part in a reply")
    return text_in(block) if block["type"] == "text" else Text(string(block, "refusal"))


def _thinking(message: Json) -> list[Part]:
    field = next(filter(message.get, _THINKING_FIELDS), None)
    state = given(field=field, reasoning_details=message.get("reasoning_details") or None)
    return [Thinking(string(message, field) if field else "", state=state)] if state else []


def _call(call: Json) -> ToolCall:
    if (custom := call.get("custom")) and custom.get("name"):
        args = {"input": string(custom, "input")}
        return ToolCall(string(call, "id"), string(custom, "name"), args, state={"type": "custom"})
    if "function" not in call:
        raise NoEquivalent(f"a tool call of the type {call.get('type')!r}")
    function, state = call["function"], other_fields(call, "id", "function", "index")
    name = string(function, "name")
    return ToolCall(string(call, "id"), name, arguments_of(function), state=state or None)


def write_history(messages: Iterable[Message], *, drop_foreign: bool) -> list[Json]:
    history = []
    for index, item in as_sent(messages):
        with at_index(index):
            if message := without_foreign(as_message(item), _is_foreign, drop=drop_foreign):
                history.append(msgspec.to_builtins(_written(message)))
    return history


def _own_state(part: Part, reply: Assistant) -> Json:
    """What the vendor attached to a part, if it did so in this format."""
    native = reply.dialect in (None, DIALECT.name)
    return (getattr(part, "state", None) if native else None) or {}


def _is_foreign(part: Part, reply: Assistant) -> bool:
    if isinstance(part, Thinking):
        return _own_state(part, reply).keys().isdisjoint({"field", "reasoning_details"})
    return isinstance(part, Opaque)


def _written(message: Message) -> Json:
    assert not isinstance(message, Summary)
    if isinstance(message, ToolChange):
        raise NoEquivalent("a ToolChange", "leave it out, and send the tools as they now are")
    if isinstance(message, System):
        return {"role": "system", "content": message.text}
    if isinstance(message, Assistant):
        return _written_reply(message)
    parts = [as_shown(part) for part in parts_of(message)]
    if isinstance(message, User):
        content = spelt_like(message.content, list(map(part_of, parts)))
        return given(role="user", content=content, name=message.name)
    texts = [part.text for part in parts if isinstance(part, Text)]
    if len(texts) < len(parts):
        raise NoEquivalent("a file in a tool's result", "move it to a User message")
    if message.is_error:
        texts[:1] = [ERROR_PREFIX + "".join(texts[:1])]
    return {"role": "tool", "tool_call_id": message.call_id, "content": _content(texts) or ""}


def _written_reply(reply: Assistant) -> Json:
    fields = given(name=reply.name) | (reply.extras or {})
    texts = []
    for part in parts_of(reply):
        state = _own_state(part, reply)
        if isinstance(part, Text):
            texts.append(part.text)
            fields |= given(annotations=state.get("annotations"))
        elif isinstance(part, ToolCall):
            fields.setdefault("tool_calls", []).append(call_of(part, state))
        elif isinstance(part, Thinking):
            fields |= given(reasoning_details=state.get("reasoning_details"))
            if name := state.get("field"):
                fields[name] = fields.get(name, "") + part.text
        else:
            raise NoEquivalent(f"{type(part).__name__} in a reply")
    return {"role": "assistant", "content": _content(texts), **fields}


def _content(texts: list[str]) -> str | list[Json] | None:
    if len(texts) > 1:
        return [part_of(Text(text)) for text in texts]
    return texts[0] if texts else None
