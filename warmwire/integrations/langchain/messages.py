"""LangChain's messages and tools as warmwire's, and a reply as LangChain's."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    BaseMessage,
    ToolMessage,
    convert_to_openai_messages,
)
from langchain_core.messages.ai import UsageMetadata
from langchain_core.messages.tool import invalid_tool_call, tool_call, tool_call_chunk
from langchain_core.outputs import ChatGenerationChunk

import warmwire as ww
from warmwire.integrations._replies import STORED, FrameworkReply, converted, restored

# Where LangChain looks for thinking when the content is a string.
THINKING = "reasoning_content"
_SAID = ("text", "tool_call", "tool_use", "tool_call_chunk", "invalid_tool_call")


def history_of(messages: Sequence[BaseMessage]) -> list[ww.Message]:
    history: list[ww.Message] = []
    for index, message in enumerate(messages):
        if isinstance(message, AIMessage):
            history.append(_assistant(message))
            continue
        # As blocks, so that each of a system prompt's can be cached by itself.
        dicts = convert_to_openai_messages([_without_text_files(message)], text_format="block")
        read = converted(index, dicts)
        failed = isinstance(message, ToolMessage) and message.status == "error"
        history += [
            replace(m, is_error=True) if failed and isinstance(m, ww.ToolResult) else m
            for m in read
        ]
    return history


def _without_text_files(message: BaseMessage) -> BaseMessage:
    """LangChain's own converter refuses its `text-plain` block."""

    def as_text(block: Any) -> Any:
        if not (isinstance(block, dict) and block.get("type") == "text-plain" and "text" in block):
            return block
        return "\n\n".join(filter(None, map(block.get, ("title", "context", "text"))))

    if isinstance(message.content, str):
        return message
    return message.model_copy(update={"content": list(map(as_text, message.content))})


def _assistant(message: AIMessage) -> ww.Assistant:
    calls = [ww.ToolCall(c["id"] or "", c["name"], c["args"]) for c in message.tool_calls]
    calls += [ww.ToolCall(c["id"] or "", c["name"] or "", {}) for c in message.invalid_tool_calls]
    text = str(message.text)
    if stored := message.additional_kwargs.get(STORED):
        return restored(stored, text, calls)
    # Another model wrote this. Its other blocks are handed on, to be reported as withheld.
    blocks: list[Any] = message.content_blocks
    parts = [ww.Opaque(b) for b in blocks if b.get("value", b).get("type") not in _SAID]
    return ww.Assistant([*parts, *filter(None, [text]), *calls], name=message.name)


def tool_of(tool: Mapping[str, Any] | ww.Tool | ww.WebSearch) -> ww.Tool | ww.WebSearch:
    """A tool, from the form that `bind_tools` leaves it in."""
    if isinstance(tool, ww.Tool | ww.WebSearch):
        return tool
    if "function" not in tool:
        raise ValueError(
            f"the built-in tool {tool.get('type')!r} is one vendor's own; "
            "bind a function, or warmwire.WebSearch()"
        )
    function = tool["function"]
    return ww.Tool(
        function["name"],
        function.get("description") or "",
        function.get("parameters") or {"type": "object", "properties": {}},
        strict=bool(function.get("strict")),
    )


def whole_message(reply: FrameworkReply, request: ww.Request) -> AIMessage:
    result = reply.result
    thinking = {THINKING: result.thinking} if result.thinking else {}
    return AIMessage(
        reply.text,
        tool_calls=[tool_call(id=c.id, name=c.name, args=c.args) for c in result.tool_calls],
        invalid_tool_calls=[
            invalid_tool_call(id=c.id, name=c.name, args=c.text, error=c.reason)
            for c in reply.unusable
        ],
        additional_kwargs={**thinking, STORED: reply.stored},
        response_metadata=reply.facts(request.session_id),
        usage_metadata=_usage(result.usage),
    )


def chunks_of(chunk: ww.Chunk, request: ww.Request) -> Iterator[ChatGenerationChunk]:
    """LangChain runs whatever the pieces add up to, so calls and typed output come whole, last."""
    if isinstance(chunk, ww.TextDelta) and request.output_schema is None:
        yield _chunk(chunk.text)
    elif isinstance(chunk, ww.ThinkingDelta):
        yield _chunk(additional_kwargs={THINKING: chunk.text})
    elif isinstance(chunk, ww.Done):
        yield from last_chunks(FrameworkReply(chunk.result), request)


def last_chunks(reply: FrameworkReply, request: ww.Request) -> Iterator[ChatGenerationChunk]:
    if request.output_schema is not None:
        yield _chunk(reply.text)
    calls = [(c.id, c.name, json.dumps(c.args)) for c in reply.result.tool_calls]
    calls += [(c.id, c.name, c.marked) for c in reply.unusable]
    for index, (call_id, name, args) in enumerate(calls):
        call = tool_call_chunk(id=call_id, name=name, args=args, index=index)
        yield _chunk(tool_call_chunks=[call])
    yield _chunk(
        additional_kwargs={STORED: reply.stored},
        response_metadata=reply.facts(request.session_id),
        usage_metadata=_usage(reply.result.usage),
        chunk_position="last",
    )


def _chunk(text: str = "", **fields: Any) -> ChatGenerationChunk:
    return ChatGenerationChunk(message=AIMessageChunk(content=text, **fields))


def _usage(usage: ww.Usage) -> UsageMetadata | None:
    if usage.input_tokens is None or usage.output_tokens is None:
        return None

    def known(**counts: int | None) -> Any:
        return {name: count for name, count in counts.items() if count is not None}

    return UsageMetadata(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        total_tokens=usage.input_tokens + usage.output_tokens,
        input_token_details=known(
            cache_read=usage.cache_read_input_tokens, cache_creation=usage.cache_write_input_tokens
        ),
        output_token_details=known(reasoning=usage.reasoning_tokens),
    )
