"""The tap and `explain` take their clock, catalogue, events and settings from a container."""

from decimal import Decimal

import httpx

import warmwire as ww
from tests.logs import MODEL, URL, exchange, save_lines, shown
from warmwire import testing
from warmwire.adapters.observe.logs.formats import FORMATS
from warmwire.containers.observe import explained, tap_hooks

# A dollar a token, which no real catalogue says.
PRICES = ww.Prices(input=Decimal(10**6), output=Decimal(10**6))
LINE = exchange(0, 1, 0, 0)


def container():
    catalog = testing.FakeCatalog({f"anthropic/{MODEL}": ww.ModelFacts(prices=PRICES)})
    return testing.FakeContainer(catalog=catalog)


def test_explain_takes_its_prices_from_the_container(tmp_path):
    with explained(container(), [save_lines(tmp_path / "log", [LINE])]) as findings:
        assert [turn.bill.cost for turn in findings.turns] == [13]
        assert findings.totals.summary.cost == 13 and findings.why_no_catalogue is None


def tapped(fakes, replies):
    answers = httpx.MockTransport(lambda _: httpx.Response(200, json=replies.pop(0)))
    tap_hooks(fakes).attach(client := httpx.Client(transport=answers))
    return client


def test_the_tap_takes_its_prices_from_the_container_and_sends_it_the_events():
    fakes = container()
    tapped(fakes, [LINE["response"]["body"]]).post(URL, json=LINE["request"]["body"])
    assert [call.cost for call in fakes.events().of(ww.CallFinished)] == [13]


async def test_the_tap_sees_a_cache_expire_on_the_containers_clock():
    fakes, lines = container(), [exchange(0, 1, 0, 5000), exchange(0, 3, 0, 5100)]
    client = tapped(fakes, [line["response"]["body"] for line in lines])
    for line in lines:
        client.post(URL, json=line["request"]["body"])
        await fakes.clock().sleep(400)
    assert [miss.report.cause for miss in fakes.events().of(ww.CacheMiss)] == ["expired"]


def test_the_help_names_every_format():
    text = " ".join(shown("--help").split())
    assert [format.name for format in FORMATS if format.name not in text] == []
