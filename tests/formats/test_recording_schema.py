"""A recording stays readable while the live classes change."""

import json
from pathlib import Path

import pytest

import warmwire as ww
from tests.command import warmwire
from tests.formats import samples
from warmwire import testing
from warmwire.adapters.codec.vendors.record import Vendor
from warmwire.adapters.recording import file, schema

HERE = Path(__file__).parent
TABLES = ("route", "cache", "quirks")


def sample(version):
    return json.loads((HERE / f"recording-v{version}.json").read_text())


@pytest.mark.long
async def test_a_stored_field_that_is_unknown_today_does_no_harm(tmp_path):
    path, document = tmp_path / "r.json", sample(2)
    path.write_text(json.dumps(document))
    explained = (await warmwire("explain", path, "--json")).stdout
    for exchange in document["exchanges"]:
        vendor, facts, request = exchange["vendor"], exchange["facts"], exchange["request"]
        tables = [vendor, *(vendor[name] for name in TABLES), facts, facts["prices"], request]
        for table in [exchange, *tables, *request["system"]]:
            table["long_gone"] = {"any": [1]}
    path.write_text(json.dumps(document))
    async with testing.connect(transport=ww.ReplayTransport(path)) as client:
        result = await client.provider("anthropic").stream(samples.SEARCHING).collect()
    assert result.text == "Héllo"
    assert json.loads(explained)["turns"]
    assert (await warmwire("explain", path, "--json")).stdout == explained


def test_a_renamed_field_keeps_its_value(monkeypatch):
    monkeypatch.setitem(schema.RENAMED, "CacheRules.ttl", "lifetime")
    stored = {"id": "a", "dialect": "b", "base_url": "c", "cache": {"ttl": 7}}
    assert schema.restored(stored, Vendor).cache.lifetime == 7


@pytest.mark.parametrize("version", [1, 2])
def test_no_value_that_a_release_stored_is_lost_to_a_renaming(version):
    """If this fails, name the field in `schema.RENAMED`, with "" as its new name if it is gone."""
    exchange = file.read(HERE / f"recording-v{version}.json")[-1]
    pairs = [(exchange.stored_vendor.get(n, {}), getattr(exchange.vendor, n)) for n in TABLES]
    pairs += [(exchange.stored_facts, exchange.facts)]
    pairs += [(exchange.stored_facts["prices"], exchange.facts.prices)]
    for stored, live in pairs:
        lost = {f"{type(live).__name__}.{name}" for name in stored if not hasattr(live, name)}
        assert lost <= schema.RENAMED.keys()


async def test_how_a_vendor_is_reached_is_not_stored(tmp_path):
    async with testing.connect(record=tmp_path / "r.json") as client:
        await client.provider().execute(ww.Request("Hi"))
    [exchange] = json.loads((tmp_path / "r.json").read_bytes())["exchanges"]
    assert not exchange["vendor"].keys() & {"headers", "key_variables", "endpoint", "fallback"}
    assert exchange["vendor"]["cache"]["lifetime"] == 300


def test_a_damaged_vendor_record_is_refused_when_the_file_is_opened(tmp_path):
    document = sample(2)
    document["exchanges"][0]["vendor"]["cache"]["lifetime"] = "soon"
    (tmp_path / "r.json").write_text(json.dumps(document))
    with pytest.raises(ww.ConfigError, match="lifetime"):
        ww.ReplayTransport(tmp_path / "r.json")
