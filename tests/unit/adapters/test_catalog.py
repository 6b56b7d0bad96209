import asyncio
import json
from dataclasses import replace
from decimal import Decimal

import pytest

import warmwire as ww
from tests.server import serving
from tests.traffic import Canned, Tape
from warmwire import testing
from warmwire.adapters.catalog.document import parse_catalog
from warmwire.adapters.codec.vendors import BUILT_IN


def document(output):
    return Canned(
        json.dumps({"xai": {"models": {"m": {"limit": {"output": output}}, "bad": 1}}}).encode()
    )


def online(*responses, clock):
    tape, events = Tape(*responses), testing.EventLog()
    ports = {"transport": tape, "clock": clock, "events": events, "keys": testing.FakeKeyStore()}
    return ww.connect(ww.Settings(offline=False), **ports), tape, events


async def eventually(check):
    async with asyncio.timeout(10):
        while not await check():
            await asyncio.sleep(0.005)


async def test_a_copy_is_fresh_for_five_minutes_and_then_served_while_it_refreshes():
    clock = testing.FakeClock()
    connection, tape, _ = online(document(100), clock=clock)
    async with connection as client:
        assert await client.catalog.max_output_tokens("xai", "m") == 100
        assert await client.catalog.model("xai", "bad") is None

    connection, tape, _ = online(document(200), clock=clock)
    async with connection as client:
        provider = client.provider("xai/m")
        before = await provider.prepare(ww.Request("Hi"))
        assert json.loads(before.body)["max_tokens"] == 100 and not tape.requests
        clock.advance(301)
        assert await client.catalog.max_output_tokens("xai", "m") == 100

        async def refreshed():
            return await client.catalog.max_output_tokens("xai", "m") == 200

        await eventually(refreshed)
        assert (await provider.prepare(ww.Request("Hi"))).body == before.body


@pytest.mark.parametrize(
    "failure", [ww.ProviderConnectionError("down"), Canned(b"<html>"), Canned(b"{}", 500)]
)
async def test_a_failed_refresh_keeps_the_old_copy_and_says_so(failure):
    clock = testing.FakeClock()
    connection, tape, events = online(document(100), failure, clock=clock)
    async with connection as client:
        await client.catalog.model("xai", "m")
        clock.advance(301)

        async def warned():
            assert await client.catalog.max_output_tokens("xai", "m") == 100
            return events.of(ww.CatalogUnavailable)

        await eventually(warned)
        await warned()
    assert len(tape.requests) == 2


@pytest.mark.long
async def test_a_first_fetch_that_hangs_leaves_the_default_model_working(home):
    damaged = home / ".cache/warmwire/models-dev.json"
    damaged.parent.mkdir(parents=True)
    damaged.write_text('{"xai": ')
    async with serving(lambda peer: peer.hang()) as server:
        async with ww.connect(ww.Settings(offline=False, catalog_url=server.url)) as client:
            assert await client.catalog.supports_images("anthropic", "claude-sonnet-5")
            assert not await client.catalog.supports_images("anthropic", "unknown")
        await server.all_closed()


@pytest.mark.parametrize(
    ("facts", "max_tokens", "output", "budget"),
    [
        (None, None, 32_000, None),
        ({"context_window": 200_000, "output_limit": 64_000}, None, 32_000, 168_000),
        ({"context_window": 200_000, "output_limit": 8000}, 1000, 8000, 199_000),
        ({"context_window": 400_000, "input_limit": 272_000}, None, 32_000, 272_000),
        ({"context_window": 8192, "output_limit": 8192}, None, 8192, 4096),
    ],
)
async def test_budgets_follow_the_limits(facts, max_tokens, output, budget):
    catalog = testing.FakeCatalog({"xai/m": ww.ModelFacts(**facts)} if facts else {})
    async with testing.connect(catalog=catalog) as client:
        assert await client.catalog.max_output_tokens("xai", "m") == output
        assert await client.catalog.input_budget("xai", "m", max_tokens) == budget
        assert (
            json.loads((await client.provider("xai/m").prepare(ww.Request("Hi"))).body)[
                "max_tokens"
            ]
            == output
        )


async def test_the_real_catalogue_loads_and_agrees_with_the_records(shared):
    data = (shared / "models-dev/api.json").read_bytes()
    connection, *_ = online(Canned(data), clock=testing.FakeClock())
    async with connection as client, testing.connect() as without:
        assert await client.catalog.model("xai", "waits-for-the-fetch") is None
        for provider, entry in json.loads(data).items():
            assert all([await client.catalog.model(provider, name) for name in entry["models"]])
        needs_settings = {"azure", "vertex", "ollama", "llamacpp"}
        repriced_since = {"deepseek", "mistral", "groq"}
        for vendor in set(BUILT_IN) - needs_settings - repriced_since:
            model = client.provider(vendor).info.default_model
            listed, recorded = (
                await client.catalog.model(vendor, model),
                await without.catalog.model(vendor, model),
            )
            assert replace(listed, always_reasons=None) == recorded and listed is not recorded
        assert (await client.catalog.model("gemini", "gemini-2.5-pro")).prices.tiers[
            0
        ].input == Decimal("2.5")


async def test_the_default_limit_follows_a_quirk_in_the_settings():
    settings = ww.Settings(vendors={"openai": {"quirks": {"default_max_tokens": 500}}})
    async with ww.connect(settings) as client:
        assert await client.catalog.max_output_tokens("openai", "gpt-5.5") == 500


def test_a_vertex_model_is_found_without_its_default_version():
    document = parse_catalog(b'{"v": {"models": {"m@default": {"limit": {"output": 7}}}}}')
    assert document.facts("v", "m").output_limit == 7
