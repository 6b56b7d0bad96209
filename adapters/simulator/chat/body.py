"""The fields of a Chat Completions request that the simulator reads."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from warmwire.adapters.simulator import openai
from warmwire.adapters.simulator.shapes import Json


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
