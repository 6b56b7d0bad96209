"""Each kind of refusal as Anthropic and OpenAI word it: a status and a body."""

from warmwire.adapters.simulator.prompt import Prompt
from warmwire.adapters.simulator.shapes import Json, Rejection

_INVALID = "invalid_request_error"

_ANTHROPIC = {
    "auth": (401, "authentication_error", "invalid x-api-key"),
    "quota": (400, _INVALID, "Your credit balance is too low to access the Anthropic API."),
    "rate_limit": (429, "rate_limit_error", "This request would exceed your rate limit."),
    "overloaded": (529, "overloaded_error", "Overloaded"),
    "flex_unavailable": (429, "rate_limit_error", "There is no capacity on this tier."),
    "server": (500, "api_error", "Internal server error"),
    "context_overflow": (400, _INVALID, "prompt is too long: it exceeds the model's maximum"),
    "invalid_request": (400, _INVALID, "The request is not valid."),
    "not_found": (404, "not_found_error", "model: not found"),
    "unknown_field": (400, _INVALID, "{param}: Extra inputs are not permitted"),
    "unsupported": (400, _INVALID, "{param}: not supported for this model"),
    "over_token_rate": (429, "rate_limit_error", ""),
    "over_plan": (413, "request_too_large", ""),
}

_OPENAI = {
    "auth": (401, _INVALID, "invalid_api_key", "Incorrect API key provided."),
    "quota": (429, "insufficient_quota", "insufficient_quota", "You exceeded your current quota."),
    "rate_limit": (429, "requests", "rate_limit_exceeded", "Rate limit reached for requests."),
    "overloaded": (503, "server_error", "server_is_overloaded", "Our servers are overloaded."),
    "flex_unavailable": (
        429,
        "resource_unavailable",
        "flex_unavailable",
        "There is no capacity for flex processing at the moment.",
    ),
    "server": (500, "server_error", "server_error", "The server had an error."),
    "context_overflow": (
        400,
        _INVALID,
        "context_length_exceeded",
        "Your input exceeds the context window of this model.",
    ),
    "invalid_request": (400, _INVALID, None, "The request is not valid."),
    "not_found": (404, _INVALID, "model_not_found", "The model does not exist."),
    "unknown_field": (400, _INVALID, "unknown_parameter", "Unknown parameter: '{param}'."),
    "unsupported": (
        400,
        _INVALID,
        "unsupported_parameter",
        "Unsupported parameter: '{param}' is not supported with this model.",
    ),
    "over_token_rate": (429, "tokens", "rate_limit_exceeded", ""),
    "over_plan": (413, "tokens", "rate_limit_exceeded", ""),
}

# Anthropic gives a code to few errors, and a `param` to none.
_ANTHROPIC_CODES = ("tool_reference_unresolved",)

REFUSAL_KINDS = frozenset(_OPENAI)


def anthropic_error(refusal: Rejection, serial: str) -> tuple[int, Json]:
    status, kind, message = _ANTHROPIC[refusal.kind]
    error: Json = {"type": kind, "message": refusal.message or message.format(param=refusal.param)}
    if refusal.code in _ANTHROPIC_CODES:
        error["details"] = {"error_code": refusal.code}
    return status, {"type": "error", "error": error, "request_id": f"req_{serial}"}


def openai_error(refusal: Rejection, serial: str) -> tuple[int, Json]:
    status, kind, code, message = _OPENAI[refusal.kind]
    error = {
        "message": refusal.message or message.format(param=refusal.param),
        "type": kind,
        "param": refusal.param,
        "code": refusal.code or code,
    }
    return status, {"error": error}


def anthropic_over_limit(prompt: Prompt, most: int) -> Rejection:
    return Rejection(
        "invalid_request",
        f"max_tokens: {prompt.limit} > {most}, which is the maximum allowed number of output "
        f"tokens for {prompt.model.name}",
    )


def openai_over_limit(prompt: Prompt, most: int) -> Rejection:
    return Rejection(
        "invalid_request",
        f"{prompt.limit_field} is too large: {prompt.limit}. This model supports at most {most} "
        f"completion tokens, whereas you provided {prompt.limit}.",
        prompt.limit_field,
        "invalid_value",
    )
