import gc
import tracemalloc

import pytest

import warmwire as ww
from tests.agent import agent
from tests.traffic import LONG, Canned, Tape, as_json, stream_of
from warmwire import sync, testing

SPEC = "anthropic/claude-sonnet-5"
ASK = ww.Request("Hi", system=LONG, session_id="s")


def keys_sent(vendor):
    return [r.headers.get("x-api-key") or r.headers.get("authorization") for r in vendor.requests]


async def test_a_tenants_keys_are_the_only_ones_used_in_a_fallback_or_a_refresh():
    operator = {
        "anthropic": {
            "headers": {"X-Api-Key": "operator", "x-team": "a"},
            "base_url": "http://127.0.0.1/v1?api-key=operator&v=1",
        }
    }
    async with agent(keep_warm=True, vendors=operator) as a:
        tenant = a.client.for_tenant("acme", keys={"anthropic": "acme-1", "openai": "acme-2"})
        await tenant.provider(SPEC).execute(ASK)
        await a.clock.sleep(300)
        a.vendor.script(testing.Fault("quota"))
        await tenant.provider(SPEC, fallback=["deepseek", "bedrock", "openai"]).execute(ASK)
    assert keys_sent(a.vendor) == ["acme-1", "acme-1", "acme-1", "Bearer acme-2"]
    assert a.vendor.requests[0].headers["x-team"] == "a"
    assert a.vendor.requests[0].url.endswith("/messages?v=1")
    assert "'acme' has no key for deepseek" in a.events.of(ww.FallingBack)[1].reason
    assert {e.tenant for e in a.events.of(ww.CallFinished) + a.events.of(ww.KeptWarm)} == {"acme"}


@pytest.mark.parametrize(
    ("keys", "sent"), [(None, "fake-api-key"), (testing.FakeKeyStore(default="own"), "own")]
)
async def test_keys_may_be_a_store_or_left_to_the_operator(keys, sent):
    async with agent() as a:
        await a.client.for_tenant("acme", keys=keys).provider(SPEC).execute(ASK)
        with pytest.raises(ww.AuthError):
            await a.client.for_tenant("acme", keys={}).provider(SPEC).execute(ASK)
    assert keys_sent(a.vendor) == [sent]


async def test_one_session_id_is_a_separate_session_for_each_tenant():
    async with agent() as a:
        for number, view in enumerate([a.client, *map(a.client.for_tenant, ("a", "b"))]):
            request = ww.Request("Hi", system=f"Secret {number}. {LONG}", session_id="s")
            assert (await view.provider(SPEC).prepare(request)).forecast.before is None
            assert (await view.provider(SPEC).execute(request)).cache.status == "first"
        await a.client.for_tenant("b").sessions.forget("s")
        views = [a.client, *map(a.client.for_tenant, ("a", "b"))]
        assert [(await view.sessions.summary("s")).calls for view in views] == [1, 1, 0]


async def test_what_a_refusal_taught_stays_with_its_tenant():
    refusal = as_json({"error": {"message": "No", "param": "reasoning.summary"}}, 400)
    tape = Tape(refusal, Canned(stream_of("openai", "Hello")))
    request = ww.Request("Hi", reasoning="low")
    async with testing.connect(transport=tape) as client:
        for view in [*map(client.for_tenant, ("a", "a", "b")), client]:
            await view.provider("openai").stream(request).collect()
    assert ["summary" in body["reasoning"] for body in tape.bodies] == [1, 0, 0, 1, 1]


@pytest.mark.long
async def test_tenants_that_come_and_go_leave_nothing_behind():
    async def visit(client, names):
        for name in names:
            view = client.for_tenant(str(name), keys={"anthropic": f"key-{name}"})
            await view.provider(SPEC).prepare(ww.Request("Hi"))
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        async with testing.connect() as client:
            before = await visit(client, range(100))
            assert await visit(client, range(100, 1100)) - before < 100_000
    finally:
        tracemalloc.stop()


async def test_a_key_in_a_header_does_not_stop_a_fallback_that_the_tenant_pays_for():
    async with agent() as a:
        a.vendor.script(testing.Fault("quota"))
        tenant = a.client.for_tenant("t", keys={"anthropic": "a", "openai": "b"})
        request = ww.Request("Hi", extra_headers={"X-Api-Key": "customer"})
        result = await tenant.provider(SPEC, fallback=["openai"]).execute(request)
    assert result.provider == "openai"


async def test_a_fallback_with_no_key_is_reported_once_before_any_outage(caplog):
    keys = testing.FakeKeyStore({"anthropic": "key"}, default=None)
    async with testing.connect(keys=keys) as client:
        for _ in range(2):
            await client.provider(SPEC, fallback=["openai", "llamacpp"]).execute(ASK)
    (warning,) = caplog.messages
    assert "openai" in warning and "OPENAI_API_KEY" in warning


def test_a_sync_tenant_closes_nothing():
    vendor = testing.SimulatedVendor()
    with sync.connect(transport=vendor, keys=testing.FakeKeyStore()) as client:
        with client.for_tenant("acme", keys={"anthropic": "own"}) as tenant:
            tenant.provider(SPEC).execute(ASK)
            tenant.sessions.end("s")
        client.provider(SPEC).execute(ASK)
    assert keys_sent(vendor) == ["own", "fake-api-key"]
