"""A recording is priced as it was when it was made."""

import json
from decimal import Decimal

import pytest

import warmwire as ww
from tests.traffic import Tape, as_json
from warmwire.adapters.codec.vendors import BUILT_IN, Vendor, tariff_of
from warmwire.adapters.recording import schema

USAGE = {"prompt_tokens": 1000, "completion_tokens": 100, "cached_tokens": 900}
REPLY = {"choices": [{"message": {"content": "ok"}, "finish_reason": "stop"}], "usage": USAGE}
BOX = {"dialect": "openai-chat", "base_url": "http://127.0.0.1:9/v1"}


@pytest.mark.parametrize(("flag", "cost"), [({}, Decimal("0.0012")), ({"declared": False}, None)])
async def test_prices_from_before_the_declared_flag_give_the_recorded_cost(tmp_path, flag, cost):
    path, box = tmp_path / "r.json", BOX | {"models": {"m": {"prices": {"input": 1, "output": 2}}}}
    settings = ww.Settings(vendors={"box": box})
    async with ww.connect(settings, transport=Tape(as_json(REPLY)), record=path) as client:
        await client.provider("box/m").execute(ww.Request("Hi"))
    document = json.loads(path.read_text())
    prices = document["exchanges"][0]["facts"]["prices"]
    del prices["declared"]
    prices.update(flag)
    path.write_text(json.dumps(document))
    settings = ww.Settings(vendors={"box": BOX})
    async with ww.connect(settings, transport=ww.ReplayTransport(path)) as client:
        assert (await client.provider("box/m").execute(ww.Request("Hi"))).cost == cost


@pytest.mark.parametrize("vendor", [vendor for vendor in BUILT_IN.values() if vendor.tariff])
def test_a_vendor_keeps_its_tariff_whether_or_not_that_was_stored(vendor):
    table = json.loads(json.dumps(schema.vendor_table(vendor)))
    assert schema.restored(table, Vendor).tariff == vendor.tariff
    del table["tariff"]
    assert tariff_of(schema.restored(table, Vendor)) == vendor.tariff
