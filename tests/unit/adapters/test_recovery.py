"""Classifying faults, retrying and falling back."""

import asyncio
import logging
import traceback
from email.utils import formatdate

import pytest

import warmwire as ww
from tests.traffic import VENDORS, Canned, Tape, as_json, outcome, stream_of
from warmwire import testing

SSE = {"content-type": "text/event-stream"}
GOOD = Canned(stream_of("anthropic", "Hello"), headers=SSE)


def fault(status, message="No", headers=None, **fields):
    return as_json({"error": {"message": message, **fields}}, status, **headers or {})


@pytest.mark.parametrize(
    ("vendor", "response", "kind"),
    [
        (
            "anthropic",
            fault(400, "Your credit balance is too low", type="invalid_request_error"),
            "quota",
        ),
        (
            "anthropic",
            fault(429, type="rate_limit_error", details={"error_code": "org_spend_limit_reached"}),
            "quota",
        ),
        ("anthropic", fault(400, "prompt is too long: 1 > 0"), "context_overflow"),
        ("anthropic", fault(413), "context_overflow"),
        ("anthropic", fault(529, type="overloaded_error"), "overloaded"),
        ("openai", fault(401, type="invalid_request_error"), "auth"),
        ("openai", fault(429, code="billing_hard_limit_reached"), "quota"),
        ("openai", fault(500, type="invalid_request_error"), "invalid_request"),
        (
            "gemini",
            fault(429, details=[{"violations": [{"quotaId": "RequestsPerDayPerModel"}]}]),
            "quota",
        ),
        ("gemini", fault(429, "You exceeded your quota; check billing"), "rate_limit"),
        ("gemini", fault(400, "Enable billing", type="FAILED_PRECONDITION"), "quota"),
        ("gemini", fault(400, details=[{"reason": "API_KEY_INVALID"}]), "auth"),
        ("gemini", fault(429, "input token count limit", type="RESOURCE_EXHAUSTED"), "rate_limit"),
        ("minimax", fault(500, "insufficient balance (1008)"), "quota"),
        (
            "minimax",
            as_json({"base_resp": {"status_code": 1008, "status_msg": "insufficient balance"}}),
            "quota",
        ),
        (
            "openai",
            as_json({"status": "failed", "error": {"code": "image_too_large", "message": "No"}}),
            "invalid_request",
        ),
        ("openai", fault(502, code="image_fetch_timeout"), "server"),
        ("groq", fault(429, "Limit on tokens per day (TPD)", code="rate_limit_exceeded"), "quota"),
        ("groq", fault(400, "The property 'rpm' needs a type"), "invalid_request"),
        ("openai", fault(400, code="image_not_found"), "invalid_request"),
        (
            "openai",
            fault(400, "prompt token count of 9 exceeds the limit of 8"),
            "context_overflow",
        ),
        ("zai", fault(429, code="1113"), "quota"),
        ("zai", fault(429, code="1305"), "overloaded"),
        ("deepseek", fault(402), "quota"),
        ("openrouter", fault(502, metadata={"error_type": "provider_overloaded"}), "overloaded"),
        ("alibaba", fault(400, code="Arrearage"), "quota"),
        (
            "bedrock",
            as_json({"message": "Too many tokens"}, 429, x_amzn_errortype="ThrottlingException"),
            "rate_limit",
        ),
        ("bedrock", as_json({"message": "Input is too long"}, 400), "context_overflow"),
        ("llamacpp", fault(400, type="exceed_context_size_error"), "context_overflow"),
        ("groq", Canned(b"<html>Bad gateway</html>", 502), "server"),
        ("groq", Canned(b"", 307, {"location": "http://127.0.0.1:1/"}), "invalid_request"),
    ],
)
async def test_what_the_body_says_outranks_the_status(vendor, response, kind):
    error = await outcome(vendor, response)
    assert (error.kind, error.status) == (kind, response.status)


async def run(
    *responses, stream=False, spec="anthropic", fallback=None, request=None, keys=None, **settings
):
    """The outcome, the tape, the waits and the events of one call."""
    tape, clock, events = Tape(*responses), testing.FakeClock(), testing.EventLog()
    ports = {"transport": tape, "clock": clock, "events": events, "keys": keys}
    async with testing.connect(ww.Settings(**settings), **ports) as client:
        provider, request = client.provider(spec, fallback=fallback), request or ww.Request("Hi")
        try:
            result = await (
                provider.stream(request).collect() if stream else provider.execute(request)
            )
        except ww.ProviderError as error:
            result = error
    assert tape.open == 0
    return result, tape, clock.sleeps, events


@pytest.mark.parametrize(
    ("response", "waits"),
    [
        (fault(429), [5, 10, 20, 30]),
        (fault(529), [1, 2]),
        (Canned(b"{", headers={"content-type": "application/json"}), [1, 2]),
        (ww.ProviderConnectionError("refused"), [1, 2]),
        (fault(429, code="insufficient_quota"), []),
        (fault(500, code="context_length_exceeded", headers={"x_should_retry": "true"}), []),
        (fault(500, headers={"x_should_retry": "false"}), []),
        (fault(400), []),
        (fault(401), []),
    ],
)
async def test_each_kind_gets_its_own_attempts_and_back_off(response, waits):
    error, tape, sleeps, events = await run(response)
    assert len(tape.requests) == error.attempts == len(waits) + 1
    assert all(w <= s <= min(w * 1.25, 30) for w, s in zip(waits, sleeps, strict=True))
    assert [event.delay for event in events.of(ww.Retrying)] == sleeps


async def test_max_attempts_bounds_the_total_whatever_the_mix():
    _, tape, *_ = await run(fault(429), fault(500), fault(429), fault(500), max_attempts=3)
    assert len(tape.requests) == 3


@pytest.mark.parametrize(
    "response",
    [
        fault(429, headers={"retry_after": "2"}),
        fault(429, headers={"retry_after": "9", "retry_after_ms": "2000"}),
        fault(503, headers={"retry_after": formatdate(testing.FakeClock().now() + 2, usegmt=True)}),
        fault(429, headers={"x_amz_retry_after": "2000"}),
        fault(429, headers={"retry_after": "nan"}, details=[{"retryDelay": "2s"}]),
    ],
)
async def test_the_vendors_own_delay_wins(response):
    result, _, sleeps, _ = await run(response, GOOD)
    assert (result.text, result.attempts, sleeps) == ("Hello", 2, [2])


async def test_a_delay_too_long_to_wait_for_is_raised():
    error, _, sleeps, _ = await run(fault(429, headers={"retry_after": "3600"}))
    assert (error.retry_after, sleeps) == (3600, [])


class RotatingKeys:
    def __init__(self):
        self.number = 0

    async def key(self, vendor, *, refresh=False):
        self.number += refresh
        return f"secret-{self.number}"


async def test_a_rejected_key_is_retried_once_if_it_changed():
    error, tape, sleeps, _ = await run(fault(401), keys=RotatingKeys())
    assert [r.headers["x-api-key"] for r in tape.requests] == ["secret-0", "secret-1"]
    assert (error.kind, sleeps) == ("auth", [])


async def test_a_stream_is_restarted_only_before_its_first_output():
    cut_late = Canned(GOOD.body[:-10], headers=SSE)
    error, tape, *_ = await run(cut_late, GOOD, stream=True, fallback=["zai"])
    assert (error.kind, error.partial.text, len(tape.requests)) == ("truncated", "Hello", 1)
    assert (await run(Canned(GOOD.body[:120]), GOOD, stream=True))[0].text == "Hello"
    assert (await run(cut_late, GOOD))[0].text == "Hello"


async def test_cancelling_interrupts_a_back_off():
    backing_off = asyncio.Event()
    tape = Tape(fault(429, headers={"retry_after": "60"}))
    ports = {"keys": testing.FakeKeyStore(), "events": lambda event: backing_off.set()}
    async with ww.connect(transport=tape, **ports) as client:
        task = asyncio.create_task(client.provider("zai/m").execute(ww.Request("Hi")))
        await backing_off.wait()
        task.cancel()
        await asyncio.wait([task], timeout=10)
    assert task.cancelled() and len(tape.requests) == 1


async def test_a_fallback_answers_without_the_first_vendors_model_or_extras():
    request = ww.Request(
        "Hi", model="claude-x", extra_body={"top_k": 1}, extra_headers={"x-a": "b"}
    )
    answer = Canned(stream_of("openai", "Hello"), headers=SSE)
    result, tape, _, events = await run(
        fault(402), answer, fallback=["openai/gpt-5.5"], request=request
    )
    assert (result.provider, result.model) == ("openai", "gpt-5.5")
    assert "top_k" not in tape.bodies[1] and "x-a" not in tape.requests[1].headers
    assert [(e.provider, e.to, e.kind) for e in events.of(ww.FallingBack)] == [
        ("anthropic", "openai", "quota")
    ]


async def test_the_final_error_gives_every_vendors_reason():
    responses = (fault(402, "Broke"), fault(401, "Who?"), fault(500, "Oops"))
    error, *_ = await run(*responses, fallback=["zai", "minimax"])
    assert str(error) == "anthropic: Broke; then zai: Who?; then minimax: Oops"
    assert [earlier.kind for earlier in error.earlier] == ["quota", "auth"]


@pytest.mark.parametrize(
    ("response", "options"),
    [
        (fault(400), {}),
        (fault(402), {"fallback": []}),
        (fault(402), {"spec": "llamacpp"}),
        (fault(402), {"vendors": {"anthropic": {"fallback": []}}}),
    ],
)
async def test_a_bad_request_or_a_private_prompt_does_not_fall_back(response, options, monkeypatch):
    monkeypatch.setenv("WARMWIRE_FALLBACK", "zai, minimax")
    assert len((await run(fault(402)))[1].requests) == 3
    assert len((await run(response, **options))[1].requests) == 1


@pytest.mark.parametrize("vendor", VENDORS)
async def test_a_key_that_the_vendor_echoes_appears_nowhere(vendor, caplog, tmp_path):
    key = "KEY-" + "123456789"
    settings = ww.Settings(vendors={vendor: {"api_key": key}})
    echo = fault(500, f"Bad key {key} \x1b[2J")
    echo.size = 5
    tape, recording = Tape(echo), tmp_path / "traffic.json"
    caplog.set_level(logging.DEBUG)
    async with ww.connect(
        settings, transport=tape, clock=testing.FakeClock(), record=recording
    ) as client:
        with pytest.raises(ww.ServerError) as caught:
            await client.provider(vendor).execute(ww.Request("Hi"))
    assert key in str(dict(tape.requests[0].headers))
    shown = [*traceback.format_exception(caught.value), caplog.text, recording.read_text()]
    shown += map(repr, (caught.value, settings, tape.requests[0], tape.requests[0].url))
    assert "HTTP 500" in caplog.text and "\x1b" not in caplog.text
    assert not any(key in text for text in shown)
    async with ww.connect(
        ww.Settings(max_attempts=1), transport=ww.ReplayTransport(recording)
    ) as client:
        with pytest.raises(ww.ServerError, match=r"Bad key \*+"):
            await client.provider(vendor).execute(ww.Request("Hi"))


async def test_a_failing_event_sink_does_not_cost_the_reply(caplog):
    async with testing.connect(events=lambda event: 1 / 0) as client:
        assert (await client.provider().execute(ww.Request("Hi"))).text == "OK"
    assert "event sink failed" in caplog.text


@pytest.mark.parametrize(
    ("spec", "named"), [("opnai", "did you mean"), ("ollama", "no default model")]
)
async def test_a_fallback_that_could_never_answer_is_refused_before_any_outage(spec, named):
    with pytest.raises(ww.ConfigError, match=named):
        await run(GOOD, fallback=[spec])


async def test_a_model_that_is_listed_twice_gets_one_set_of_attempts():
    tape = Tape(fault(529))
    async with testing.connect(ww.Settings(max_attempts=2), transport=tape) as client:
        provider = client.provider(
            "anthropic/claude-sonnet-5", fallback=["anthropic/claude-haiku-4-5", "anthropic"]
        )
        with pytest.raises(ww.OverloadedError, match=r"sonnet-5: .* anthropic/claude-haiku-4-5: "):
            await provider.execute(ww.Request("Hi"))
    models = [body["model"] for body in tape.bodies]
    assert models == ["claude-sonnet-5"] * 2 + ["claude-haiku-4-5"] * 2
