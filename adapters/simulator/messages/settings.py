"""The body of a Messages request, and the rules for everything in it but the conversation."""

from collections.abc import Mapping
from typing import Annotated, Literal

from msgspec import Meta, Struct

from warmwire.adapters.simulator.checks import allow, allow_given
from warmwire.adapters.simulator.models import Model
from warmwire.adapters.simulator.schemas import check_complexity, check_strict
from warmwire.adapters.simulator.shapes import Json, Rejection, reject

_BINDING_BETA = "thinking-binding-controls-2026-08-01"
_VERSION_WITHOUT_SAMPLING = "2026-10-21"


class InputMessage(Struct):
    role: Literal["user", "assistant", "system"]
    content: str | list[Json]
    clear_at: str | None = None
    output_config: Json | None = None

    @property
    def only_sets_effort(self) -> bool:
        return self.role == "system" and not self.content and self.output_config is not None


class ThinkingConfig(Struct):
    type: Literal["enabled", "adaptive", "disabled", "between_tools"]
    budget_tokens: int = 0
    display: str | None = None
    block_binding: Json | None = None


class ToolChoice(Struct):
    type: Literal["auto", "any", "tool", "none"] = "auto"
    name: str | None = None
    disable_parallel_tool_use: bool | None = False


class OutputConfig(Struct):
    effort: Literal["low", "medium", "high", "xhigh", "max"] | None = None
    format: Json | None = None


class DiagnosticsConfig(Struct):
    previous_message_id: Annotated[str, Meta(pattern="^msg_")] | None = None


class MessagesBody(Struct):
    model: str
    max_tokens: Annotated[int, Meta(ge=0)]
    messages: Annotated[list[InputMessage], Meta(min_length=1)]
    stream: bool | None = None
    system: str | list[Json] | None = None
    tools: list[Json] | None = None
    tool_choice: ToolChoice | None = None
    thinking: ThinkingConfig | None = None
    output_config: OutputConfig | None = None
    cache_control: Json | None = None
    speed: str | None = None
    temperature: Annotated[float, Meta(ge=0, le=1)] | None = None
    top_p: Annotated[float, Meta(ge=0, le=1)] | None = None
    top_k: int | None = None
    stop_sequences: list[str] | None = None
    service_tier: str | None = None
    diagnostics: DiagnosticsConfig | None = None
    # OpenAI's names, which are read only to be refused.
    stop: object = None
    seed: object = None
    parallel_tool_calls: object = None

    @property
    def thinking_type(self) -> str | None:
        return self.thinking.type if self.thinking else None

    @property
    def forces_tool(self) -> bool:
        return self.tool_choice is not None and self.tool_choice.type in ("any", "tool")

    @property
    def drops_unbound_thinking(self) -> bool:
        binding = self.thinking.block_binding if self.thinking else None
        return (binding or {}).get("prefix_mismatch_behavior") == "drop_block"


def check_settings(body: MessagesBody, model: Model, headers: Mapping[str, str]) -> None:
    if "anthropic-version" not in headers:
        reject("anthropic-version: header is required")
    output_format = body.output_config.format if body.output_config else None
    if body.max_tokens == 0 and (
        body.stream or body.thinking_type == "enabled" or output_format or body.forces_tool
    ):
        reject(
            "max_tokens: 0 cannot be used with streaming, a thinking budget, an output format "
            "or a forced tool_choice"
        )
    _check_choices(body, model)
    if model.family != "claude":
        return
    for name in ("stop", "seed", "parallel_tool_calls"):
        if getattr(body, name) is not None:
            raise Rejection("unknown_field", param=name)
    if body.service_tier not in (None, "auto", "standard_only"):
        reject("service_tier: Input should be 'auto' or 'standard_only'")
    if not all(sequence.strip() for sequence in body.stop_sequences or ()):
        reject("stop_sequences: each stop sequence must contain non-whitespace")
    if output_format:
        check_strict(output_format.get("schema"), model, "output_config.format.schema")
    strict = [tool.get("input_schema") for tool in body.tools or () if tool.get("strict")]
    check_complexity([*strict, (output_format or {}).get("schema")])
    if body.thinking:
        _check_thinking(body, body.thinking, model, headers)
    _check_sampling(body, model, headers["anthropic-version"])
    if body.forces_tool and not model.can_be_forced:
        reject("tool_choice: forcing tool use is not supported for this model")


def _check_choices(body: MessagesBody, model: Model) -> None:
    output = body.output_config or OutputConfig()
    if output.effort and model.efforts is not None and output.effort not in model.efforts:
        levels = ", ".join(sorted(set(model.efforts) - {"none"}))
        reject(
            f"This model does not support effort level '{output.effort}'. "
            f"Supported levels: {levels}."
        )
    if body.thinking_type == "disabled" and model.must_reason:
        reject("thinking.type: 'disabled' is not supported for this model")
    if body.thinking and body.thinking.display == "summarized":
        allow(model, "summary", "thinking.display")
    allow_given(
        model,
        temperature=body.temperature,
        top_p=body.top_p,
        service_tier=body.service_tier,
        diagnostics=body.diagnostics,
    )
    if body.stop_sequences:
        allow(model, "stop", "stop_sequences")
    if body.tool_choice and body.tool_choice.disable_parallel_tool_use:
        allow(model, "parallel_tool_calls", "tool_choice.disable_parallel_tool_use")
    if output.format:
        allow(model, "strict", "output_config.format")


def _check_thinking(
    body: MessagesBody, thinking: ThinkingConfig, model: Model, headers: Mapping[str, str]
) -> None:
    supported = {
        "enabled": model.version < (4, 7),
        "adaptive": model.version >= (4, 6),
        "disabled": not model.must_reason,
        "between_tools": model.tier == "sonnet" and model.version == (5, 5),
    }
    if not supported[thinking.type]:
        reject(f"thinking.type: '{thinking.type}' is not supported for this model")
    if thinking.type == "enabled" and not 1024 <= thinking.budget_tokens < body.max_tokens:
        reject("thinking.budget_tokens must be at least 1024 and less than max_tokens")
    if thinking.type == "enabled" and body.forces_tool:
        reject("Thinking may not be enabled when tool_choice forces tool use.")
    if thinking.block_binding and (
        thinking.type == "disabled" or _BINDING_BETA not in headers.get("anthropic-beta", "")
    ):
        reject("thinking.block_binding: Extra inputs are not permitted")


def _check_sampling(body: MessagesBody, model: Model, api_version: str) -> None:
    given = [name for name in ("temperature", "top_p", "top_k") if getattr(body, name) is not None]
    if given and (model.version >= (4, 7) or api_version >= _VERSION_WITHOUT_SAMPLING):
        reject(f"`{given[0]}` is not supported for this model or API version.")
    if body.thinking_type in ("enabled", "adaptive") and body.temperature not in (None, 1):
        reject("`temperature` may only be set to 1 when thinking is enabled.")
    if (
        body.thinking_type in ("enabled", "adaptive")
        and "top_p" in given
        and (body.top_p or 0) < 0.95
    ):
        reject("`top_p` must be greater than or equal to 0.95 or unset when thinking is enabled.")
    if given[:2] == ["temperature", "top_p"] and model.version >= (4, 5):
        reject("`temperature` and `top_p` cannot both be specified for this model.")
