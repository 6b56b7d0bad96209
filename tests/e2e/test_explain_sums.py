"""What `explain` and the tap add up, call by call."""

import asyncio
import re
from decimal import Decimal

import httpx
import pytest

import warmwire as ww
from tests.logs import exchange, report, save_lines, shown, verdicts
from warmwire import testing
from warmwire.tap import Tap

CHAT = "https://api.openai.com/v1/chat/completions"
QUESTION = {"model": "gpt-5.5", "messages": [{"role": "user", "content": "Hi"}]}
ANSWER = {
    "choices": [{"message": {"role": "assistant", "content": "Hi"}, "finish_reason": "stop"}],
    "usage": {"prompt_tokens": 100, "completion_tokens": 10},
}


def explained_bill(body, folder):
    line = exchange(0, 1, 0, 0)
    line["request"] |= {"url": CHAT, "body": body}
    line["response"]["body"] = ANSWER
    (turn,) = report(save_lines(folder / "log", [line]))["turns"]
    return Decimal(turn["cost"]), turn["cost_is_partial"]


def tapped_bill(body, _folder):
    tap = Tap(events=(events := testing.EventLog()))
    answers = httpx.MockTransport(lambda _: httpx.Response(200, json=ANSWER))
    tap.attach(httpx.Client(transport=answers)).post(CHAT, json=body)
    (call,) = events.of(ww.CallFinished)
    return call.cost, call.cost_is_partial


@pytest.mark.parametrize("bill_of", [explained_bill, tapped_bill])
@pytest.mark.parametrize(
    ("fields", "share", "is_partial"),
    [
        ({"service_tier": "flex"}, "0.5", False),
        ({"service_tier": "auto"}, "1", False),
        ({"web_search_options": {}}, "1", True),
        ({"tools": [{"type": "function", "function": {"name": "read"}}]}, "1", False),
    ],
)
def test_a_foreign_requests_own_fields_count_in_its_price(
    bill_of, fields, share, is_partial, tmp_path
):
    usual, _ = bill_of(QUESTION, tmp_path)
    assert bill_of(QUESTION | fields, tmp_path) == (usual * Decimal(share), is_partial)


@pytest.fixture
async def broken_off(tmp_path):
    """A recording of a whole reply, and of one that fails halfway."""
    vendor = testing.SimulatedVendor(replies=["Hi", testing.Fault("overloaded", after="Half")])
    request = ww.Request("Go on", system="Take care. " * 2000, session_id="s")
    async with testing.connect(transport=vendor, record=tmp_path / "r.json") as client:
        await client.provider("anthropic").stream(request).collect()
        with pytest.raises(ww.ProviderError):
            await client.provider("anthropic").stream(request).collect()
    return tmp_path / "r.json"


async def test_the_turns_add_up_to_the_total_though_one_failed(broken_off):
    found = await asyncio.to_thread(report, broken_off)
    turns, total = found["turns"], found["sessions"]["s"]
    assert turns[1]["error"] == "overloaded" and turns[1]["cost_is_partial"]
    assert sum(Decimal(turn["cost"]) for turn in turns) == Decimal(total["cost"])
    assert sum(turn["usage"]["input_tokens"] for turn in turns) == total["usage"]["input_tokens"]
    assert re.search(
        r"\$[\d.]+\+ .* failed: overloaded", await asyncio.to_thread(shown, broken_off)
    )


async def test_both_token_counts_are_marked_as_lower_bounds(broken_off):
    text = await asyncio.to_thread(shown, broken_off)
    assert re.search(r"Tokens +at least [\d,]+ in .*, at least \d+ out", text)


async def test_recorded_requests_with_no_session_are_sorted_into_conversations(tmp_path):
    path, histories = tmp_path / "r.json", {"Take care. ": [], "Be quick. ": []}
    async with testing.connect(record=path) as client:
        for _ in range(2):
            for rule, history in histories.items():
                history.append(ww.User(f"{rule}Go on"))
                request = ww.Request(history, system=rule * 2000)
                history.append((await client.provider("anthropic").execute(request)).message)
    assert await asyncio.to_thread(verdicts, path) == ["first", "first", "hit", "hit"]
    assert len((await asyncio.to_thread(report, path))["sessions"]) == 2


def test_a_conversation_that_stops_sending_markers_is_still_explained(tmp_path):
    unmarked = exchange(9, 3, 0, 0, system="Be brief.")
    unmarked["response"]["body"]["usage"]["input_tokens"] = 5100
    assert "2 calls in 1 conversation" in shown(
        save_lines(tmp_path / "log", [exchange(0, 1, 0, 5000), unmarked])
    )
