"""One behaviour at a time, across the dialects."""

import json
from decimal import Decimal

import pytest

import warmwire as ww
from tests.traffic import (
    READ,
    VENDORS,
    Canned,
    as_json,
    body_of,
    chat_delta,
    chunks_from,
    find,
    frame,
    outcome,
    prepared,
    sse,
    stream_of,
)
from warmwire import testing

each_dialect = pytest.mark.parametrize("vendor", VENDORS)
# Gemini's calls arrive whole, so they cannot be cut or be invalid JSON.
FRAGMENTED = [vendor for vendor in VENDORS if vendor != "gemini"]
MIB = 1 << 20


@each_dialect
async def test_a_stream_gives_deltas_then_calls_then_usage_then_done(vendor):
    body = stream_of(vendor, "Hello", thinking="Hm", args=['{"path"', ':"a"}'])
    *deltas, call, usage, done = await chunks_from(vendor, Canned(body))
    assert deltas[:2] == [ww.ThinkingDelta("Hm"), ww.TextDelta("Hello")]
    assert {(type(d), d.id, d.name) for d in deltas[2:]} == {(ww.ToolCallDelta, "t1", "read")}
    assert json.loads("".join(delta.text for delta in deltas[2:])) == call.args == {"path": "a"}
    assert usage == ww.Usage(input_tokens=10, non_cached_input_tokens=10, output_tokens=5)
    assert (done.result.stop_reason, done.result.tool_calls) == ("tool_use", [call])
    assert done.result.provider_metadata


@pytest.mark.parametrize("vendor", ["anthropic", "openai", "deepseek"])
async def test_stream_and_execute_give_equal_results(vendor):
    results = []
    for streamed in (True, False):
        reply = [ww.Thinking("Hm"), "Hello", ww.ToolCall("t1", "read", {"path": "a"})]
        async with testing.connect(transport=testing.SimulatedVendor([reply])) as client:
            provider, request = client.provider(vendor), ww.Request("Hi", tools=[READ])
            results.append(
                await (
                    provider.stream(request).collect() if streamed else provider.execute(request)
                )
            )
    assert results[0] == results[1]
    assert results[0].thinking == "Hm"


@each_dialect
async def test_a_finished_call_with_no_arguments_has_an_empty_object(vendor):
    assert (await outcome(vendor, Canned(stream_of(vendor, args=[])))).tool_calls[0].args == {}


@pytest.mark.parametrize("vendor", FRAGMENTED)
@pytest.mark.parametrize(
    ("args", "at_limit"),
    [(['{"path":'], False), (["[1]"], False), (['{"a":NaN}'], False), (['{"p'], True), ([], True)],
)
async def test_unusable_arguments_fail_the_turn_and_offer_no_call(vendor, args, at_limit):
    *seen, error = await chunks_from(
        vendor, Canned(stream_of(vendor, "So", args=args, at_limit=at_limit))
    )
    assert (error.kind, error.retryable) == ("malformed_tool_args", False)
    assert (error.partial.text, error.partial.tool_calls) == ("So", [])
    assert not any(isinstance(chunk, ww.ToolCall) for chunk in seen)


async def test_a_whole_reply_whose_call_hit_the_limit_is_not_trusted():
    call = {"type": "tool_use", "id": "t", "name": "read", "input": {"path": "a"}}
    error = await outcome("anthropic", as_json({"content": [call], "stop_reason": "max_tokens"}))
    assert error.kind == "malformed_tool_args"


@each_dialect
async def test_text_that_hits_the_limit_is_a_result(vendor):
    result = await outcome(vendor, Canned(stream_of(vendor, "And so", at_limit=True)))
    assert (result.text, result.stop_reason) == ("And so", "max_tokens")


def anthropic_usage(start, delta):
    return Canned(
        sse(
            {"type": "message_start", "message": {"usage": start}},
            {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": delta},
            {"type": "message_stop"},
        )
    )


async def test_each_token_is_counted_once():
    counts = {"input_tokens": 3, "cache_read_input_tokens": 900, "cache_creation_input_tokens": 100}
    result = await outcome(
        "anthropic", anthropic_usage(counts | {"output_tokens": 1}, counts | {"output_tokens": 50})
    )
    assert result.usage == ww.Usage(
        input_tokens=1003,
        non_cached_input_tokens=3,
        cache_read_input_tokens=900,
        cache_write_input_tokens=100,
        output_tokens=50,
    )
    assert result.cost == Decimal(3 * 2 + 180 + 250 + 500) / 10**6


async def test_long_writes_cost_twice_the_input_price():
    counts = {"input_tokens": 0, "cache_creation_input_tokens": 1000, "output_tokens": 0}
    split = {"cache_creation": {"ephemeral_5m_input_tokens": 400, "ephemeral_1h_input_tokens": 600}}
    assert (await outcome("anthropic", anthropic_usage(counts | split, {}))).cost == Decimal(
        "0.0034"
    )
    unsplit = await outcome(
        "anthropic", anthropic_usage(counts, {}), ww.Request("Hi", cache="long")
    )
    assert unsplit.cost == Decimal("0.004")


async def chat_usage(vendor, **usage):
    return await outcome(vendor, Canned(sse({"choices": [], "usage": usage}, "[DONE]")))


async def test_impossible_counts_are_clamped_and_missing_ones_stay_unknown():
    result = await chat_usage(
        "xai",
        prompt_tokens=10,
        completion_tokens=-4,
        prompt_tokens_details={"cached_tokens": 99, "cache_write_tokens": 5},
        completion_tokens_details={"reasoning_tokens": 7},
    )
    assert result.usage == ww.Usage(
        input_tokens=10,
        non_cached_input_tokens=0,
        cache_read_input_tokens=10,
        cache_write_input_tokens=0,
        output_tokens=0,
        reasoning_tokens=0,
    )
    unknown = await chat_usage("xai", prompt_tokens="many")
    assert (unknown.usage, unknown.cost) == (ww.Usage(), None)


async def test_cost_follows_the_context_tier_or_the_gateways_own_bill():
    counts = {"prompt_tokens": 300_000, "completion_tokens": 0, "cost": 0.125}
    assert (await chat_usage("xai", **counts)).cost == Decimal("0.75")
    assert (await chat_usage("openrouter", **counts)).cost == Decimal("0.125")


async def test_gemini_keeps_a_count_that_a_later_event_leaves_out():
    first = {"promptTokenCount": 10, "cachedContentTokenCount": 8, "thoughtsTokenCount": 3}
    last = {"promptTokenCount": 10, "candidatesTokenCount": 2, "totalTokenCount": 15}
    events = sse(
        {"usageMetadata": first}, {"candidates": [{"finishReason": "STOP"}], "usageMetadata": last}
    )
    usage = (await outcome("gemini", Canned(events))).usage
    assert (usage.cache_read_input_tokens, usage.output_tokens) == (8, 5)


@pytest.mark.parametrize("index", [{"index": 0}, {}])
@pytest.mark.parametrize("ids", [("a", "b"), (None, None)])
async def test_two_whole_calls_at_one_index_stay_two(index, ids):
    events = [
        chat_delta(
            tool_calls=[
                {
                    **index,
                    "id": i,
                    "function": {"name": "read", "arguments": json.dumps({"path": p})},
                }
            ]
        )
        for i, p in zip(ids, "xy", strict=True)
    ]
    calls = (await outcome("deepseek", Canned(sse(*events, "[DONE]")))).tool_calls
    assert [call.args for call in calls] == [{"path": "x"}, {"path": "y"}]
    assert len({call.id for call in calls}) == 2 and calls[0].id == (ids[0] or calls[0].id)


async def test_interleaved_fragments_join_by_index():
    fragments = [
        {"index": 0, "id": "a", "function": {"name": "read", "arguments": '{"n":'}},
        {"index": 1, "id": "b", "function": {"name": "bash", "arguments": '{"n":'}},
        {"index": 0, "id": "", "function": {"arguments": "1}"}},
        {"index": 1, "function": {"arguments": "2}"}},
    ]
    result = await outcome(
        "deepseek", Canned(sse(*(chat_delta(tool_calls=[f]) for f in fragments), "[DONE]"))
    )
    assert result.tool_calls == [
        ww.ToolCall("a", "read", {"n": 1}),
        ww.ToolCall("b", "bash", {"n": 2}),
    ]


@each_dialect
async def test_reasoning_goes_back_whole_to_its_own_vendor_and_to_no_other(vendor):
    reply = await outcome(vendor, Canned(stream_of(vendor, thinking="check the file", args=["{}"])))
    history = ww.load_messages(
        ww.dump_messages([ww.User("Hi"), reply.message, ww.ToolResult("t1", "ok")])
    )
    for target in (*VENDORS, "minimax"):
        body = (await prepared(target, history, tools=[READ])).body
        assert (b"check the file" in body) == (target == vendor)
        assert (b"c2ln" in body) == (target == vendor != "deepseek")


async def test_openrouter_details_are_merged_and_replayed():
    pieces = [
        {"type": "reasoning.text", "index": 0, "text": "a"},
        {"type": "reasoning.text", "index": 0, "text": "b", "signature": "c2ln"},
        {"type": "reasoning.encrypted", "index": 1, "data": "x"},
    ]
    events = sse(
        *(chat_delta(reasoning_details=[p]) for p in pieces), chat_delta(content="So"), "[DONE]"
    )
    reply = await outcome("openrouter", Canned(events))
    history = [ww.User("Hi"), reply.message, ww.User("More")]
    sent = (await body_of("openrouter", history))["messages"][1]["reasoning_details"]
    assert (reply.thinking, sent) == ("ab", [pieces[1] | {"text": "ab"}, pieces[2]])
    assert not find(await body_of("openrouter/x/other", history), "reasoning_details")


async def test_a_gemini_signature_on_empty_text_goes_back_on_that_part():
    parts = [{"text": "So"}, {"text": "", "thoughtSignature": "c2ln"}]
    reply = await outcome(
        "gemini", as_json({"candidates": [{"content": {"parts": parts}, "finishReason": "STOP"}]})
    )
    body = await body_of("gemini", [ww.User("Hi"), reply.message, ww.User("More")])
    assert body["contents"][1]["parts"] == parts


async def test_unknown_and_redacted_blocks_survive():
    content = [
        {"type": "redacted_thinking", "data": "x"},
        {"type": "novel", "n": 1},
        {"type": "text", "text": "So"},
    ]
    reply = await outcome("anthropic", as_json({"content": content, "stop_reason": "novel"}))
    body = await body_of("anthropic", [ww.User("Hi"), reply.message, ww.User("More")])
    assert (reply.stop_reason, body["messages"][1]["content"]) == ("unknown", content)


@each_dialect
@pytest.mark.parametrize("newline", [b"\n", b"\r\n", b"\r"])
async def test_only_cr_and_lf_end_a_line(vendor, newline):
    text = "a\u2028b\u2029c\x85d😀 data: {"
    body = stream_of(vendor, text)
    if vendor != "bedrock":
        body = (b"\xef\xbb\xbf: data: {hello\n\n" + body).replace(b"\n", newline)
    assert (await outcome(vendor, Canned(body, size=1))).text == text


async def test_an_event_may_span_data_lines_and_a_character_may_span_events():
    body = b'data:{"choices":\ndata: [{"delta":{"content":"a\\ud83d"}}]}\n\n'
    body += sse('{"choices":[{"delta":{"content":"\\ude00"}}]}', "[DONE]")
    *deltas, _, done = await chunks_from("deepseek", Canned(body))
    assert "".join(delta.text for delta in deltas) == done.result.text == "a😀"


@each_dialect
@pytest.mark.long
async def test_a_stream_cut_at_any_byte_is_never_a_success(vendor):
    body = stream_of(vendor, "I will now", args=['{"path":"sr', 'c"}'])
    errors = [await outcome(vendor, Canned(body[:end])) for end in range(0, len(body), 13)]
    errors.append(await outcome(vendor, Canned(body[:-1])))
    assert {(error.kind, error.retryable) for error in errors} == {("truncated", True)}
    assert (errors[-1].partial.text, errors[-1].partial.tool_calls) == ("I will now", [])


@pytest.mark.parametrize(
    ("vendor", "body", "kind"),
    [
        (
            "anthropic",
            sse({"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}),
            "overloaded",
        ),
        (
            "openai",
            sse({"type": "error", "code": "insufficient_quota", "message": "Busy"}),
            "quota",
        ),
        (
            "openai",
            sse(
                {
                    "type": "response.failed",
                    "response": {"error": {"code": "server_error", "message": "Busy"}},
                }
            ),
            "server",
        ),
        ("deepseek", sse({"error": {"code": 429, "message": "Busy"}}), "rate_limit"),
        ("deepseek", b'event: error\ndata: {"message": "Busy"}\n\n', "server"),
        (
            "gemini",
            sse({"error": {"code": 503, "status": "UNAVAILABLE", "message": "Busy"}}),
            "overloaded",
        ),
        ("bedrock", frame("throttlingException", {"message": "Busy"}, "exception"), "rate_limit"),
    ],
)
async def test_an_error_inside_a_200_is_typed(vendor, body, kind):
    error = await outcome(vendor, Canned(body))
    assert (error.kind, error.message) == (kind, "Busy")


@each_dialect
@pytest.mark.parametrize(
    "body", [b"<html>Sign in</html>", b"[]", b"{}", b'{"choices": 1, "content": 1}']
)
async def test_a_200_that_is_no_reply_is_malformed(vendor, body):
    error = await outcome(vendor, Canned(body, headers={"content-type": "application/json"}))
    assert (error.kind, error.retryable) == ("malformed_response", True)


async def test_a_corrupt_frame_is_malformed():
    body = stream_of("bedrock", "Hello").replace(b"Hello", b"Jello")
    assert (await outcome("bedrock", Canned(body))).kind == "malformed_response"


@pytest.mark.parametrize(
    "make",
    [
        lambda: Canned(b"data: " + b"x" * (33 * MIB), size=MIB),
        lambda: Canned(b" " * (33 * MIB), size=MIB, headers={"content-type": "application/json"}),
        lambda: Canned(stream_of("anthropic", args=['{"a":' + "[" * 200 + "]" * 200 + "}"])),
        lambda: Canned(sse("[" * 100_000)),
    ],
)
async def test_input_past_a_limit_is_refused_for_good(make):
    error = await outcome("anthropic", make())
    assert (error.kind, error.retryable) == ("malformed_response", False)
    assert "limit" in str(error)


class Endless(Canned):
    def pieces(self):
        while True:
            yield self.body


async def test_an_endless_stream_and_an_endless_error_body_are_cut_off():
    assert "256 MiB" in str(await outcome("anthropic", Endless(b":" + b" " * MIB + b"\n\n")))
    error = await outcome("anthropic", Endless(b"x" * 1000, status=500))
    assert error.kind == "server" and len(str(error)) < 1100


async def test_minimax_arguments_are_mended_and_other_vendors_are_left_alone():
    tool = ww.Tool("read", "", {"type": "object", "properties": {"n": {"type": "integer"}}})
    canned, request = (
        Canned(stream_of("anthropic", args=['{"n":"5"}'])),
        ww.Request("Hi", tools=[tool]),
    )
    assert (await outcome("minimax", canned, request)).tool_calls[0].args == {"n": 5}
    assert (await outcome("anthropic", canned, request)).tool_calls[0].args == {"n": "5"}


@pytest.mark.parametrize(
    ("vendor", "reason", "instead", "kind"),
    [
        ("anthropic", b'"max_tokens"', b'"refusal"', "malformed_tool_args"),
        ("anthropic", b'"max_tokens"', b"null", "truncated"),
        ("openai", b'"max_output_tokens"', b'"content_filter"', "malformed_tool_args"),
        ("deepseek", b'"length"', b'"content_filter"', "malformed_tool_args"),
        ("deepseek", b'"length"', b"null", "truncated"),
    ],
)
async def test_a_call_that_was_only_begun_is_never_offered(vendor, reason, instead, kind):
    body = stream_of(vendor, args=[], at_limit=True).replace(reason, instead)
    assert (await outcome(vendor, Canned(body))).kind == kind


@pytest.mark.parametrize("vendor", ["minimax", "deepseek", "openai"])
@pytest.mark.parametrize(
    "event",
    [
        {"object": "error", "message": "insufficient balance"},
        {"base_resp": {"status_code": 1008, "status_msg": "insufficient balance"}},
    ],
)
async def test_other_hosts_error_events_are_no_empty_success(vendor, event):
    assert (await outcome(vendor, Canned(sse(event, "[DONE]")))).kind == "quota"
    assert isinstance(await outcome(vendor, Canned(sse("[DONE]"))), ww.ProviderError)


async def test_calls_without_ids_part_by_name_and_a_repeated_call_counts_once():
    def call(name, arguments, **more):
        return chat_delta(
            tool_calls=[{"index": 0, "function": {"name": name, "arguments": arguments}, **more}]
        )

    events = [call("ls", ""), call("rm", '{"n":1}\n'), call("rm", '{"n":2}')]
    events += [call("cat", "{}", id="a")] * 2
    calls = (await outcome("deepseek", Canned(sse(*events, "[DONE]")))).tool_calls
    assert [(c.name, c.args) for c in calls] == [
        ("ls", {}),
        ("rm", {"n": 1}),
        ("rm", {"n": 2}),
        ("cat", {}),
    ]


async def test_a_reply_that_is_in_the_history_twice_repeats_no_item_id():
    reply = await outcome("openai", Canned(stream_of("openai", "So", thinking="Hm", args=["{}"])))
    turn = [reply.message, ww.ToolResult("t1", "ok")]
    body = await body_of("openai", [ww.User("Hi"), *turn, *turn])
    assert [item["id"] for item in find(body, "id")] == ["rs_1", "msg_1", "fc_1"]


@pytest.mark.parametrize(
    ("functions", "call_id", "expected"),
    [
        ([{"name": "read_"}, {"name": "file"}, {"arguments": "{}"}], "a", [("read_file", {})]),
        (
            [{"name": "read", "arguments": '{"n":'}, {"arguments": "1}"}] * 2,
            None,
            [("read", {"n": 1})] * 2,
        ),
        (
            [{"name": "read", "arguments": {"n": n}} for n in (1, 2)],
            None,
            [("read", {"n": 1}), ("read", {"n": 2})],
        ),
    ],
)
async def test_names_and_arguments_may_come_in_any_pieces(functions, call_id, expected):
    fragments = [{"index": 0, "function": function} for function in functions]
    fragments[0]["id"] = call_id
    events = sse(*(chat_delta(tool_calls=[fragment]) for fragment in fragments), "[DONE]")
    assert [
        (c.name, c.args) for c in (await outcome("deepseek", Canned(events))).tool_calls
    ] == expected


@pytest.mark.parametrize("vendor", ["anthropic", "openai", "deepseek"])
async def test_a_tool_with_another_name_on_the_wire_is_called_by_its_own(vendor):
    request = ww.Request("Hi", tools=[ww.Tool("notes/list", "", READ.parameters)])
    (tool,) = find((await body_of(vendor, tools=request.tools))["tools"], "name")
    body = stream_of(vendor, args=["{", "}"]).replace(b'"read"', json.dumps(tool["name"]).encode())
    *deltas_and_call, _, _ = await chunks_from(vendor, Canned(body), request)
    assert tool["name"] != "notes/list"
    assert [chunk.name for chunk in deltas_and_call] == ["notes/list"] * 3


async def test_stringified_arguments_are_mended_behind_a_reference():
    point = {"type": "object", "properties": {"x": {"type": "integer"}}}
    schema = {"type": "object", "properties": {"at": {"$ref": "#/$defs/P"}}, "$defs": {"P": point}}
    canned = Canned(stream_of("anthropic", args=[json.dumps({"at": '{"x":"1"}'})]))
    result = await outcome(
        "zai/glm-5.3", canned, ww.Request("Hi", tools=[ww.Tool("read", "", schema)])
    )
    assert result.tool_calls[0].args == {"at": {"x": 1}}
