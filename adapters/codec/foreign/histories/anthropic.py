"""Histories in the Messages format."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any

import msgspec

from warmwire.adapters.codec.dialects import Json, given
from warmwire.adapters.codec.dialects.anthropic_messages import DIALECT
from warmwire.adapters.codec.dialects.anthropic_messages.encode import block_of, change_blocks
from warmwire.adapters.codec.dialects.anthropic_messages.read import read_turn
from warmwire.adapters.codec.foreign.histories.values import (
    NoEquivalent,
    as_dict,
    as_message,
    as_sent,
    at_index,
    check_fields,
    from_base64,
    numbered,
    other_fields,
    remote,
    reply_of,
    spelt_like,
    string,
    text_in,
    without_foreign,
)
from warmwire.domain.history.media import text_of
from warmwire.domain.history.messages import (
    PDF,
    Assistant,
    Document,
    Image,
    InputPart,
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
from warmwire.domain.history.tools import Tool


def read_history(history: Iterable[Any], provider: str, model: str | None) -> list[Message]:
    """With a `model`, the replies are taken to be from that model at `provider`."""
    messages: list[Message] = []
    for index, item in numbered(history):
        with at_index(index):
            messages += _messages(index, as_dict(item))
    if model is None:
        return messages
    origin: Json = {"provider": provider, "model": model, "dialect": DIALECT.name}
    return [replace(m, **origin) if isinstance(m, Assistant) else m for m in messages]


def _messages(index: int, message: Json) -> Iterator[Message]:
    turn, content = read_turn(index, message), message["content"]
    blocks = turn.wire["content"]
    # A whole reply also has an id, usage and so on, which are no part of a history.
    if "usage" not in message:
        check_fields(message, "role", "content")
    if turn.role == "assistant":
        yield reply_of(spelt_like(content, [reply_part(b) for b in blocks]), DIALECT.name)
    elif turn.role == "system":
        yield from _instructions(blocks)
    elif turn.role == "user":
        yield User(spelt_like(content, [_input_part(block) for block in blocks]))
    else:
        pairs = zip(content, blocks, strict=True)
        for are_results, run in groupby(pairs, lambda pair: pair[1]["type"] == "tool_result"):
            if are_results:
                yield from (_result(original, block) for original, block in run)
            else:
                yield User([_input_part(block) for _, block in run])


def _instructions(blocks: list[Json]) -> Iterator[Message]:
    for are_text, run in groupby(blocks, lambda block: block["type"] == "text"):
        if are_text:
            yield from (System(text_in(block).text) for block in run)
        else:
            yield _tool_change(list(run))


def _tool_change(blocks: list[Json]) -> ToolChange:
    added: dict[str, Tool] = {}
    removed = []
    for block in blocks:
        if block["type"] == "tool_removal":
            removed.append(block["tool"]["name"])
            added.pop(removed[-1], None)
        elif block["type"] == "tool_addition" and (tool := block["tool"].get("definition")):
            check_fields(tool, "name", "description", "input_schema", "strict")
            name = tool["name"]
            added[name] = Tool(
                name,
                tool.get("description") or "",
                tool["input_schema"],
                strict=bool(tool.get("strict")),
            )
        else:
            raise NoEquivalent(f"a system message's {block['type']!r} block of this form")
    return ToolChange(list(added.values()), removed)


def _result(original: Json, block: Json) -> ToolResult:
    check_fields(block, "tool_use_id", "content", "is_error")
    parts = [_input_part(inner) for inner in block["content"]]
    content = spelt_like(original.get("content") or "", parts)
    return ToolResult(string(block, "tool_use_id"), content, is_error=bool(block.get("is_error")))


def _input_part(block: Json) -> InputPart:
    kind = block["type"]
    if kind == "text":
        return text_in(block)
    if kind not in ("image", "document"):
        raise NoEquivalent(f"a {kind!r} block")
    source = block["source"]
    if (kind, source["type"]) == ("image", "url"):
        check_fields(block, "source")
        return Image.from_url(string(source, "url"))
    if source["type"] in ("url", "file"):
        raise remote(f"the {kind}")
    if source["type"] not in ("base64", "text"):
        raise NoEquivalent(f"a source of the type {source['type']!r}")
    is_text = source["type"] == "text"
    data = string(source, "data").encode() if is_text else from_base64(source["data"])
    if kind == "image":
        check_fields(block, "source")
        return Image(data, source["media_type"])
    cites = (block.get("citations") or {}).get("enabled")
    check_fields(block | {"citations": cites}, "source", "title")
    # Text has been decoded already, so a charset that came with it no longer holds.
    media_type = source["media_type"].partition(";")[0] if is_text else source["media_type"]
    return Document(data, media_type, name=block.get("title"))


def reply_part(block: Json) -> Part:
    kind = block["type"]
    if kind == "text":
        state = other_fields(block, "text", "parsed_output")
        return Text(string(block, "text"), state=state or None)
    if kind == "tool_use":
        if not isinstance(block["input"], dict):
            raise TypeError("a tool call's input must be an object")
        state = other_fields(block, "id", "name", "input")
        call_id, name = string(block, "id"), string(block, "name")
        return ToolCall(call_id, name, block["input"], state=state or None)
    if kind == "thinking":
        return Thinking(string(block, "thinking"), state=other_fields(block, "thinking") or None)
    whole = {name: value for name, value in block.items() if name != "cache_control"}
    return Thinking("", state=whole) if kind == "redacted_thinking" else Opaque(whole)


def write_history(messages: Iterable[Message], *, drop_foreign: bool) -> list[Json]:
    history: list[Json] = []
    after_result = False
    for index, item in as_sent(messages):
        with at_index(index):
            message = without_foreign(as_message(item), _is_foreign, drop=drop_foreign)
            if message is None:
                continue
            if isinstance(message, Assistant) and not drop_foreign:
                _check_unlabelled(message)
            written: Json = msgspec.to_builtins(_written(message))
        # Results share a user message with each other, and with the blocks that follow them.
        if after_result and written["role"] == "user" and isinstance(written["content"], list):
            history[-1]["content"] += written["content"]
        else:
            history.append(written)
        after_result = isinstance(message, ToolResult)
    return history


def _check_unlabelled(reply: Assistant) -> None:
    if reply.name or reply.extras:
        what = "a reply's name, or another library's field on it,"
        raise NoEquivalent(what, "pass drop_foreign=True to leave it out")


def _is_native(message: Message) -> bool:
    return isinstance(message, Assistant) and message.dialect in (None, DIALECT.name)


def _is_foreign(part: Part, reply: Assistant) -> bool:
    return isinstance(part, Thinking | Opaque) and not (_is_native(reply) and part.state)


def _written(message: Message) -> Json:
    assert not isinstance(message, Summary)
    if isinstance(message, System):
        return {"role": "system", "content": message.text}
    if isinstance(message, ToolChange):
        if not (blocks := change_blocks(message)):
            raise NoEquivalent("an empty ToolChange")
        return {"role": "system", "content": blocks}
    if isinstance(message, User) and message.name:
        parts = [Text(speaker_label(message.name)), *parts_of(message)]
        return {"role": "user", "content": [_block(part, False) for part in parts]}
    native = _is_native(message)
    content = spelt_like(message.content, [_block(part, native) for part in parts_of(message)])
    if not isinstance(message, ToolResult):
        return {"role": "user" if isinstance(message, User) else "assistant", "content": content}
    result = {"type": "tool_result", "tool_use_id": message.call_id, "content": content}
    return {"role": "user", "content": [result | given(is_error=message.is_error or None)]}


def _block(part: Part, native: bool) -> Json:
    if isinstance(part, Document) and part.media_type != PDF:
        source = {"type": "text", "media_type": "text/plain", "data": text_of(part)}
        return given(type="document", source=source, title=part.name)
    if isinstance(part, Text | ToolCall) and not native:
        return block_of(replace(part, state=None))
    return block_of(part)
