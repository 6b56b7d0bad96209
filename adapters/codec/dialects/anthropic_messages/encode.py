from warmwire.adapters.codec.dialects.dialect import Draft, Plan
from warmwire.adapters.codec.dialects.shared.claude import (
    BINDING_BETA,
    drops_stale_thinking,
    thinking_fields,
)
from warmwire.adapters.codec.dialects.shared.fields import Json, given, only, written_once
from warmwire.adapters.codec.vendors import Vendor
from warmwire.domain.history.entries import Entry, RunEdge
from warmwire.domain.history.messages import (
    Document,
    Image,
    Opaque,
    Part,
    Text,
    Thinking,
    ToolCall,
    ToolChange,
)
from warmwire.domain.history.tools import Tool

_MARKABLE = frozenset({"text", "image", "document", "tool_use", "tool_result", "tool_addition"})
_INLINE_TOOLS_BETA = "inline-tools-2026-09-15"
_END_OF_RESULTS = "That was the last tool result. The next message is from the application."
_COUNTED = (
    *("messages", "system", "tools", "tool_choice", "thinking", "output_config"),
    *("cache_control", "speed", "context_management", "mcp_servers"),
)


def encode(plan: Plan) -> Draft:
    listed = [_tool(tool) for tool in plan.tools]
    deferred = [_tool(tool) | {"defer_loading": True} for tool in plan.tooling.deferred]
    tools = [*_web_search(plan), *listed, *deferred]
    system = [{"type": "text", "text": block.text} for block in plan.system]
    messages: list[Json] = []
    contents, slots = [], []
    after_result = False
    for entry in plan.entries:
        is_result = entry.role == "result"
        blocks = [_result(entry)] if is_result else _blocks(entry)
        if not is_result:
            role = "system" if entry.role == "tools" else entry.role
            if after_result and role == "system" and plan.vendor.quirks.closes_results:
                messages[-1]["content"].append({"type": "text", "text": _END_OF_RESULTS})
            messages.append({"role": role, "content": blocks})
        elif after_result:
            messages[-1]["content"] += blocks
        else:
            messages.append({"role": "user", "content": blocks[:]})
        after_result = is_result
        # The vendor writes a deferred tool out where it is shown, so it counts as part of that.
        shown = entry.change.add if is_result and entry.change else None
        contents.append([*blocks, *shown] if shown else blocks)
        slots.append(blocks[-1] if blocks[-1].get("type") in _MARKABLE else None)

    body = given(
        model=plan.model,
        max_tokens=plan.max_tokens,
        stream=plan.stream or None,
        temperature=plan.temperature,
        top_p=plan.top_p,
        stop_sequences=plan.stop,
        service_tier=plan.tier,
        diagnostics=_diagnostics(plan.previous_reply),
        **thinking_fields(plan),
        tool_choice=_tool_choice(plan) if tools else None,
        tools=tools or None,
        system=(system if plan.takes_markers else plan.system_text) or None,
        messages=messages,
    )
    if plan.output_schema:
        output_format = {"type": "json_schema", "schema": plan.output_schema}
        body.setdefault("output_config", {})["format"] = output_format
    return Draft(
        path="/messages",
        headers=_headers(plan),
        body=body,
        messages=contents,
        tool_slots=listed,
        system_slots=system,
        message_slots=slots,
    )


def prewarm(plan: Plan) -> Json | None:
    refused = plan.thought.budget or plan.output_schema or plan.tool_choice not in ("auto", "none")
    return None if refused else {"max_tokens": 0}


def run_edge(part: Opaque) -> RunEdge | None:
    kind = str(part.state.get("type"))
    if kind.endswith("_tool_use"):
        return "start", str(part.state.get("id"))
    return ("end", str(part.state.get("tool_use_id"))) if kind.endswith("_tool_result") else None


def _headers(plan: Plan) -> dict[str, str]:
    betas = [BINDING_BETA] if drops_stale_thinking(plan) else []
    if plan.tooling.changes and plan.vendor.quirks.tool_changes == "inline":
        betas.append(_INLINE_TOOLS_BETA)
    return given(**{"anthropic-version": "2023-06-01", "anthropic-beta": ",".join(betas) or None})


def _tool(tool: Tool) -> Json:
    written = {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
    return written | given(strict=tool.strict or None)


def _web_search(plan: Plan) -> list[Json]:
    search = plan.tooling.web_search
    if search is None:
        return []
    return [given(type="web_search_20250305", name=search.name, max_uses=search.max_uses)]


def _blocks(entry: Entry) -> list[Json]:
    return change_blocks(entry.change) if entry.change else list(map(block_of, entry.parts))


def change_blocks(change: ToolChange) -> list[Json]:
    gone = [{"type": "tool_reference", "name": name} for name in change.remove]
    new = [{"type": "tool_definition", "definition": _tool(tool)} for tool in change.add]
    return [
        *({"type": "tool_removal", "tool": tool} for tool in gone),
        *({"type": "tool_addition", "tool": tool} for tool in new),
    ]


def _tool_choice(plan: Plan) -> Json | None:
    choice = plan.tool_choice
    if choice == "none":
        return {"type": "none"}
    one_at_a_time = given(disable_parallel_tool_use=plan.parallel_tool_calls is False or None)
    if isinstance(choice, Tool):
        return {"type": "tool", "name": choice.name, **one_at_a_time}
    if choice == "required":
        return {"type": "any", **one_at_a_time}
    return {"type": "auto", **one_at_a_time} if one_at_a_time else None


def _diagnostics(previous_reply: str | None) -> Json | None:
    if previous_reply is None:
        return None
    return {"previous_message_id": previous_reply if previous_reply.startswith("msg_") else None}


def _result(entry: Entry) -> Json:
    assert entry.call
    parts = entry.parts
    block: Json = {"type": "tool_result", "tool_use_id": entry.call.id}
    if entry.change:
        block["content"] = [
            {"type": "tool_reference", "tool_name": t.name} for t in entry.change.add
        ]
    elif len(parts) == 1 and isinstance(parts[0], Text):
        block["content"] = written_once(parts[0].text)
    else:
        block["content"] = [block_of(part) for part in parts]
    if entry.is_error:
        block["is_error"] = True
    return block


def block_of(part: Part) -> Json:
    if isinstance(part, Text):
        block: Json = {"type": "text", "text": part.text}
    elif isinstance(part, ToolCall):
        block = {"type": "tool_use", "id": part.id, "name": part.name, "input": part.args}
    elif isinstance(part, Image) and part.url:
        return {"type": "image", "source": {"type": "url", "url": part.url}}
    elif isinstance(part, Image | Document):
        source = {"type": "base64", "media_type": part.media_type, "data": part.data}
        if isinstance(part, Image):
            return {"type": "image", "source": source}
        return given(type="document", source=source, title=part.name)
    elif isinstance(part, Thinking) and "data" not in (part.state or ()):
        block = {"type": "thinking", "thinking": part.text}
    else:
        return dict(part.state or ())
    return block | part.state if part.state else block


def count_request(body: Json, vendor: Vendor, model: str) -> tuple[str, Json]:
    # A host that takes the model from the path of a call still wants it in the body of a count.
    head = vendor.route.fields | {"model": body.get("model", model)}
    return "/messages/count_tokens", head | only(body, _COUNTED)
