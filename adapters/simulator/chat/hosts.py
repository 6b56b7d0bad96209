"""The rules that only some hosts of Chat Completions enforce."""

import re
from itertools import pairwise

from warmwire.adapters.simulator.chat.body import ChatBody
from warmwire.adapters.simulator.models import Model
from warmwire.adapters.simulator.shapes import parts, reject

_QWEN_THAT_THINKS = re.compile(r"qwen(?:3\.[5-9]|[4-9])")


def check_for_host(body: ChatBody, model: Model) -> None:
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
    effort = body.reasoning_effort
    exempt = model.version == (5, 5) and effort is None
    if body.tools and model.since("gpt", 5, 4) and model.reasons(effort) and not exempt:
        reject("Function tools with reasoning are not supported here. Use /v1/responses instead.")
    for index, message in enumerate(body.messages):
        if message.content == [] or message.tool_calls == []:
            reject(f"Invalid 'messages[{index}]': empty array. Expected at least one element.")
        if any(len(call.id) > 40 for call in message.tool_calls or ()):
            reject(f"Invalid 'messages[{index}].tool_calls': an id may have at most 40 characters.")
        parts = message.content if isinstance(message.content, list) else ()
        if message.role == "tool" and any(part.get("type") != "text" for part in parts):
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
    if ("tool", "user") in pairwise(message.role for message in body.messages):
        reject("Unexpected role 'user' after role 'tool'")


def _refuse_files(body: ChatBody) -> None:
    for index, message in enumerate(body.messages):
        for number, part in enumerate(parts(message.content, f"messages[{index}]")):
            if part.get("type") == "file":
                where = f"messages[{index}].content[{number}]"
                reject(f"{where}: Invalid value: 'file'.", where, "invalid_value")
