"""A Chat Completions request as a prompt."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import msgspec

from warmwire.adapters.simulator import checks, openai
from warmwire.adapters.simulator.chat.rules import ChatBody, ChatMessage, check
from warmwire.adapters.simulator.models import Endpoint, Model
from warmwire.adapters.simulator.prompt import MINUTE, Caching, Prompt, PromptBlock
from warmwire.adapters.simulator.shapes import Json, need, objects, parts, reject


def read(raw: bytes, endpoint: Endpoint) -> Prompt:
    body = msgspec.json.decode(raw, type=ChatBody)
    model = endpoint.model(body.model)
    check(body, model)
    caching = openai.caching_for(body, model)
    blocks, tools = _tools(body, model, caching)
    if body.response_format:
        blocks.append(PromptBlock.from_json("format", "", body.response_format))
    conversation_start = None
    for index, message in enumerate(body.messages):
        if conversation_start is None and message.role not in ("system", "developer"):
            conversation_start = len(blocks)
        blocks += _blocks(message, model, caching, f"messages[{index}]")
    if blocks:
        _mark(blocks[-1], {"cache_control": body.cache_control}, model, caching, "body")

    markers = [block.marker for block in blocks if block.marker]
    if markers and model.family not in ("gpt", "deepseek"):
        checks.check_markers(markers)
        caching = replace(caching, mode="markers")
    reasoning = body.reasoning_effort, body.reasoning, body.thinking
    tier, serial_calls = openai.tier_of(body, model), body.parallel_tool_calls is False
    if model.family == "claude":
        has_images = any(block.kind == "image_url" for block in blocks)
        settings = PromptBlock.settings(body.tool_choice or "auto", reasoning, has_images)
        blocks.insert(len(blocks) if conversation_start is None else conversation_start, settings)
    else:
        routing = body.prompt_cache_key, tier, serial_calls and model.family == "gpt"
        blocks.insert(0, PromptBlock.settings(routing, reasoning, body.verbosity))

    newer_limit = None if model.family == "deepseek" else body.max_completion_tokens
    return Prompt(
        model,
        blocks,
        caching,
        stream=bool(body.stream),
        limit=newer_limit or body.max_tokens,
        tools=tools,
        forced_tool=_forced_tool(body.tool_choice, tools, model),
        reports_usage=model.routed or bool((body.stream_options or {}).get("include_usage")),
        limit_field="max_completion_tokens" if newer_limit else "max_tokens",
        stop_sequences=body.stop_sequences,
        one_call_at_a_time=serial_calls,
        tier=tier,
    )


def _forced_tool(choice: str | Json | None, tools: Sequence[str], model: Model) -> str | None:
    def name_in(owner: Json) -> object:
        return need(owner, "function", dict, "tool_choice").get("name")

    if not isinstance(choice, dict):
        return checks.forced_tool(None, choice in ("required", "any"), tools, model)
    if choice.get("type") == "allowed_tools":
        subset = need(choice, "allowed_tools", dict, "tool_choice")
        allowed = objects(subset.get("tools"), "tool_choice.allowed_tools.tools")
        names = [name_in(tool) for tool in allowed if tool.get("type") == "function"]
        return openai.forced_among(names, subset.get("mode"), tools, model)
    named = name_in(choice) if choice.get("type") == "function" else None
    return checks.forced_tool(named, False, tools, model)


def _tools(body: ChatBody, model: Model, caching: Caching) -> tuple[list[PromptBlock], list[str]]:
    blocks, names = [], []
    for index, tool in enumerate(body.tools or ()):
        where, definition = f"tools[{index}]", tool
        if tool.get("type", "function") == "function":
            definition = need(tool, "function", dict, where)
            names.append(openai.function_name(definition, model, f"{where}.function"))
        blocks.append(PromptBlock.from_json("tool", "", definition))
        if model.family == "claude":
            _mark(blocks[-1], tool, model, caching, where)
    return blocks, names


def _blocks(message: ChatMessage, model: Model, caching: Caching, where: str) -> list[PromptBlock]:
    blocks = []
    details = message.reasoning_details or ()
    thinking = "".join(str(detail.get("text") or "") for detail in details)
    if thinking := thinking or message.reasoning_content or message.reasoning or "":
        blocks.append(PromptBlock.of("thinking", "", thinking))
    blocks += _content(message, model, caching, where)
    for call in message.tool_calls or ():
        blocks.append(
            PromptBlock.of("tool_use", (call.id, call.function.name), call.function.arguments)
        )
        _mark(blocks[-1], {"cache_control": call.cache_control}, model, caching, where)
    if blocks:
        _mark(blocks[-1], {"cache_control": message.cache_control}, model, caching, where)
    return blocks


def _content(
    message: ChatMessage, model: Model, caching: Caching, where: str
) -> Iterator[PromptBlock]:
    for number, part in enumerate(parts(message.content, where)):
        at, label = f"{where}.content[{number}]", (message.role, message.tool_call_id, number)
        kind = need(part, "type", str, at)
        if kind == "text":
            block = PromptBlock.of(kind, label, need(part, "text", str, at))
        else:
            block = PromptBlock.from_json(kind, label, part)
        if message.role == "tool":
            block.kind = "tool_result"
        block.marker = openai.breakpoint_on(part, model, caching, at)
        _mark(block, part, model, caching, at)
        yield block


def _mark(block: PromptBlock, owner: Json, model: Model, caching: Caching, where: str) -> None:
    """Apply a `cache_control`. Only Claude honours its `ttl`, and OpenAI's own API ignores it."""
    asked = checks.marker_on(owner, model, where)
    if asked is None or model.at_openai:
        return
    if model.family == "claude":
        if not block.tokens:
            reject(f"{where}: cache_control cannot be set for empty text blocks")
        block.marker = asked
    else:
        block.marker = int(caching.lifetime) if caching.mode == "breakpoints" else 5 * MINUTE
