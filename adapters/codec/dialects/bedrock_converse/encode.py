import re

from warmwire.adapters.codec.dialects.dialect import Draft, Plan
from warmwire.adapters.codec.dialects.shared.claude import (
    BINDING_BETA,
    drops_stale_thinking,
    thinking_fields,
)
from warmwire.adapters.codec.dialects.shared.fields import (
    ERROR_PREFIX,
    Json,
    arguments_text,
    given,
    joined_text,
    only,
)
from warmwire.adapters.codec.vendors import Vendor, bare_model, path_segment
from warmwire.domain.history.entries import Entry
from warmwire.domain.history.messages import Document, Image, Opaque, Part, Text, Thinking, ToolCall
from warmwire.domain.history.tools import Tool

# A cache point is a block of its own, so a slot is a list and the block to put it after.
Slot = tuple[list[Json], Json]
_COUNTED = ("messages", "system", "toolConfig", "additionalModelRequestFields")


def encode(plan: Plan) -> Draft:
    # Converse itself cannot forbid calls, so unless the model can, the tools are left out. With
    # no tool on offer it refuses tool blocks, so earlier calls are then retold as text.
    quirks, forbidden = plan.vendor.quirks, plan.tool_choice == "none"
    tools = [_tool(tool) for tool in plan.tools if quirks.forbids_calls or not forbidden]
    texts = [block.text for block in plan.system] if plan.takes_markers else [plan.system_text]
    system = [{"text": text} for text in texts if text]
    messages: list[Json] = []
    contents: list[list[Json]] = []
    slots: list[Slot | None] = []
    for entry in plan.entries:
        blocks = _blocks(entry, native_tools=bool(tools), has_status=quirks.result_status)
        role = "assistant" if entry.role == "assistant" else "user"
        if not messages or messages[-1]["role"] != role:
            messages.append({"role": role, "content": []})
        content = messages[-1]["content"]
        content += blocks
        contents.append(blocks)
        markable = [block for block in blocks if _takes_cache_point(block, plan)]
        slots.append((content, markable[-1]) if markable else None)

    model_fields = thinking_fields(plan)
    if drops_stale_thinking(plan):
        model_fields["anthropic_beta"] = [BINDING_BETA]
    if tools and forbidden:
        model_fields["tool_choice"] = {"type": "none"}
    body = given(
        inferenceConfig=given(
            maxTokens=plan.limit,
            temperature=plan.temperature,
            topP=plan.top_p,
            stopSequences=plan.stop,
        ),
        serviceTier=plan.tier and {"type": plan.tier},
        additionalModelRequestFields=model_fields or None,
        outputConfig=plan.output_schema and _output_config(plan.output_schema),
        toolConfig=given(tools=tools, toolChoice=_tool_choice(plan.tool_choice)) if tools else None,
        system=system or None,
        messages=messages,
    )
    action = "converse-stream" if plan.stream else "converse"
    return Draft(
        path=f"/model/{path_segment(plan.model)}/{action}",
        body=body,
        messages=contents,
        tool_slots=[(tools, tool) for tool in tools],
        system_slots=[(system, block) for block in system],
        message_slots=slots,
    )


def add_cache_point(slot: Slot, plan: Plan) -> None:
    blocks, marked = slot
    position = next(i for i, block in enumerate(blocks) if block is marked)
    blocks.insert(position + 1, {"cachePoint": given(type="default", ttl=plan.ttl)})


def _takes_cache_point(block: Json, plan: Plan) -> bool:
    if plan.vendor.cache.marks_only_text:
        return "text" in block
    return "document" not in block and "reasoningContent" not in block


def _output_config(schema: Json) -> Json:
    structure = {"jsonSchema": {"name": "output", "schema": arguments_text(schema)}}
    return {"textFormat": {"type": "json_schema", "structure": structure}}


def _tool(tool: Tool) -> Json:
    schema = {"json": tool.parameters}
    return {
        "toolSpec": given(
            name=tool.name,
            description=tool.description or None,
            inputSchema=schema,
            strict=tool.strict or None,
        )
    }


def _tool_choice(choice: str | Tool) -> Json | None:
    if isinstance(choice, Tool):
        return {"tool": {"name": choice.name}}
    return {"any": {}} if choice == "required" else None


def _blocks(entry: Entry, *, native_tools: bool, has_status: bool) -> list[Json]:
    blocks = [
        _block(part, f"{entry.index}-{position}", native_tools)
        for position, part in enumerate(entry.parts)
    ]
    if entry.call and native_tools:
        status = "error" if entry.is_error and has_status else None
        if entry.is_error and not has_status:
            blocks = [{"text": ERROR_PREFIX + joined_text(entry.parts)}]
        return [{"toolResult": given(toolUseId=entry.call.id, content=blocks, status=status)}]
    if entry.call:
        outcome = "failed" if entry.is_error else "returned"
        blocks.insert(0, {"text": f"The call to {entry.call.name} {outcome}:"})
    # A document needs text beside it, and a cache point cannot follow one directly.
    alone = any("document" in b for b in blocks) and not any("text" in b for b in blocks)
    if alone or "document" in blocks[-1]:
        blocks.append({"text": "See the attached document."})
    return blocks


def _block(part: Part, place: str, native_tools: bool) -> Json:
    if isinstance(part, Text):
        return {"text": part.text}
    if isinstance(part, ToolCall):
        if not native_tools:
            return {"text": f"(Called {part.name} with {arguments_text(part.args)})"}
        return {"toolUse": {"toolUseId": part.id, "name": part.name, "input": part.args}}
    if isinstance(part, Thinking):
        state = part.state or {}
        if "redactedContent" in state:
            return {"reasoningContent": state}
        signed = given(text=part.text, signature=state.get("signature") or None)
        return {"reasoningContent": {"reasoningText": signed}}
    if isinstance(part, Opaque):
        return dict(part.state)
    media = {"format": part.media_type.rpartition("/")[2], "source": {"bytes": part.data}}
    if isinstance(part, Image):
        return {"image": media}
    return {"document": media | {"name": _document_name(part, place)}}


def _document_name(document: Document, place: str) -> str:
    """Names take few characters, and must differ within a request."""
    words = re.sub(r"[^a-zA-Z0-9()\[\]-]+", " ", document.name or "").strip()[:100].strip()
    return f"{words or 'document'} ({place})"


def count_request(body: Json, vendor: Vendor, model: str) -> tuple[str, Json]:
    model = path_segment(bare_model(model, vendor.quirks))
    return f"/model/{model}/count-tokens", {"input": {"converse": only(body, _COUNTED)}}
