"""One span for each call, in OpenTelemetry's GenAI conventions. No span holds prompt text."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from warmwire.adapters.codec.dialects import given
from warmwire.adapters.codec.vendors import BUILT_IN
from warmwire.domain.errors import ProviderError
from warmwire.domain.events import CallFinished
from warmwire.domain.request import Request
from warmwire.domain.result import Result
from warmwire.ports.provider import ProviderInfo

_Record = Callable[[CallFinished, Result | None], None]


class NoTracer:
    @contextmanager
    def span(self, provider: ProviderInfo, request: Request) -> Iterator[_Record]:
        yield lambda event, reply: None


class OtelTracer:
    def __init__(self, tracer_provider: Any = None) -> None:
        from opentelemetry import trace

        self._trace = trace
        self._tracer = trace.get_tracer("warmwire", tracer_provider=tracer_provider)

    @contextmanager
    def span(self, provider: ProviderInfo, request: Request) -> Iterator[_Record]:
        model = request.model or provider.default_model
        # Never made the current span, as a stream hands control to its caller between chunks.
        span = self._tracer.start_span(
            f"chat {model}" if model else "chat",
            kind=self._trace.SpanKind.CLIENT,
            attributes=_asked(provider, model, request),
        )
        try:
            yield lambda event, reply: span.set_attributes(
                (_answered(reply) if reply else {}) | _finished(event)
            )
        except Exception as error:
            # The message is left out, as a vendor may quote the prompt in it.
            kind = type(error).__name__
            if isinstance(error, ProviderError):
                kind = error.kind
                span.set_attributes(_answered(error.partial) if error.partial else {})
            span.set_attribute("error.type", kind)
            span.set_status(self._trace.StatusCode.ERROR, kind)
            raise
        finally:
            span.end()


def _asked(provider: ProviderInfo, model: str | None, request: Request) -> dict[str, Any]:
    vendor = BUILT_IN.get(provider.id)
    attributes: dict[str, Any] = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": (vendor and vendor.otel_name) or provider.id,
        "gen_ai.request.model": model,
        "gen_ai.request.max_tokens": request.max_tokens,
        "gen_ai.request.temperature": request.temperature,
        "gen_ai.conversation.id": request.session_id,
        "gen_ai.output.type": None if request.output_schema is None else "json",
    }
    return given(**attributes)


def _finished(event: CallFinished) -> dict[str, Any]:
    attributes: dict[str, Any] = {
        "warmwire.provider": event.provider,
        "warmwire.request_id": event.request_id,
        "warmwire.cost": None if event.cost is None else float(event.cost),
        "warmwire.cost_is_partial": event.cost_is_partial or None,
        "warmwire.retries": max(event.attempts - 1, 0),
        "warmwire.time_to_first_token": event.time_to_first_token,
        "warmwire.duration": event.duration,
    }
    return given(**attributes)


def _answered(result: Result) -> dict[str, Any]:
    usage, cache, envelope = result.usage, result.cache, result.provider_metadata
    attributes: dict[str, Any] = {
        "gen_ai.response.model": envelope.get("model") or result.model,
        "gen_ai.response.id": envelope.get("id") or envelope.get("responseId"),
        "gen_ai.response.finish_reasons": [result.stop_reason],
        "gen_ai.usage.input_tokens": usage.input_tokens,
        "gen_ai.usage.output_tokens": usage.output_tokens,
        "gen_ai.usage.cache_read.input_tokens": usage.cache_read_input_tokens,
        "gen_ai.usage.cache_write.input_tokens": usage.cache_write_input_tokens,
        # The conventions' earlier name for the same count, which dashboards may still use.
        "gen_ai.usage.cache_creation.input_tokens": usage.cache_write_input_tokens,
        "gen_ai.usage.reasoning.output_tokens": usage.reasoning_tokens,
        "warmwire.cache.status": cache.status,
        "warmwire.cache.cause": cache.cause,
        "warmwire.cache.path": cache.path,
        "warmwire.cache.alarm": cache.alarm,
        "warmwire.cache.lost_tokens": cache.lost_tokens,
        "warmwire.cache.hit_ratio": cache.hit_ratio,
    }
    return given(**attributes)
