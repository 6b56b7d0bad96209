from warmwire.adapters.codec.dialects.dialect import Draft, Plan
from warmwire.adapters.codec.dialects.shared.fields import (
    Json,
    given,
    joined_text,
    only,
    written_once,
)
from warmwire.adapters.codec.vendors import Vendor, path_segment
from warmwire.domain.history.entries import Entry
from warmwire.domain.history.messages import Document, Image, Opaque, Part, Text, Thinking, ToolCall
from warmwire.domain.history.tools import Tool

SIGNATURE = "thoughtSignature"
# Marks a call whose id is ours, which must not be shown to the vendor.
MINTED = "minted"
_FOREIGN_SIGNATURE = "skip_thought_signature_validator"
_COUNTED = ("contents", "systemInstruction", "tools", "generationConfig")


def encode(plan: Plan) -> Draft:
    contents: list[Json] = []
    messages = []
    after_result = False
    for entry in plan.entries:
        parts = [_response(entry)] if entry.call else [_part(part) for part in entry.parts]
        if first_call := next((part for part in parts if "functionCall" in part), None):
            first_call.setdefault(SIGNATURE, _FOREIGN_SIGNATURE)
        if entry.call and after_result:
            contents[-1]["parts"] += parts
        else:
            role = "model" if entry.role == "assistant" else "user"
            contents.append({"role": role, "parts": parts[:]})
        after_result = entry.call is not None
        messages.append(parts)

    declarations = [
        {"name": t.name, "description": t.description, "parametersJsonSchema": t.parameters}
        for t in plan.tools
    ]
    searches = plan.tooling.web_search is not None and plan.tool_choice != "none"
    tools: list[Json] = [{"googleSearch": {}}] if searches else []
    tools += [{"functionDeclarations": declarations}] if declarations else []
    body = given(
        generationConfig=given(
            maxOutputTokens=plan.limit,
            temperature=plan.temperature,
            topP=plan.top_p,
            stopSequences=plan.stop,
            seed=plan.seed,
            thinkingConfig=_thinking(plan),
            responseMimeType=plan.output_schema and "application/json",
            responseJsonSchema=plan.output_schema,
        ),
        serviceTier=None if plan.vendor.quirks.tier_header else plan.tier,
        toolConfig=_tool_config(plan, searches) if declarations else None,
        tools=tools or None,
        systemInstruction={"parts": [{"text": plan.system_text}]} if plan.system else None,
        contents=contents,
    )
    model = path_segment(plan.model.removeprefix("models/"))
    method = "streamGenerateContent?alt=sse" if plan.stream else "generateContent"
    return Draft(path=f"/models/{model}:{method}", body=body, messages=messages)


def _thinking(plan: Plan) -> Json | None:
    thought = plan.thought
    if thought.mode != "on":
        return {"thinkingBudget": 0} if thought.mode == "off" else None
    highest = "xhigh" if "xhigh" in plan.vendor.quirks.efforts else "high"
    effort = highest if thought.effort in ("xhigh", "max") else thought.effort
    level = effort and effort.upper()
    summary = plan.vendor.quirks.reasoning_summary or None
    return given(includeThoughts=summary, thinkingBudget=thought.budget, thinkingLevel=level)


def _tool_config(plan: Plan, searches: bool) -> Json | None:
    shows_searches = searches and plan.vendor.quirks.shows_searches
    config = given(
        functionCallingConfig=_function_calling(plan),
        includeServerSideToolInvocations=shows_searches or None,
    )
    return config or None


def _function_calling(plan: Plan) -> Json | None:
    choice = plan.tool_choice
    if isinstance(choice, Tool):
        return {"mode": "ANY", "allowedFunctionNames": [choice.name]}
    if choice == "required":
        return given(mode="ANY", allowedFunctionNames=plan.tooling.allowed or None)
    if choice == "none":
        return {"mode": "NONE"}
    # It is for all the tools or none, and a forced call is always held to its schema.
    return {"mode": "VALIDATED"} if any(tool.strict for tool in plan.tools) else None


def _id_of(call: ToolCall) -> str | None:
    return None if call.state and call.state.get(MINTED) else call.id


def _response(entry: Entry) -> Json:
    assert entry.call
    response = given(
        id=_id_of(entry.call),
        name=entry.call.name,
        response={"error" if entry.is_error else "output": written_once(joined_text(entry.parts))},
        parts=[_part(part) for part in entry.parts if not isinstance(part, Text)] or None,
    )
    return {"functionResponse": response}


def _part(part: Part) -> Json:
    if isinstance(part, Image) and part.url:
        return {"fileData": {"mimeType": part.media_type, "fileUri": part.url}}
    if isinstance(part, Image | Document):
        return {"inlineData": {"mimeType": part.media_type, "data": part.data}}
    if isinstance(part, Opaque):
        return dict(part.state)
    if isinstance(part, ToolCall):
        written: Json = {"functionCall": given(id=_id_of(part), name=part.name, args=part.args)}
    else:
        written = given(text=part.text, thought=isinstance(part, Thinking) or None)
    if part.state and SIGNATURE in part.state:
        written[SIGNATURE] = part.state[SIGNATURE]
    return written


def count_request(body: Json, vendor: Vendor, model: str) -> tuple[str, Json]:
    model = model.removeprefix("models/")
    path = f"/models/{path_segment(model)}:countTokens"
    if vendor.route.count_path:
        return path, only(body, _COUNTED)
    # At its own path, Gemini counts the system prompt and the tools only in a wrapped request.
    if body.keys() <= {"contents", "generationConfig"}:
        return path, only(body, ["contents"])
    return path, {"generateContentRequest": {"model": f"models/{model}"} | body}
