"""Rules that more than one dialect enforces."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import cast

from warmwire.adapters.simulator.models import Choice, Model
from warmwire.adapters.simulator.prompt import HOUR, MINUTE, Prompt
from warmwire.adapters.simulator.shapes import Json, Rejection, need, reject

_IDENTIFIER = re.compile(r"[a-zA-Z0-9_-]{1,64}")
_MAX_MARKERS = 4


def allow(model: Model, choice: Choice, param: str) -> None:
    """Let the request make this choice at `param`, unless the model is described to refuse it."""
    if model.refuses(choice):
        raise Rejection("unsupported", param=param)


def allow_given(model: Model, **values: object) -> None:
    """`allow` each choice that has a value, where the request's field has the choice's name."""
    for name, value in values.items():
        if value is not None:
            allow(model, cast(Choice, name), name)


def check_size(prompt: Prompt, too_many_tokens: Callable[[Prompt, int], Rejection]) -> None:
    """Hold a request to the limits of a described model."""
    model, asked = prompt.model, prompt.limit or 0
    for each in model.described:
        if each.max_tokens and asked > each.max_tokens:
            raise too_many_tokens(prompt, each.max_tokens)
        if each.tokens_per_minute and (total := prompt.tokens + asked) > each.tokens_per_minute:
            raise Rejection(
                "over_token_rate" if model.at_openai else "over_plan",
                f"Request too large for model `{model.name}` on tokens per minute (TPM): Limit "
                f"{each.tokens_per_minute}, Requested {total}, please reduce your message size "
                "and try again.",
            )


def identifier(owner: Json, name: str, where: str) -> str:
    value = need(owner, name, str, where)
    if not _IDENTIFIER.fullmatch(value):
        param, pattern = f"{where}.{name}", f"^{_IDENTIFIER.pattern}$"
        reject(f"{param}: String should match pattern '{pattern}'", param, "invalid_value")
    return value


def marker_on(owner: Json, model: Model, where: str) -> int | None:
    """The lifetime that a `cache_control` asks for."""
    if owner.get("cache_control") is None:
        return None
    allow(model, "cache_marker", f"{where}.cache_control".removeprefix("body."))
    control = need(owner, "cache_control", dict, where)
    if control.get("type") != "ephemeral":
        reject(f"{where}.cache_control.type: Input should be 'ephemeral'")
    if control.get("ttl") not in (None, "5m", "1h"):
        reject(f"{where}.cache_control.ttl: Input should be '5m' or '1h'")
    return HOUR if control.get("ttl") == "1h" else 5 * MINUTE


def check_markers(lifetimes: Sequence[int]) -> None:
    if len(lifetimes) > _MAX_MARKERS:
        reject(
            f"A maximum of {_MAX_MARKERS} blocks with cache_control may be provided. "
            f"Found {len(lifetimes)}."
        )
    if any(earlier < later for earlier, later in pairwise(lifetimes)):
        reject("a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block")


def forced_tool(named: object, required: bool, tools: Sequence[str], model: Model) -> str | None:
    if named is not None and named not in tools:
        reject(f"tool_choice: Tool '{named}' not found in provided tools", "tool_choice")
    if required and not tools:
        reject("tool_choice may only be specified while providing tools", "tool_choice")
    if named or required:
        allow(model, "forced_tool", "tool_choice")
    return str(named) if named else tools[0] if required else None
