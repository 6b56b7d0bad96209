"""What Responses and Chat Completions have in common."""

from typing import Literal

from msgspec import Struct

from warmwire.adapters.simulator.cache import CacheUse
from warmwire.adapters.simulator.checks import check_strict, identifier
from warmwire.adapters.simulator.models import Model
from warmwire.adapters.simulator.prompt import HOUR, MINUTE, Caching
from warmwire.adapters.simulator.shapes import Json, need, reject

_TOOL_CHOICES = (None, "auto", "none", "required")


class CacheOptions(Struct):
    mode: Literal["implicit", "explicit"] = "implicit"
    ttl: Literal["30m", "12h"] = "30m"
    prewarm: bool = False


class OpenAIBody(Struct, kw_only=True):
    model: str
    stream: bool | None = None
    tools: list[Json] | None = None
    tool_choice: str | Json | None = None
    temperature: float | None = None
    service_tier: str | None = None
    prompt_cache_key: str | None = None
    prompt_cache_options: CacheOptions | None = None
    prompt_cache_retention: Literal["in_memory", "24h"] | None = None


def check_settings(body: OpenAIBody, model: Model, effort: str | None) -> None:
    known_choice = isinstance(body.tool_choice, dict) or body.tool_choice in _TOOL_CHOICES
    if model.at_openai and not known_choice:
        reject("Invalid 'tool_choice': supported values are 'none', 'auto' and 'required'.")
    if len(body.prompt_cache_key or "") > 64:
        reject("Invalid 'prompt_cache_key': string too long. Expected a maximum length of 64.")
    if body.temperature is not None and not 0 <= body.temperature <= 2:
        reject("Invalid 'temperature': expected a value between 0 and 2.")
    if body.temperature not in (None, 1) and model.reasons(effort):
        reject("Unsupported parameter: 'temperature' is not supported with this model.")
    if body.prompt_cache_options and model.at_openai and not model.since("gpt", 5, 6):
        reject("Unsupported parameter: 'prompt_cache_options' is not supported with this model.")
    if body.prompt_cache_retention == "in_memory" and model.since("gpt", 5, 5):
        reject("Unsupported value: 'prompt_cache_retention' must be '24h' with this model.")


def function_name(function: Json, model: Model, where: str) -> str:
    if function.get("strict") and model.at_openai:
        check_strict(function.get("parameters"), model, f"{where}.parameters")
    return identifier(function, "name", where)


def caching_for(body: OpenAIBody, model: Model) -> Caching:
    """The rules for a request that carries no `cache_control`."""
    if model.since("gpt", 5, 6):
        options = body.prompt_cache_options or CacheOptions()
        lifetime = 12 * HOUR if options.ttl == "12h" else 30 * MINUTE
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
    if need(part, "prompt_cache_breakpoint", dict, where).get("mode") != "explicit":
        reject(f"{where}.prompt_cache_breakpoint.mode: expected 'explicit'.")
    if model.at_openai and caching.mode != "breakpoints":
        reject(f"{where}.prompt_cache_breakpoint is not supported with this model.")
    return int(caching.lifetime)


def cache_details(use: CacheUse) -> Json:
    details: Json = {"cached_tokens": use.read}
    if use.written is not None:
        details["cache_write_tokens"] = use.written.total()
    return details
