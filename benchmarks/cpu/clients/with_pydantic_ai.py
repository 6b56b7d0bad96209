"""pydantic-ai's direct API, which leaves out its agent loop."""

from typing import Any

from pydantic_ai import messages as m
from pydantic_ai.direct import model_request_stream
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from benchmarks.cpu import workloads
from benchmarks.cpu.clients import Emit, Setup

_TOOL = ToolDefinition(
    name=workloads.TOOL_NAME,
    description=workloads.TOOL_DESCRIPTION,
    parameters_json_schema=workloads.TOOL_SCHEMA,
)


def _model(setup: Setup) -> Any:
    """Imports one vendor's SDK only, so that start-up is not charged for the other."""
    name = workloads.MODELS[setup.dialect]
    if setup.dialect == "anthropic-messages":
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        from benchmarks.cpu.clients import with_anthropic

        client = with_anthropic.sdk(setup)
        return AnthropicModel(name, provider=AnthropicProvider(anthropic_client=client))
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    from benchmarks.cpu.clients import with_openai

    return OpenAIChatModel(name, provider=OpenAIProvider(openai_client=with_openai.sdk(setup)))


class Client:
    def __init__(self, setup: Setup) -> None:
        self._model = _model(setup)

    def connected(self) -> Any:
        return self._model.client

    def history(self, workload: workloads.Workload) -> list[Any]:
        opening: list[Any] = [
            m.SystemPromptPart(workloads.SYSTEM),
            m.UserPromptPart(workload.prompt),
        ]
        messages: list[Any] = [m.ModelRequest(opening)]
        for step in workload.history():
            call = m.ToolCallPart(_TOOL.name, step.args, step.call_id)
            messages += [
                m.ModelResponse([m.TextPart(step.text), call]),
                m.ModelRequest([m.ToolReturnPart(_TOOL.name, step.result, step.call_id)]),
            ]
        return messages

    def reloaded(self, history: list[Any]) -> list[Any]:
        stored = m.ModelMessagesTypeAdapter.dump_json(history)
        return list(m.ModelMessagesTypeAdapter.validate_json(stored))

    async def turn(self, history: list[Any], session_id: str, emit: Emit) -> None:
        async with model_request_stream(
            self._model,
            history,
            model_settings={"max_tokens": workloads.MAX_TOKENS},
            model_request_parameters=ModelRequestParameters(function_tools=[_TOOL]),
        ) as stream:
            async for event in stream:
                if isinstance(event, m.PartDeltaEvent):
                    delta: Any = event.delta
                    is_text = isinstance(delta, m.TextPartDelta)
                    emit(delta.content_delta if is_text else delta.args_delta)
                elif isinstance(event, m.PartStartEvent):
                    part: Any = event.part
                    emit(part.content if isinstance(part, m.TextPart) else part.args or "")
