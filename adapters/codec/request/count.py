"""Turns a request into the one that asks its vendor for its size, and reads the answer."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace

import msgspec

from warmwire.adapters.codec.dialects import Json, to_json
from warmwire.adapters.codec.limits import parse_json
from warmwire.adapters.codec.request.encoding import Encoded
from warmwire.adapters.codec.target import Target
from warmwire.adapters.codec.vendors import bare_model, joined_url, path_segment
from warmwire.domain.errors import MalformedResponseError, ProviderError
from warmwire.domain.usage import count

# The counting endpoints refuse any other field.
_MESSAGES_FIELDS = (
    *("messages", "system", "tools", "tool_choice", "thinking", "output_config"),
    *("cache_control", "speed", "context_management", "mcp_servers"),
)
_RESPONSES_FIELDS = ("model", "input", "instructions", "tools", "tool_choice", "reasoning", "text")
_CONVERSE_FIELDS = ("messages", "system", "toolConfig", "additionalModelRequestFields")
_VERTEX_GEMINI_FIELDS = ("contents", "systemInstruction", "tools", "generationConfig")
_COUNT_FIELDS = ("input_tokens", "inputTokens", "totalTokens")
_COUNTING = "(?:count(?:ing)?[ _-]?tokens|token counting)"
_CANNOT_COUNT = re.compile(
    f"(?:n.t|un) ?support(?:ed for)? (?:the )?{_COUNTING}"
    f"|{_COUNTING}(?: api)? (?:is )?(?:not |un)(?:supported|available)",
    re.IGNORECASE,
)


def counting_request(encoded: Encoded) -> Encoded | None:
    """`encoded` as its vendor's counting endpoint takes it, or `None` if there is none."""
    target = encoded.ask.target
    rewrite = _rewriter(target.dialect.name)
    if not (rewrite and target.vendor.quirks.counts_tokens):
        return None
    path, body = rewrite(msgspec.json.decode(encoded.body), target)
    path = target.vendor.route.count_path_for(target.model) or path
    url = joined_url(target.vendor.base_url, path)
    return replace(encoded, ask=replace(encoded.ask, counting=True), url=url, body=to_json(body))


def read_count(body: bytes) -> int | None:
    """The number of tokens in any counting endpoint's answer, or `None` if it holds none."""
    try:
        answer = parse_json(body)
    except (ValueError, MalformedResponseError):
        return None
    given = map(answer.get, _COUNT_FIELDS) if isinstance(answer, dict) else ()
    counts = (count(value) for value in given if not str(value).startswith("-"))
    return next((known for known in counts if known is not None), None)


def declines_to_count(error: ProviderError) -> bool:
    """Whether a refusal says that this model's tokens cannot be counted, whatever the request."""
    refused = error.kind in ("invalid_request", "not_found")
    return refused and _CANNOT_COUNT.search(error.message) is not None


def _rewriter(dialect: str) -> Callable[[Json, Target], tuple[str, Json]] | None:
    return {
        "anthropic-messages": _for_messages,
        "openai-responses": _for_responses,
        "bedrock-converse": _for_converse,
        "gemini": _for_gemini,
    }.get(dialect)


def _for_messages(body: Json, target: Target) -> tuple[str, Json]:
    # A host that takes the model from the path of a call still wants it in the body of a count.
    head = target.vendor.route.fields | {"model": body.get("model", target.model)}
    return "/messages/count_tokens", head | _only(body, _MESSAGES_FIELDS)


def _for_responses(body: Json, target: Target) -> tuple[str, Json]:
    return "/responses/input_tokens", _only(body, _RESPONSES_FIELDS)


def _for_converse(body: Json, target: Target) -> tuple[str, Json]:
    model = path_segment(bare_model(target.model, target.vendor.quirks))
    return f"/model/{model}/count-tokens", {"input": {"converse": _only(body, _CONVERSE_FIELDS)}}


def _for_gemini(body: Json, target: Target) -> tuple[str, Json]:
    model = target.model.removeprefix("models/")
    path = f"/models/{path_segment(model)}:countTokens"
    if target.vendor.route.count_path:
        return path, _only(body, _VERTEX_GEMINI_FIELDS)
    # At its own path, Gemini counts the system prompt and the tools only in a wrapped request.
    if body.keys() <= {"contents", "generationConfig"}:
        return path, _only(body, ["contents"])
    return path, {"generateContentRequest": {"model": f"models/{model}"} | body}


def _only(body: Json, fields: Collection[str]) -> Json:
    return {name: value for name, value in body.items() if name in fields}
