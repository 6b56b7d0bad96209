"""The tap's totals hold every call, and never give an unknown cost as known."""

import httpx
import pytest

import warmwire as ww
from tests.unit.front_door.test_tap import MESSAGES, Host, marked, messages, read_until
from warmwire import testing
from warmwire.adapters.observe import observer
from warmwire.tap import Tap

REPLY = {"content": [], "stop_reason": "end_turn", "usage": {"input_tokens": 9, "output_tokens": 1}}


def tapped(handler):
    tap = Tap(events=(events := testing.EventLog()))
    client = httpx.Client(transport=httpx.MockTransport(handler), follow_redirects=True)
    return tap, tap.attach(client), events


@pytest.mark.long
def test_the_summaries_add_up_to_every_call_however_many_are_forgotten():
    tap, client, events = tapped(lambda _: httpx.Response(200, json=REPLY))
    for number in range(2300):
        client.post(MESSAGES, json=messages(str(number), system=""))
    summaries = tap.summaries()
    assert len(summaries) < 2200 and summaries[observer.FORGOTTEN].calls > 100
    assert sum(summary.calls for summary in summaries.values()) == 2300
    spent = sum(call.cost for call in events.of(ww.CallFinished))
    assert sum(summary.cost for summary in summaries.values()) == spent


@pytest.mark.parametrize(
    ("fault", "start"),
    [
        (testing.Fault("overloaded"), "$0.0000"),
        (testing.Fault("overloaded", after="Half"), "at least"),
        (testing.Fault("truncated", after="Half"), "at least"),
    ],
)
def test_a_refused_call_is_free_and_a_cut_one_has_a_lower_bound(fault, start):
    host = Host(replies=[fault])
    host.post(marked("a", stream=True))
    (summary,) = host.tap.summaries().values()
    assert str(host.calls[0].bill).startswith(start) and summary.bill == host.calls[0].bill


def test_a_stream_that_is_left_has_a_lower_bound():
    host = Host(replies=["word " * 400])
    read_until(host.opened(marked("a", stream=True)), b"text_delta")[0].close()
    assert str(host.calls[0].bill).startswith("at least")


def test_a_call_that_gets_no_answer_has_an_unknown_cost():
    host = Host(replies=[testing.Fault("connection")])
    with pytest.raises(ww.ProviderError):
        host.post(marked("a"))
    host.post(marked("a"))
    assert str(host.calls[0].bill) == "unknown"


def test_a_reply_that_the_tap_cannot_follow_has_an_unknown_cost():
    headers = {"content-encoding": "gzip"}
    tap, client, _ = tapped(lambda _: httpx.Response(200, headers=headers, content=iter([b"no!"])))
    with pytest.raises(httpx.DecodingError):
        client.post(MESSAGES, json=marked("a"))
    assert [str(summary.bill) for summary in tap.summaries().values()] == ["unknown"]


def test_a_redirect_costs_nothing():
    def answer(request):
        if request.url.host == "old.example":
            return httpx.Response(307, headers={"location": MESSAGES})
        return httpx.Response(200, json=REPLY)

    tap, client, _ = tapped(answer)
    client.post("https://old.example/v1/messages", json=marked("a"))
    assert all(summary.bill.is_whole for summary in tap.summaries().values())
