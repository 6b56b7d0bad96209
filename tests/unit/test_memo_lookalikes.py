"""The memo tells apart values that are equal, or pack alike, but are sent differently."""

import copy
import enum
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

import pytest

import warmwire as ww
from warmwire import testing

NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)
Colour = enum.Enum("Colour", {"RED": "red"})
PAIRS = [
    (NOON, NOON.astimezone(timezone(timedelta(hours=2)))),
    ({NOON: 1}, {NOON.astimezone(timezone(timedelta(hours=-5))): 1}),
    (Decimal("1.0"), Decimal("1.00")),
    (b"red", "red"),
    (Colour.RED, "RED"),
    (0.0, -0.0),
    (None, float("nan")),
]


@pytest.mark.parametrize("rebuilt", [False, True])
@pytest.mark.parametrize("place", ["args", "schema", "added tool"])
@pytest.mark.parametrize(("old", "new"), PAIRS)
async def test_a_replaced_value_is_sent_as_with_no_session(old, new, place, rebuilt):
    held = {name: {"default": old} for name in ("args", "schema", "added tool")}
    tools = [ww.Tool("read", "", {"properties": {"at": held["schema"]}})]
    history = [
        ww.User("Go"),
        ww.ToolChange([ww.Tool("more", "", {"properties": {"at": held["added tool"]}})]),
        ww.Assistant([ww.ToolCall("t1", "read", held["args"])]),
        ww.ToolResult("t1", "Done"),
        *[ww.Assistant("Yes"), ww.User("More")] * 5,
    ]
    async with testing.connect() as client:
        provider = client.provider("anthropic/claude-opus-5-5")
        await provider.execute(ww.Request(history, tools=tools, session_id="s"))
        held[place]["default"] = new
        history = copy.deepcopy(history) if rebuilt else history
        kept = await provider.prepare(ww.Request(history, tools=tools, session_id="s"))
    async with testing.connect() as client:
        provider = client.provider("anthropic/claude-opus-5-5")
        fresh = await provider.prepare(ww.Request(history, tools=tools))
    assert (kept.body, kept.repairs) == (fresh.body, fresh.repairs)
