"""The model."""

from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, contextmanager
from typing import Any

from agents import (
    AgentOutputSchemaBase,
    Handoff,
    Model,
    ModelBehaviorError,
    ModelResponse,
    ModelRetryAdvice,
    ModelRetryAdviceRequest,
    ModelSettings,
    ModelTracing,
    Tool,
    TResponseInputItem,
    Usage,
    UserError,
    generation_span,
    get_current_span,
)
from agents.items import TResponseStreamEvent
from agents.tracing import GenerationSpanData
from openai.types.responses import Response

import warmwire as ww
from warmwire import sync
from warmwire.integrations._calling import FrameworkCall, OwnersLoop
from warmwire.integrations._replies import FrameworkReply
from warmwire.integrations.openai_agents.requests import request_for
from warmwire.integrations.openai_agents.responses import StreamEvents, response_of


class WarmwireModel(Model):
    """A model for the OpenAI Agents SDK that calls `provider`.

    A provider from `warmwire.sync` serves any event loop, and so `Runner.run_sync` as well.
    `ModelSettings(extra_args=...)` takes any field of `warmwire.Request`, such as `session_id`.
    """

    def __init__(self, provider: ww.StreamingProvider | sync.ManagedProvider) -> None:
        if not hasattr(provider, "stream"):
            raise TypeError(
                f"expected a provider, from client.provider(spec), not a {type(provider).__name__}"
            )
        self._provider = provider
        self._owners_loop = OwnersLoop()
        self._name = provider.info.default_model or provider.info.id

    async def get_response(
        self,
        system_instructions: str | None,
        input: str | list[TResponseInputItem],
        model_settings: ModelSettings,
        tools: list[Tool],
        output_schema: AgentOutputSchemaBase | None,
        handoffs: list[Handoff[Any, Any]],
        tracing: ModelTracing,
        **kept_by_openai: Any,
    ) -> ModelResponse:
        """One turn, as a whole."""
        agent, offered = _current_agent(), [*tools, *handoffs]
        request = request_for(
            agent, system_instructions, input, model_settings, offered, output_schema
        )
        call = self._call(request, kept_by_openai)
        with self._span(tracing, input) as span:
            try:
                reply = FrameworkReply(await call.aresult())
            except ww.ProviderError as error:
                reply = _reply_despite(error)
            response = response_of(reply, request, agent)
            _record(span, tracing, reply, request, response)
        assert response.usage
        usage = Usage(requests=1, **dict(response.usage))
        return ModelResponse(response.output, usage, None, request_id=reply.result.request_id)

    async def stream_response(
        self,
        system_instructions: str | None,
        input: str | list[TResponseInputItem],
        model_settings: ModelSettings,
        tools: list[Tool],
        output_schema: AgentOutputSchemaBase | None,
        handoffs: list[Handoff[Any, Any]],
        tracing: ModelTracing,
        **kept_by_openai: Any,
    ) -> AsyncIterator[TResponseStreamEvent]:
        """One turn, as the events of a Responses stream."""
        agent, offered = _current_agent(), [*tools, *handoffs]
        request = request_for(
            agent, system_instructions, input, model_settings, offered, output_schema
        )
        call, events = self._call(request, kept_by_openai), StreamEvents(self._name)
        with self._span(tracing, input) as span:
            try:
                async with aclosing(call.achunks()) as chunks:
                    async for chunk in chunks:
                        for event in events.of(chunk):
                            yield event
                        if isinstance(chunk, ww.Done):
                            reply = FrameworkReply(chunk.result)
            except ww.ProviderError as error:
                reply = _reply_despite(error)
            response = response_of(reply, request, agent)
            _record(span, tracing, reply, request, response)
        for event in events.end(response):
            yield event

    def get_retry_advice(self, request: ModelRetryAdviceRequest) -> ModelRetryAdvice | None:
        """For the SDK's own retries, which are off by default and come after warmwire's."""
        if not isinstance(error := request.error, ww.ProviderError):
            return None
        return ModelRetryAdvice(error.retryable, error.retry_after, reason=error.summary)

    def _call(self, request: ww.Request, kept_by_openai: dict[str, Any]) -> FrameworkCall:
        for name in ("previous_response_id", "conversation_id", "prompt"):
            if kept_by_openai.get(name):
                raise UserError(
                    f"WarmwireModel cannot use {name}, which names what OpenAI has stored. Give "
                    "instructions, and keep the history in a Session or with to_input_list()."
                )
        return FrameworkCall(self._provider, self._owners_loop, request)

    @contextmanager
    def _span(self, tracing: ModelTracing, given: Any) -> Iterator[GenerationSpanData]:
        items = [{"role": "user", "content": given}] if isinstance(given, str) else given
        shown = items if tracing.include_data() else None
        with generation_span(shown, model=self._name, disabled=tracing.is_disabled()) as span:
            try:
                yield span.span_data
            except ww.ProviderError as error:
                span.set_error({"message": error.summary, "data": {"kind": error.kind}})
                raise


def _current_agent() -> str | None:
    """The SDK tells a model who is calling only by its span, which is there with tracing off."""
    data = span.span_data if (span := get_current_span()) else None
    return getattr(data, "agent_name", None) or getattr(data, "name", None)


def _reply_despite(error: ww.ProviderError) -> FrameworkReply:
    if reply := FrameworkReply.despite(error):
        return reply
    if isinstance(error, ww.MalformedToolArgsError | ww.InvalidOutputError):
        raise ModelBehaviorError(str(error)) from error
    raise error


def _record(
    span: GenerationSpanData,
    tracing: ModelTracing,
    reply: FrameworkReply,
    request: ww.Request,
    response: Response,
) -> None:
    facts = reply.facts(request.session_id)
    span.model = reply.result.model
    span.model_config = {name: facts[name] for name in ("provider", "session_id", "cost", "cache")}
    span.usage = response.usage.model_dump(exclude_none=True) if response.usage else None
    if tracing.include_data():
        span.output = [item.model_dump(exclude={"provider_data"}) for item in response.output]
