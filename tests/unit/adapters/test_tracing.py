import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import SpanKind, StatusCode

import warmwire as ww
from tests.traffic import LONG
from warmwire import testing

REQUEST = ww.Request("A secret question", system=LONG, session_id="s")


def traced(*replies, **overrides):
    exporter, tracers = InMemorySpanExporter(), TracerProvider()
    tracers.add_span_processor(SimpleSpanProcessor(exporter))
    vendor = testing.SimulatedVendor(replies)
    container = testing.FakeContainer(transport=vendor, tracer_provider=tracers, **overrides)
    return container.provider(), exporter.get_finished_spans, tracers.get_tracer("app")


async def test_one_span_covers_a_call_and_its_retries_and_holds_no_text():
    provider, spans, tracer = traced(testing.Fault("overloaded"), "A secret answer")
    with tracer.start_as_current_span("task") as parent:
        result = await provider.stream(REQUEST).collect()
        (span,) = spans()
    assert (span.name, span.kind) == ("chat claude-sonnet-5", SpanKind.CLIENT)
    assert span.parent.span_id == parent.get_span_context().span_id
    assert (
        dict(span.attributes).items()
        >= {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": "anthropic",
            "gen_ai.usage.input_tokens": result.usage.input_tokens,
            "gen_ai.usage.cache_creation.input_tokens": result.usage.cache_write_input_tokens,
            "gen_ai.usage.cache_write.input_tokens": result.usage.cache_write_input_tokens,
            "warmwire.cost": float(result.cost),
            "warmwire.retries": 1,
            "warmwire.cache.status": "first",
        }.items()
    )
    assert "secret" not in span.to_json()


async def test_a_failure_and_an_early_exit_both_end_their_span():
    provider, spans, _ = traced(testing.Fault("quota"))
    with pytest.raises(ww.QuotaError):
        await provider.execute(REQUEST)
    async with provider.stream(REQUEST) as stream:
        await anext(stream)
    failed, left = spans()
    assert (failed.status.status_code, failed.attributes["error.type"]) == (
        StatusCode.ERROR,
        "quota",
    )
    assert left.status.status_code == StatusCode.UNSET


async def test_tracing_can_be_turned_off():
    provider, spans, _ = traced(settings=ww.Settings(tracing=False))
    await provider.execute(REQUEST)
    assert not spans()
