import pytest

import warmwire as ww
from tests.traffic import PNG, READ, VENDORS, Canned, body_of, find, outcome, prepared, stream_of
from warmwire import testing


def calling(*ids):
    return ww.Assistant([ww.ToolCall(call_id, "read", {}) for call_id in ids])


async def repairs(vendor, history):
    return [(r.kind, r.path) for r in (await prepared(vendor, history, tools=[READ])).repairs]


@pytest.mark.parametrize("vendor", VENDORS)
async def test_an_unanswered_call_gets_an_error_before_the_users_text(vendor):
    history = [ww.User("Go"), calling("t1", "t2"), ww.ToolResult("t1", "done"), ww.User("stop")]
    body = (await prepared(vendor, history, tools=[READ])).body
    assert body.index(b"done") < body.index(b"interrupted") < body.index(b"stop")
    assert await repairs(vendor, history) == [("unanswered_call", "messages[1]")]


async def test_a_late_or_repeated_result_becomes_text():
    answer = ww.ToolResult("t", "late")
    for history in ([calling("t"), ww.User("stop"), answer], [calling("t"), answer, answer]):
        last = (await body_of("anthropic", [ww.User("Go"), *history]))["messages"][-1]
        assert [block["type"] for block in last["content"]] == ["text", "text"]
        assert last["content"][1]["text"] == "late"


@pytest.mark.parametrize(
    ("vendor", "call", "result", "longest"),
    [
        ("anthropic", "id", "tool_use_id", 64),
        ("deepseek", "id", "tool_call_id", 40),
        ("mistral", "id", "tool_call_id", 9),
    ],
)
async def test_refused_and_repeated_ids_are_mapped_apart(vendor, call, result, longest):
    ids = ["x|" * 224 + "xa", "x|" * 224 + "xb"]
    turn = [calling(*ids), *(ww.ToolResult(call_id, "ok") for call_id in ids)]
    body = await body_of(vendor, [ww.User("Go"), *turn, *turn])
    sent = [holder[call] for holder in find(body, call)]
    assert sent == [holder[result] for holder in find(body, result)]
    assert len(set(sent)) == 4
    assert all(len(i) <= longest and i.replace("_", "").isalnum() for i in sent)


async def test_foreign_calls_get_each_vendors_placeholder():
    history = [ww.User("Go"), calling("a", "b"), ww.ToolResult("a", "1"), ww.ToolResult("b", "2")]
    assert (await body_of("deepseek", history))["messages"][1]["reasoning_content"] == ""
    parts = (await body_of("gemini", history))["contents"][1]["parts"]
    assert [p.get("thoughtSignature") for p in parts] == ["skip_thought_signature_validator", None]


@pytest.mark.parametrize(
    ("vendor", "is_error", "moves"),
    [
        ("anthropic", False, False),
        ("anthropic", True, True),
        ("openai", False, False),
        ("xai", False, True),
        ("gemini", False, False),
    ],
)
async def test_an_image_in_a_result_goes_where_the_dialect_takes_it(vendor, is_error, moves):
    history = [ww.User("Go"), calling("t"), ww.ToolResult("t", [PNG], is_error=is_error)]
    assert await repairs(vendor, history) == [("result_media", "messages[2]")] * moves
    assert b"iVBORw0K" in (await prepared(vendor, history)).body


async def test_odd_stored_calls_and_lone_surrogates_are_mended_and_reported():
    history = [
        ww.User("a\ud800b"),
        ww.Assistant([ww.ToolCall("t", "no.such tool", "text")]),
        ww.ToolResult("t", ""),
    ]
    body = await body_of("anthropic", history)
    assert body["messages"][0]["content"][0]["text"] == "a\ufffdb"
    assert body["messages"][1]["content"] == [
        {"type": "tool_use", "id": "t", "name": "no_such_tool", "input": {}}
    ]
    kinds = {kind for kind, _ in await repairs("anthropic", history)}
    assert kinds == {"surrogates", "call_args", "call_name", "empty_block"}


async def test_a_history_that_starts_or_ends_with_the_assistant_is_framed_by_user_turns():
    roles = [m["role"] for m in (await body_of("anthropic", [ww.Assistant("Hello")]))["messages"]]
    assert roles == ["user", "assistant", "user"]
    prefill = await body_of("anthropic/claude-haiku-4-5", [ww.User("Hi"), ww.Assistant("Dear")])
    assert prefill["messages"][-1]["role"] == "assistant"


async def test_a_partial_reply_can_be_sent_back():
    error = await outcome("anthropic", Canned(stream_of("anthropic", "So", thinking="Hm")[:-9]))
    async with testing.connect() as client:
        history = [ww.User("Hi"), error.partial.message, ww.User("Go on")]
        assert (await client.provider().execute(ww.Request(history))).text == "OK"


@pytest.mark.parametrize("reasoning", [None, "high", "off"])
async def test_compaction_does_not_end_in_a_400_where_thinking_is_bound(reasoning):
    vendor = testing.SimulatedVendor([[ww.Thinking("Hm"), "So"]])
    async with testing.connect(transport=vendor) as client:
        provider = client.provider("anthropic/claude-sonnet-5-5")
        first = await provider.execute(ww.Request("A long start"))
        compacted = [ww.User("A summary"), first.message, ww.User("Go on")]
        assert (await provider.execute(ww.Request(compacted, reasoning=reasoning))).text == "OK"
