"""What Responses and Chat Completions have in common."""

from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct

from warmwire.adapters.simulator.cache import CacheUse
from warmwire.adapters.simulator.checks import allow, allow_given, forced_tool, identifier
from warmwire.adapters.simulator.models import Model
from warmwire.adapters.simulator.prompt import HOUR, MINUTE, Caching
from warmwire.adapters.simulator.schemas import check_parameters, check_strict
from warmwire.adapters.simulator.shapes import Json, Rejection, need, reject

_TOOL_CHOICES = (None, "auto", "none", "required")
_TIERS = (None, "auto", "default", "flex", "scale", "priority", "fast", "ultrafast")
_GROQ_TIERS = (None, "auto", "on_demand", "flex", "performance")
_LIFETIMES = {"30m": 30 * MINUTE, "12h": 12 * HOUR}


class CacheOptions(Struct):
    mode: Literal["implicit", "explicit"] = "implicit"
    ttl: Literal["30m", "12h"] = "30m"
    prewarm: bool = False
    comparison_response_id: str | None = None


class OpenAIBody(Struct, kw_only=True):
    model: str
    stream: bool | None = None
    tools: list[Json] | None = None
    tool_choice: str | Json | None = None
    temperature: float | None = None
    top_p: Annotated[float, Meta(ge=0, le=1)] | None = None
    stop: str | list[str] | None = None
    seed: int | None = None
    parallel_tool_calls: bool | None = None
    service_tier: str | None = None
    prompt_cache_key: str | None = None
    prompt_cache_options: CacheOptions | None = None
    prompt_cache_retention: Literal["in_memory", "24h"] | None = None


def check_settings(body: OpenAIBody, model: Model, effort: str | None) -> None:
    known_choice = isinstance(body.tool_choice, dict) or body.tool_choice in _TOOL_CHOICES
    if model.at_openai and not known_choice:
        reject("Invalid 'tool_choice': supported values are 'none', 'auto' and 'required'.")
    if len(body.prompt_cache_key or "") > 64:
        reject(
            "Invalid 'prompt_cache_key': string too long. Expected a maximum length of 64.",
            "prompt_cache_key",
            "string_above_max_length",
        )
    if body.temperature is not None and not 0 <= body.temperature <= 2:
        reject("Invalid 'temperature': expected a value between 0 and 2.", "temperature")
    for name in ("temperature", "top_p"):
        if getattr(body, name) not in (None, 1) and model.reasons(effort):
            reject(f"Unsupported parameter: '{name}' is not supported with this model.", name)
    allow_given(
        model,
        temperature=body.temperature,
        top_p=body.top_p,
        stop=body.stop,
        seed=body.seed,
        parallel_tool_calls=body.parallel_tool_calls,
        service_tier=body.service_tier,
    )
    _check_tier(body.service_tier, model)
    if body.prompt_cache_key is not None:
        allow(model, "cache_key", "prompt_cache_key")
    if body.prompt_cache_options and model.at_openai and not model.since("gpt", 5, 6):
        raise Rejection("unsupported", param="prompt_cache_options")
    if body.prompt_cache_retention == "in_memory" and model.since("gpt", 5, 5):
        reject(
            "Unsupported value: 'prompt_cache_retention' must be '24h' with this model.",
            "prompt_cache_retention",
            "unsupported_value",
        )


def _check_tier(tier: str | None, model: Model) -> None:
    if model.host == "api.groq.com":
        known = tier in _GROQ_TIERS
    else:
        lacks_flex = model.before("gpt", 5) and not model.can_reason
        known = not model.at_openai or (tier in _TIERS and not (tier == "flex" and lacks_flex))
    if not known:
        reject(f"Invalid service_tier argument: '{tier}'.", "service_tier", "invalid_value")


def tier_of(body: OpenAIBody, model: Model) -> str | None:
    """The tier that serves a request. Each has its own cache."""
    if body.service_tier in (None, "auto", "default", "on_demand"):
        return "default" if model.at_openai else None
    return "priority" if body.service_tier == "fast" else body.service_tier


def check_effort(effort: object, model: Model, param: str) -> None:
    if effort is None or model.efforts is None or effort in list(model.efforts):
        return
    reject(
        f"Unsupported value: '{effort}' is not supported with the '{model.name}' model. "
        f"Supported values are: {', '.join(map(repr, model.efforts))}.",
        param,
        "unsupported_value",
    )


def check_strictness(owner: Json, schema_field: str, model: Model, where: str) -> None:
    """For an output format or a function, if it asks to be strict."""
    if owner.get("strict"):
        allow(model, "strict", f"{where}.strict")
        if model.at_openai:
            check_strict(owner.get(schema_field), model, f"{where}.{schema_field}")


def forced_among(
    allowed: Sequence[object], mode: object, tools: Sequence[str], model: Model
) -> str | None:
    """Check an `allowed_tools` choice, and give the tool that it forces, if any."""
    if mode not in ("auto", "required"):
        reject("Invalid 'tool_choice.mode': expected 'auto' or 'required'.", "tool_choice.mode")
    for name in allowed:
        if name not in tools:
            reject(f"Tool choice '{name}' not found in 'tools' parameter.", "tool_choice")
    return forced_tool(None, mode == "required", [*map(str, allowed)] or tools, model)


def function_name(function: Json, model: Model, where: str) -> str:
    check_strictness(function, "parameters", model, where)
    check_parameters(function.get("parameters"), model, f"{where}.parameters")
    return identifier(function, "name", where)


def caching_for(body: OpenAIBody, model: Model) -> Caching:
    """The rules for a request that carries no `cache_control`."""
    if model.since("gpt", 5, 6):
        options = body.prompt_cache_options or CacheOptions()
        lifetime = _LIFETIMES[options.ttl]
        implicit = options.mode == "implicit"
        return Caching("breakpoints", model.cache_minimum, lifetime, implicit=implicit)
    if model.family == "claude":
        return Caching("markers", model.cache_minimum, joins_runs=True)
    if model.family == "gpt" and body.prompt_cache_retention != "in_memory":
        return Caching("automatic", model.cache_minimum, 24 * HOUR)
    rounding = 64 if model.family == "deepseek" else 128
    return Caching("automatic", model.cache_minimum, rounding=rounding)


def breakpoint_on(part: Json, model: Model, caching: Caching, where: str) -> int | None:
    if part.get("prompt_cache_breakpoint") is None:
        return None
    param = f"{where}.prompt_cache_breakpoint"
    asked = need(part, "prompt_cache_breakpoint", dict, where)
    if asked.get("mode") != "explicit":
        reject(f"{param}.mode: expected 'explicit'.", f"{param}.mode")
    if model.at_openai and caching.mode != "breakpoints":
        raise Rejection("unsupported", param=param)
    allow(model, "cache_marker", param)
    return _LIFETIMES.get(str(asked.get("ttl")), int(caching.lifetime))


def cache_details(use: CacheUse) -> Json:
    details: Json = {"cached_tokens": use.read}
    if use.written is not None:
        details["cache_write_tokens"] = use.written.total()
    return details
