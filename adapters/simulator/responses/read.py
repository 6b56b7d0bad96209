"""A Responses request as a prompt."""

from collections.abc import Iterator, Sequence
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from warmwire.adapters.simulator import checks, openai
from warmwire.adapters.simulator.models import Endpoint, Model
from warmwire.adapters.simulator.prompt import Caching, Prompt, PromptBlock, seal
from warmwire.adapters.simulator.responses.tools import ResponsesTools
from warmwire.adapters.simulator.shapes import Json, Rejection, need, objects, parts, reject

_INPUT_PARTS = ("input_text", "input_image", "input_file")
_OUTPUT_PARTS = ("output_text", "refusal")


class ReasoningConfig(Struct):
    effort: str | None = None
    summary: str | None = None


class TextOptions(Struct):
    format: Json | None = None
    verbosity: str | None = None


class ResponsesBody(openai.OpenAIBody, kw_only=True):
    input: str | list[Json]
    instructions: str | None = None
    max_output_tokens: Annotated[int, Meta(ge=16)] | None = None
    reasoning: ReasoningConfig | None = None
    text: TextOptions | None = None
    stream_options: Json | None = None
    store: bool | None = None
    previous_response_id: str | None = None
    conversation: str | Json | None = None


def read(raw: bytes, endpoint: Endpoint) -> Prompt:
    body = msgspec.json.decode(raw, type=ResponsesBody)
    model = endpoint.model(body.model)
    effort = body.reasoning.effort if body.reasoning else None
    text = body.text or TextOptions()
    _check_settings(body, model, effort)
    items = [{"role": "user", "content": body.input}] if isinstance(body.input, str) else body.input
    _check_items(items, model, stored=body.store is not False)

    caching = openai.caching_for(body, model)
    tier, serial_calls = openai.tier_of(body, model), body.parallel_tool_calls is False
    tools = ResponsesTools(model)
    declared = [PromptBlock.settings(serial_calls), *tools.declare(body.tools or [])]
    formats = []
    if text.format and text.format.get("type") != "text":
        formats.append(PromptBlock.from_json("format", "", text.format))
    instructions = PromptBlock.of("text", "instructions", body.instructions or "")
    instructions_last = model.since("gpt", 6, 2)
    conversation = [] if instructions_last else [instructions]
    for index, item in enumerate(items):
        conversation += _blocks(item, model, caching, tools, f"input[{index}]")
    sections = {
        "model_changed": [PromptBlock.settings(model.name)],
        "prompt_cache_key_changed": [PromptBlock.settings(body.prompt_cache_key)],
        "service_tier_changed": [PromptBlock.settings(tier)],
        "reasoning_effort_changed": [PromptBlock.settings(effort)],
        "verbosity_changed": [PromptBlock.settings(text.verbosity)],
        "tools_changed": declared,
        "text_format_changed": formats,
        "input_changed": conversation,
    }

    options = body.prompt_cache_options or openai.CacheOptions()
    if not items and not (options.prewarm and body.instructions):
        reject("Missing required parameter: 'input'.")
    return Prompt(
        model,
        [block for section in sections.values() for block in section],
        caching,
        stream=bool(body.stream),
        limit=0 if options.prewarm else body.max_output_tokens,
        tools=tools.names,
        forced_tool=tools.forced_by(body.tool_choice),
        uncached_tokens=instructions.tokens if instructions_last else 0,
        namespaced_tools=tools.namespaced,
        limit_field="max_output_tokens",
        one_call_at_a_time=serial_calls,
        tier=tier,
        compared_with=options.comparison_response_id,
        sections=sections,
    )


def _check_settings(body: ResponsesBody, model: Model, effort: str | None) -> None:
    openai.check_effort(effort, model, "reasoning.effort")
    for name in ("stop", "seed"):
        if getattr(body, name) is not None:
            raise Rejection("unknown_field", param=name)
    openai.check_settings(body, model, effort)
    if compared := (body.prompt_cache_options or openai.CacheOptions()).comparison_response_id:
        param = "prompt_cache_options.comparison_response_id"
        checks.allow(model, "diagnostics", param)
        if not compared.startswith("resp"):
            reject(f"Invalid '{param}': expected an id that begins with 'resp'.", param)
    if body.previous_response_id or body.conversation:
        reject("The simulated vendor stores no responses: send the whole conversation as input.")
    if body.text and body.text.format:
        openai.check_strictness(body.text.format, "schema", model, "text.format")
    if body.stream_options is not None:
        checks.allow(model, "stream_options", "stream_options")
    if body.reasoning and body.reasoning.summary and model.refuses("summary"):
        reject(
            "Your organization must be verified to generate reasoning summaries.",
            "reasoning.summary",
            "unsupported_value",
        )


def _blocks(
    item: Json, model: Model, caching: Caching, tools: ResponsesTools, where: str
) -> Iterator[PromptBlock]:
    def content(label: str, field: str, allowed: Sequence[str]) -> Iterator[PromptBlock]:
        if item.get(field) is None:
            reject(f"Missing required parameter: '{where}.{field}'.")
        for number, part in enumerate(parts(item[field], f"{where}.{field}", allowed[0])):
            at = f"{where}.{field}[{number}]"
            kind = need(part, "type", str, at)
            if kind not in allowed:
                reject(f"{at}: Invalid value: '{kind}'. Supported values: {', '.join(allowed)}.")
            if kind == allowed[0]:
                block = PromptBlock.of("text", (label, number), need(part, "text", str, at))
            else:
                block = PromptBlock.from_json(kind, (label, number), part)
            if kind in _INPUT_PARTS:
                block.marker = openai.breakpoint_on(part, model, caching, at)
            else:
                _require_unmarked(part, at)
            yield block

    _require_unmarked(item, where)
    match item.get("type", "message"):
        case "message":
            role = need(item, "role", str, where)
            if role not in ("user", "assistant", "system", "developer"):
                reject(f"{where}.role: Invalid value: '{role}'.")
            allowed = _OUTPUT_PARTS if role == "assistant" else _INPUT_PARTS
            yield from content(f"{role} {item.get('phase')}", "content", allowed)
        case "function_call":
            label = item["call_id"], checks.identifier(item, "name", where)
            tools.check_call(item, where)
            yield PromptBlock.of("tool_use", label, need(item, "arguments", str, where))
        case "function_call_output":
            yield PromptBlock.of("tool_result", "", item["call_id"])
            yield from content("tool", "output", _INPUT_PARTS)
        case "reasoning":
            summary = objects(need(item, "summary", list, where), f"{where}.summary")
            text = "".join(need(part, "text", str, f"{where}.summary") for part in summary)
            yield PromptBlock.of("thinking", item.get("encrypted_content") or item.get("id"), text)
        case "additional_tools":
            yield from tools.add(item, where)
        case other:
            yield PromptBlock.from_json(str(other), "", item)


def _require_unmarked(owner: Json, where: str) -> None:
    if owner.get("prompt_cache_breakpoint") is not None:
        raise Rejection("unknown_field", param=f"{where}.prompt_cache_breakpoint")


def _check_items(items: Sequence[Json], model: Model, *, stored: bool) -> None:
    waiting: set[str] = set()
    called: set[str] = set()  # Built-in tools' calls may also be answered, but need not be.
    for index, item in enumerate(items):
        where, kind = f"input[{index}]", item.get("type")
        if kind == "reasoning":
            following = items[index + 1] if index + 1 < len(items) else {}
            _check_reasoning(item, following, model, stored)
        elif kind == "function_call":
            item_id, call_id = str(item.get("id") or "fc"), need(item, "call_id", str, where)
            if not item_id.startswith("fc") or len(item_id) > 64:
                reject(f"Invalid '{where}.id': expected at most 64 characters, beginning 'fc'.")
            if not 1 <= len(call_id) <= 64:
                reject(f"Invalid '{where}.call_id': expected 1 to 64 characters.")
            waiting.add(call_id)
        elif kind == "function_call_output":
            if (call_id := need(item, "call_id", str, where)) not in called:
                reject(f"No tool call found for function call output with call_id {call_id}.")
            waiting.discard(call_id)
        called.add(str(item.get("call_id")))
    if waiting:
        reject(f"No tool output found for function call {min(waiting)}.")


def _check_reasoning(item: Json, following: Json, model: Model, stored: bool) -> None:
    name, encrypted = str(item.get("id")), item.get("encrypted_content")
    if encrypted is None and not stored:
        reject(f"Item with id '{name}' not found. Items are not persisted when `store` is false.")
    if encrypted is not None and encrypted != seal(name, model):
        reject(
            f"The encrypted content for item {name} could not be verified.",
            code="invalid_encrypted_content",
        )
    from_model = bool(following) and following.get("role", "assistant") == "assistant"
    rewritten = not (following.get("id") or following.get("type"))
    if not from_model or (stored and rewritten):
        reject(
            f"Item '{name}' of type 'reasoning' was provided without its required following item.",
            "input",
        )
