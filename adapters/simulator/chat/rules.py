"""The body of a Chat Completions request, and the rules for it: every host's, then one host's."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Literal

from msgspec import Meta, Struct

from warmwire.adapters.simulator import checks, openai
from warmwire.adapters.simulator.models import Model
from warmwire.adapters.simulator.prompt import seal
from warmwire.adapters.simulator.shapes import Json, Rejection, need, parts, reject

_QWEN_THAT_THINKS = re.compile(r"qwen(?:3\.[5-9]|[4-9])")


class Function(Struct):
    name: str
    arguments: str


class ChatToolCall(Struct):
    id: str
    function: Function
    cache_control: Json | None = None


class ChatMessage(Struct):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[Json] | None = None
    tool_calls: list[ChatToolCall] | None = None
    tool_call_id: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    reasoning_details: list[Json] | None = None
    cache_control: Json | None = None


class ChatBody(openai.OpenAIBody, kw_only=True):
    messages: Annotated[list[ChatMessage], Meta(min_length=1)]
    max_tokens: Annotated[int, Meta(ge=1)] | None = None
    max_completion_tokens: Annotated[int, Meta(ge=1)] | None = None
    stream_options: Json | None = None
    response_format: Json | None = None
    reasoning_effort: str | None = None
    reasoning: Json | None = None
    thinking: Json | None = None
    enable_thinking: bool | None = None
    verbosity: str | None = None
    cache_control: Json | None = None

    @property
    def stop_sequences(self) -> list[str]:
        return [*filter(None, [self.stop] if isinstance(self.stop, str) else self.stop or ())]

    @property
    def switches_thinking_off(self) -> bool:
        reasoning = self.reasoning or {}
        return (
            reasoning.get("enabled") is False
            or reasoning.get("effort") == "none"
            or (self.thinking or {}).get("type") == "disabled"
            or self.enable_thinking is False
        )

    @property
    def asks_for_json(self) -> bool:
        return (self.response_format or {}).get("type") in ("json_object", "json_schema")


def check(body: ChatBody, model: Model) -> None:
    _check_choices(body, model)
    openai.check_settings(body, model, body.reasoning_effort)
    options = body.prompt_cache_options
    if options and (options.prewarm or options.ttl == "12h"):
        reject("prompt_cache_options: 'prewarm' and a ttl of '12h' need the Responses API.")
    if body.reasoning and body.reasoning.get("effort") and body.reasoning.get("max_tokens"):
        reject("Only one of 'reasoning.effort' and 'reasoning.max_tokens' can be specified.")
    _check_messages(body.messages, model)
    _check_for_host(body, model)


def _check_choices(body: ChatBody, model: Model) -> None:
    if body.switches_thinking_off and model.must_reason:
        reject("Reasoning is mandatory for this endpoint and cannot be disabled.")
    openai.check_effort(body.reasoning_effort, model, "reasoning_effort")
    openai.check_effort((body.reasoning or {}).get("effort"), model, "reasoning.effort")
    if body.stream_options is not None:
        checks.allow(model, "stream_options", "stream_options")
    if body.response_format and body.response_format.get("type") == "json_schema":
        output = need(body.response_format, "json_schema", dict, "response_format")
        openai.check_strictness(output, "schema", model, "response_format.json_schema")


def _check_messages(messages: Sequence[ChatMessage], model: Model) -> None:
    waiting: set[str | None] = set()
    for index, message in enumerate(messages):
        where = f"messages[{index}]"
        if message.content is None and not message.tool_calls:
            reject(f"Invalid value for '{where}.content': expected a string, got null.")
        for detail in message.reasoning_details or ():
            signature = detail.get("signature")
            if signature and signature != seal(str(detail.get("text") or ""), model):
                reject(f"{where}.reasoning_details: Invalid `signature` in `thinking` block")
        if message.role != "tool":
            _require_answered(waiting)
            waiting = {call.id for call in message.tool_calls or ()}
        elif message.tool_call_id in waiting:
            waiting.remove(message.tool_call_id)
        else:
            reject(f"{where}: role 'tool' must respond to a preceding message with 'tool_calls'.")
    _require_answered(waiting)


def _require_answered(waiting: set[str | None]) -> None:
    if waiting:
        reject(
            "An assistant message with 'tool_calls' must be followed by tool messages responding "
            f"to each 'tool_call_id'. Unanswered: {', '.join(sorted(map(str, waiting)))}"
        )


def _check_for_host(body: ChatBody, model: Model) -> None:
    if model.at_openai:
        _check_for_openai(body, model)
    if model.family == "deepseek":
        _check_for_deepseek(body)
    if model.family == "qwen":
        _check_for_qwen(body, model)
    if model.host in ("api.groq.com", "api.mistral.ai") and body.tools and body.asks_for_json:
        reject("json mode cannot be combined with tool/function calling", "response_format")
    if model.host == "api.mistral.ai":
        _check_for_mistral(body)
    if model.family == "qwen" or model.host == "api.x.ai":
        _refuse_files(body)


def _check_for_openai(body: ChatBody, model: Model) -> None:
    if body.max_tokens and model.can_reason:
        reject(
            "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
            "max_tokens",
            "unsupported_parameter",
        )
    if body.stream_options and not body.stream:
        reject(
            "The 'stream_options' parameter is only allowed when 'stream' is enabled.",
            "stream_options",
        )
    if len(body.stop_sequences) > 4:
        reject(
            "Invalid 'stop': array too long. Expected an array with maximum length 4.",
            "stop",
            "array_above_max_length",
        )
    if body.stop and model.reasons(body.reasoning_effort) and model.version >= (3, 0):
        raise Rejection("unsupported", param="stop")
    if body.parallel_tool_calls is not None and not body.tools:
        reject(
            "'parallel_tool_calls' is only allowed when 'tools' are specified.",
            "parallel_tool_calls",
        )
    effort = body.reasoning_effort
    exempt = model.version == (5, 5) and effort is None
    if body.tools and model.since("gpt", 5, 4) and model.reasons(effort) and not exempt:
        reject("Function tools with reasoning are not supported here. Use /v1/responses instead.")
    for index, message in enumerate(body.messages):
        if message.content == [] or message.tool_calls == []:
            reject(f"Invalid 'messages[{index}]': empty array. Expected at least one element.")
        if any(len(call.id) > 40 for call in message.tool_calls or ()):
            reject(f"Invalid 'messages[{index}].tool_calls': an id may have at most 40 characters.")
        content = parts(message.content, f"messages[{index}]")
        if message.role == "tool" and any(part.get("type") != "text" for part in content):
            reject(f"Invalid 'messages[{index}]': a message with role 'tool' can only hold text.")


def _check_for_deepseek(body: ChatBody) -> None:
    if (body.response_format or {}).get("type") == "json_schema":
        reject("This response_format type is unavailable now")
    if (body.thinking or {}).get("type") == "disabled":
        return
    if body.tool_choice not in (None, "auto", "none"):
        reject("Thinking mode does not support this tool_choice")
    for message in reversed(body.messages):
        if message.role == "user":
            break
        if message.tool_calls and message.reasoning_content is None:
            reject("The `reasoning_content` in the thinking mode must be passed back to the API.")


def _check_for_qwen(body: ChatBody, model: Model) -> None:
    by_default = bool(_QWEN_THAT_THINKS.match(model.name))
    thinks = by_default if body.enable_thinking is None else body.enable_thinking
    if thinks and body.tool_choice not in (None, "auto", "none"):
        reject(
            "The tool_choice parameter does not support being set to required or object in "
            "thinking mode",
            code="invalid_parameter_error",
        )


def _check_for_mistral(body: ChatBody) -> None:
    if body.seed is not None:
        raise Rejection("unknown_field", param="seed")
    if ("tool", "user") in pairwise(message.role for message in body.messages):
        reject("Unexpected role 'user' after role 'tool'")


def _refuse_files(body: ChatBody) -> None:
    for index, message in enumerate(body.messages):
        for number, part in enumerate(parts(message.content, f"messages[{index}]")):
            if part.get("type") == "file":
                where = f"messages[{index}].content[{number}]"
                reject(f"{where}: Invalid value: 'file'.", where, "invalid_value")
