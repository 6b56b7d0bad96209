"""The catalogue in the package, and how it ranks against a fetched copy and our own records."""

import asyncio
import json
import os
import subprocess
import sys
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from zipfile import ZipFile

import httpx
import pytest

import warmwire as ww
from tests.server import serving
from warmwire import testing
from warmwire.adapters.catalog import snapshot
from warmwire.adapters.catalog.document import parse_catalog
from warmwire.containers.files import catalog_path
from warmwire.tap import Tap

DAY = timedelta(days=1)
PUBLISHED, RENEWED = snapshot.index().published, snapshot.index().renewed


async def input_price(client, spec):
    prices = (await client.catalog.model(*spec.split("/", 1))).prices
    return prices and prices.input


@pytest.mark.parametrize("spec", ["anthropic/claude-haiku-4-5", "openai/gpt-4o"])
async def test_a_listed_model_is_known_offline(spec):
    async with ww.connect() as client:
        model = spec.split("/")
        assert await client.catalog.supports_images(*model)
        assert await client.catalog.input_budget(*model) and await input_price(client, spec)


def test_the_tap_prices_a_listed_model_offline():
    usage = {"prompt_tokens": 10**6, "completion_tokens": 0}
    reply = {"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}], "usage": usage}
    body = {"model": "gpt-4o", "messages": [{"role": "user", "content": "Hi"}]}
    tap, vendor = Tap(), httpx.MockTransport(lambda _: httpx.Response(200, json=reply))
    with tap.attach(httpx.Client(transport=vendor)) as client:
        client.post("https://api.openai.com/v1/chat/completions", json=body)
    (summary,) = tap.summaries().values()
    assert summary.cost == Decimal("2.5")


async def test_the_fake_catalogue_knows_nothing_of_the_snapshot():
    async with testing.connect() as client:
        assert await client.catalog.model("openai", "gpt-4o") is None


@pytest.mark.parametrize(
    ("fetched", "recorded", "listed"),
    [
        (PUBLISHED - 730 * DAY, "0.15", "2.5"),
        (PUBLISHED, "0.15", "77"),
        (RENEWED + DAY, "77", "77"),
    ],
)
async def test_the_newest_source_that_knows_a_model_wins(fetched, recorded, listed):
    entry = {"cost": {"input": 77, "output": 77}}
    copy = {
        "deepseek": {"models": {"deepseek-v4-flash": entry}},
        "openai": {"models": {"gpt-4o": entry, "only-here": entry}},
    }
    catalog_path().parent.mkdir(parents=True)
    catalog_path().write_text(json.dumps(copy))
    os.utime(catalog_path(), (datetime.combine(fetched, time(12), UTC).timestamp(),) * 2)
    async with ww.connect() as client:
        assert await input_price(client, "deepseek/deepseek-v4-flash") == Decimal(recorded)
        assert await input_price(client, "openai/gpt-4o") == Decimal(listed)
        assert await input_price(client, "openai/only-here") == 77
        assert await input_price(client, "anthropic/claude-haiku-4-5") == 1


@pytest.mark.parametrize("spec", ["openai/gpt-4o", "bedrock/us.amazon.nova-pro-v1:0"])
async def test_a_known_model_does_not_wait_for_the_first_fetch(spec):
    async with (
        serving(lambda peer: peer.hang()) as server,
        ww.connect(ww.Settings(offline=False, catalog_url=server.url)) as client,
    ):
        asking = asyncio.create_task(input_price(client, spec))
        await asyncio.sleep(0)
        assert asking.done() and asking.result()


@pytest.mark.parametrize(
    ("profile", "price"),
    [
        ("global.anthropic.claude-sonnet-4-6", "3"),
        ("eu.anthropic.claude-sonnet-4-6", "3.3"),
        ("us.anthropic.claude-sonnet-4-6", "3.3"),
        ("anthropic.claude-sonnet-4-6", "3.3"),
        ("amazon.nova-pro-v1:0", "0.8"),
        ("apac.anthropic.claude-sonnet-4-6", "3.3"),
        ("arn:aws:x:profile/ca.anthropic.claude-fable-5", "11"),
        ("eu.anthropic.claude-opus-4-1-20250805-v1:0", "15"),
        ("us-gov.anthropic.claude-sonnet-4-6", None),
        ("us.amazon.nova-pro-v1:0", "0.8"),
        ("eu.amazon.nova-pro-v1:0", None),
    ],
)
async def test_a_bedrock_profile_has_the_price_of_its_region_or_none(profile, price):
    async with ww.connect() as client:
        assert await input_price(client, f"bedrock/{profile}") == (price and Decimal(price))
        assert await client.catalog.input_budget("bedrock", profile)


def test_the_snapshot_loses_nothing_that_is_read_from_its_source(shared):
    data = (shared / "models-dev/api.json").read_bytes()
    source = parse_catalog(data)
    for name, provider in json.loads(data).items():
        listed = snapshot.index().providers[name]
        assert (listed.api, list(listed.env)) == (provider.get("api"), provider["env"])
        for model, entry in provider["models"].items():
            assert snapshot.SNAPSHOT.facts(name, model) == source.facts(name, model)
            assert (model in listed.overrides) == ("provider" in entry)


@pytest.mark.long
def test_the_script_makes_a_snapshot_and_names_prices_that_differ_from_ours(tmp_path):
    models = {"grok-4.3": {"cost": {"input": 9, "output": 9}, "family": "grok"}}
    provider = {"name": "xAI", "env": ["KEY"], "npm": "sdk", "models": models}
    (source := tmp_path / "api.json").write_text(json.dumps({"xai": provider}))
    script = Path(__file__).parents[3] / "scripts/renew_catalog.py"
    command = [sys.executable, script, source, "--output", tmp_path / "new.zip"]
    assert "xai/grok-4.3" in subprocess.check_output(command, text=True)
    with ZipFile(tmp_path / "new.zip") as archive:
        assert json.loads(archive.read("models/xai.json"))["grok-4.3"].keys() == {"cost"}
        assert json.loads(archive.read("index.json"))["providers"]["xai"]["env"] == ["KEY"]
