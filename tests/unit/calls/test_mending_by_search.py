"""Any host's refusal is traced to a choice of ours, whatever its words and its shape."""

# ruff: noqa: E501

import json

import pytest

import warmwire as ww
from tests.traffic import BASH, LONG, READ, Canned, as_json
from tests.unit.calls.picky_host import GEMINI, LOOP, MESSAGES, RESPONSES, Host, has, no
from warmwire import testing

HI = ww.Request("Hi")
WORDS = "stream_options is not allowed"
DETAIL = {"loc": ["body", "stream_options"], "msg": "Extra inputs are not permitted"}


@pytest.mark.parametrize(
    "refusal",
    [
        no("Bad", param="stream_options"),
        as_json({"detail": WORDS}, 400),
        as_json({"detail": [DETAIL | {"input": {"message": "temperature", "code": 429}}]}, 422),
        as_json({"message": {"detail": [DETAIL]}}, 422),
        as_json({"errors": [{"message": "Bad input"}, {"message": WORDS}], "success": False}, 400),
        as_json({"message": "Bad input", "details": [{"field": "streamOptions", "description": "?"}]}, 400),
        no("Provider returned error", metadata={"raw": json.dumps({"detail": [DETAIL]})}),
        no("Provider returned error", metadata={"raw": WORDS}),
        no(json.dumps({"error": {"message": "Bad", "param": "stream_options"}})),
        no("Unsupported param: stream_options", 500),
        Canned(WORDS.encode(), 400, {"content-type": "text/plain"}),
        Canned(b"data: %s\n\n" % json.dumps({"error": {"message": WORDS}}).encode()),
    ],
)  # fmt: skip
async def test_the_suspect_is_found_in_any_shape_of_error(refusal):
    host = Host((has("stream_options"), refusal))
    assert await host.sends(HI, HI) == [2, 1]
    assert host.bodies[0].keys() - host.bodies[1].keys() == {"stream_options"}


@pytest.mark.parametrize("effort", [None, "high"])
async def test_thinking_that_tools_rule_out_is_turned_off_only_beside_tools(effort):
    words = "To use function tools, use /v1/responses or set reasoning_effort to 'none'."
    host = Host((lambda b: "tools" in b and b.get("reasoning_effort") != "none", no(words)))
    with_tools = ww.Request("Hi", tools=[READ], reasoning=effort)
    assert await host.sends(with_tools, with_tools, ww.Request("Hi", reasoning="high")) == [2, 1, 1]
    assert host.bodies[-1]["reasoning_effort"] == "high"


async def test_a_refused_keyword_goes_and_an_argument_of_its_name_stays():
    names = {"type": "array", "items": {"type": "string", "pattern": "^(?!tmp)[a-z]+$"}}
    properties = {"pattern": {"type": "string", "minLength": 1}, "names": names}
    tool = ww.Tool("find", "", {"type": "object", "properties": properties})
    words = "regex lookaround is not supported. Found at $.properties.names.items.pattern."
    host = Host((has('"pattern":"^'), no(words)))
    assert await host.sends(*[ww.Request("Hi", tools=[tool])] * 2) == [2, 1]
    sent = host.bodies[1]["tools"][0]["function"]["parameters"]["properties"]
    assert (
        sent["pattern"] == properties["pattern"] and "tmp" in sent["names"]["items"]["description"]
    )


async def test_a_schema_steps_down_until_it_is_taken():
    schema = {
        "type": "object",
        "properties": {"a": {"anyOf": [{"$ref": "#/$defs/A"}, {"type": "null"}]}},
        "$defs": {"A": {"const": "x"}},
    }
    host = Host((has("anyOf"), no("The schema cannot be converted")))
    assert await host.sends(*[ww.Request("Hi", tools=[ww.Tool("t", "", schema)])] * 2) == [3, 1]
    assert host.bodies[-1]["tools"][0]["function"]["parameters"]["properties"] == {
        "a": {"enum": ["x"]}
    }


async def test_credit_for_a_lower_limit_is_used_unless_the_limit_is_the_callers():
    refusal = no("You requested up to 32000 tokens, but can only afford 2750.", 402)
    host = Host((lambda body: body["max_tokens"] > 2750, refusal), spec="openrouter/new")
    assert await host.sends(HI, HI) == [2, 2]
    with pytest.raises(ww.QuotaError) as caught:
        await host.sends(ww.Request("Hi", max_tokens=32000))
    assert caught.value.attempts == 1


async def test_an_overflow_that_our_limit_caused_is_told_by_its_numbers():
    host = Host(
        (has("32000"), no("Too long: 32009 tokens, of 8192", code="context_length_exceeded"))
    )
    assert await host.sends(HI) == [2] and host.bodies[1]["max_tokens"] == 2048


async def test_our_limit_is_left_out_for_a_host_that_takes_none_but_the_callers_is_not():
    refusal = as_json({"detail": "Unsupported parameter: max_output_tokens"}, 400)
    host = Host((has("max_output_tokens"), refusal), dialect=RESPONSES)
    with pytest.raises(ww.InvalidRequestError):
        await host.sends(HI, HI, ww.Request("Hi", max_tokens=50))
    assert [body.get("max_output_tokens") for body in host.bodies] == [32000, None, None, 50]


@pytest.mark.parametrize(("budget", "nearest"), [(200, 512), (30000, 24576)])
@pytest.mark.parametrize(
    "words",
    [
        "The thinking budget {} is invalid. Please choose a value between 512 and 24576.",
        "thinking_budget is out of range; supported values are integers from 512 to 24576",
    ],
)
async def test_a_budget_moves_to_the_nearest_end_of_the_range(words, budget, nearest):
    rule = (has(f'"thinkingBudget":{budget}'), no(words.format(budget)))
    host = Host(rule, dialect=GEMINI, spec="gemini/gemini-2.5-new")
    assert await host.sends(*[ww.Request("Hi", reasoning=budget)] * 2) == [2, 1]
    assert has(f'"thinkingBudget":{nearest}')(host.bodies[-1])


async def test_thinking_pauses_for_a_loop_that_another_model_began():
    def objects(body):
        return has('"enabled"')(body) and has("tool_result")(body["messages"][-1])

    words = "messages.1.content.0.type: Expected `thinking` or `redacted_thinking`, but found `tool_use`."
    host = Host((objects, no(words)), dialect=MESSAGES, spec="anthropic/claude-haiku-4-5")
    longer = [*LOOP, ww.Assistant([ww.ToolCall("b", "read", {})]), ww.ToolResult("b", "y")]
    histories = (LOOP, longer, [*longer, ww.Assistant("Done."), ww.User("More")])
    requests = (ww.Request(history, tools=[READ], reasoning="low") for history in histories)
    assert await host.sends(*requests) == [2, 1, 1]
    assert list(map(has('"enabled"'), host.bodies)) == [True, False, False, True]


@pytest.mark.parametrize(("markers", "sends"), [(False, 2), (True, 3)])
async def test_content_is_flattened_with_no_text_lost(markers, sends):
    words = "Type mismatch of '/messages/1/content', 'string' not in 'null'"
    refusal = as_json({"errors": [{"message": words, "code": 5006}], "success": False}, 400)
    rule = (lambda body: any(type(m["content"]) is not str for m in body["messages"]), refusal)
    host, request = Host(rule, markers=markers), ww.Request([*LOOP, ww.User(["One", "Two"])])
    assert await host.sends(request, request) == [sends, 1]
    assert [m["content"] for m in host.bodies[-1]["messages"]] == ["Hi", "", "x", "One\n\nTwo"]


@pytest.mark.parametrize(("refused", "sends"), [((None,), 2), ((None, ""), 3)])
async def test_reasoning_that_a_host_wants_in_every_call_is_supplied(refused, sends):
    words = "thinking is enabled but reasoning_content is missing in assistant tool call message at index 1"
    host = Host((lambda body: body["messages"][1].get("reasoning_content") in refused, no(words)))
    request = ww.Request(LOOP, tools=[READ], reasoning="high")
    assert await host.sends(request, request) == [sends, 1]
    assert host.bodies[-1]["reasoning_effort"] == "high"


OPTIONS = {"top_p": 0.9, "stop": ["END"], "seed": 7, "parallel_tool_calls": False}


@pytest.mark.parametrize("field", [*OPTIONS, "strict", "store"])
async def test_a_refused_option_alone_is_left_out_and_reported(field):
    host = Host(
        (has(f'"{field}"'), no(f"Unknown field '{field}'")), quirks={"declines_storage": True}
    )
    schema = {"type": "object", "properties": {}}
    request = ww.Request("Hi", tools=[ww.Tool("t", "", schema, strict=True)], **OPTIONS)
    assert await host.sends(request, request) == [2, 1]
    assert host.bodies[0].keys() - host.bodies[-1].keys() <= {field}
    assert any(field in repair.detail for repair in host.events.of(ww.Repaired)[-1].repairs)


async def test_a_value_out_of_range_teaches_nothing_about_other_values():
    host = Host((has('"top_p":1'), no("top_p must be less than 1")))
    assert await host.sends(*(ww.Request("Hi", top_p=p) for p in (1.0, 1.0, 0.5))) == [2, 1, 1]
    assert host.bodies[-1]["top_p"] == 0.5


@pytest.mark.parametrize(
    ("said", "kept"), [("One END two", "One "), ("One EN", "One EN"), ("END", "")]
)
async def test_a_reply_still_ends_at_a_stop_sequence_that_the_host_refused(said, kept):
    deltas = [{"choices": [{"delta": {"content": letter}}]} for letter in said]
    deltas.append({"choices": [{"delta": {}, "finish_reason": "stop"}]})
    reply = "".join(f"data: {json.dumps(delta)}\n\n" for delta in deltas) + "data: [DONE]\n\n"
    host = Host((has("END"), no("stop is not supported")), (has("Hi"), Canned(reply.encode())))
    async with host.provider() as provider:
        chunks = [chunk async for chunk in provider.stream(ww.Request("Hi", stop=["END"]))]
    assert "".join(c.text for c in chunks if isinstance(c, ww.TextDelta)) == kept
    assert chunks[-1].result.text == kept


async def test_a_tool_that_cannot_be_named_is_still_forced():
    other = ww.Tool("other", "", {"type": "object", "properties": {}})
    host = Host((lambda b: type(b["tool_choice"]) is dict, no("tool_choice must be a string")))
    assert await host.sends(ww.Request("Hi", tools=[READ, other], tool_choice=READ)) == [2]
    assert host.bodies[1]["tool_choice"] == "required" and not has("other")(host.bodies[1])


async def test_a_lesson_about_streams_leaves_other_calls_alone():
    words = "max_tokens above 4096 needs a stream"
    host = Host((lambda body: "stream" not in body and body["max_tokens"] > 4096, no(words)))
    async with host.provider() as provider:
        for _ in range(2):
            await provider.execute(HI)
        await provider.stream(HI).collect()
    assert [body["max_tokens"] for body in host.bodies] == [32000, 4096, 4096, 32000]


async def test_a_host_that_names_nothing_gets_one_try_with_the_plainest_request():
    host = Host((has("stream_options"), no("Bad request")))
    request = ww.Request("Hi", temperature=0.5, max_tokens=9000, extra_body={"user": "u"})
    assert await host.sends(request, request) == [2, 1]
    assert host.bodies[0].keys() - host.bodies[1].keys() == {"stream_options"}


@pytest.mark.parametrize(
    ("spec", "refusal", "sends"),
    [
        ("host/m", no("Bad request"), 2),
        ("host/m", no("Invalid format; see the documentation"), 2),
        ("host/m", Canned(b"", 400), 2),
        ("deepseek/m", no("Bad request"), 1),
        ("host/m", no("The image is too small"), 1),
        ("host/m", no("Unknown field 'top_k'"), 1),
        ("host/m", no("Refused", code="content_filter"), 1),
        ("host/m", no("Bad request", 401), 1),
    ],
)
async def test_a_guess_is_made_only_where_it_may_help_and_is_not_kept_if_it_fails(
    spec, refusal, sends
):
    host = Host((has("Hi"), refusal), spec=spec)
    async with host.provider() as provider:
        for _ in range(2):
            with pytest.raises(ww.ProviderError):
                await provider.stream(ww.Request("Hi", extra_body={"top_k": 3})).collect()
    assert len(host.bodies) == 2 * sends and host.bodies[0] == host.bodies[sends]


async def test_a_lesson_is_not_kept_if_the_mended_request_fails_otherwise():
    host = Host((has("stream_options"), no(WORDS)), (has("Hi"), no("Who are you?", 401)))
    async with host.provider() as provider:
        with pytest.raises(ww.AuthError):
            await provider.stream(HI).collect()
        assert not (await provider.prepare(HI, stream=True)).repairs


@pytest.mark.parametrize(
    ("place", "left"),
    [
        ("messages.2.content.0", ["system", "messages[0]"]),
        ("system.0", ["messages[0]", "messages[2]"]),
    ],
)
async def test_a_refusal_of_one_marker_drops_that_marker_alone(place, left):
    def blocks(body):
        return {"system": body["system"]} | {
            f"messages[{i}]": message for i, message in enumerate(body["messages"])
        }

    def marked(body):
        return [name for name, block in blocks(body).items() if has("cache_control")(block)]

    rule = (lambda body: len(marked(body)) == 3, no(f"{place}.cache_control: not allowed here"))
    host = Host(rule, dialect=MESSAGES)
    history = [ww.User("Hi"), ww.Assistant("Yes?"), ww.User("More")]
    assert await host.sends(ww.Request(history, system=LONG)) == [2]
    assert marked(host.bodies[1]) == left


async def test_later_turns_repeat_the_mended_prefix():
    host = Host((has('"content":null'), no("content must be a string")))
    history, requests = list(LOOP), []
    for number in range(6):
        requests.append(ww.Request(list(history), tools=[READ], session_id="s"))
        call = ww.ToolCall(f"c{number}", "read", {})
        history += [ww.Assistant([call]), ww.ToolResult(call.id, "y")]
    assert await host.sends(*requests) == [2, 1, 1, 1, 1, 1]
    last = host.bodies[-1]["messages"]
    assert all(body["messages"] == last[: len(body["messages"])] for body in host.bodies[1:])


async def test_a_refusal_that_was_final_when_recorded_is_final_when_replayed(tmp_path):
    host, path = Host((has("stream_options"), no(WORDS))), tmp_path / "traffic.json"

    async def refused_twice(**how):
        async with testing.connect(**how) as client:
            for _ in range(2):
                with pytest.raises(ww.InvalidRequestError, match="stream_options"):
                    await client.provider("groq/new").stream(HI).collect()

    await refused_twice(settings=ww.Settings(max_attempts=1), transport=host, record=path)
    await refused_twice(transport=(replay := ww.ReplayTransport(path)))
    assert replay.remaining == 0


@pytest.mark.parametrize(
    ("rule", "how"),
    [
        ((lambda body: "stream" not in body, no("Stream must be set to true")), "execute"),
        ((lambda body: "stream" in body, no("Streaming is not supported with tools")), "stream"),
    ],
)
async def test_a_reply_is_fetched_in_the_one_way_that_the_host_gives_it(rule, how):
    whole = as_json({"choices": [{"message": {"content": "{}"}, "finish_reason": "stop"}]})
    host, request = (
        Host(rule, (lambda body: "stream" not in body, whole)),
        ww.Request("Hi", tools=[READ]),
    )
    async with host.provider() as provider:
        if how == "execute":
            assert (await provider.execute(request)).text == "{}"
        else:
            assert ww.TextDelta("{}") in [chunk async for chunk in provider.stream(request)]
    assert len(host.bodies) == 2


@pytest.mark.parametrize(
    ("dialect", "objects", "words"),
    [
        ("openai-chat", has('"system"'), "System role not supported"),
        (GEMINI, has("systemInstruction"), "Developer instruction is not enabled for this model"),
        (RESPONSES, lambda body: "instructions" not in body, "Instructions are required"),
        (MESSAGES, has('"system":['), "system: Input should be a valid string"),
    ],
)
async def test_the_system_prompt_still_reaches_a_host_that_refuses_its_form(
    dialect, objects, words
):
    host, request = Host((objects, no(words)), dialect=dialect), ww.Request("Hi", system="Rules.")
    assert await host.sends(request, request) == [2, 1] and has("Rules.")(host.bodies[-1])


async def test_a_passing_fault_that_uses_one_of_our_words_teaches_nothing():
    host = Host((lambda body: len(host.bodies) == 1, no("Unexpected system error in stream", 500)))
    assert await host.sends(ww.Request("Hi", system="Rules.")) == [2]
    assert host.bodies[0] == host.bodies[1]


async def test_choices_that_one_error_names_together_go_together():
    refusal = no("Neither seed nor top_p is supported: unknown parameters")
    host = Host((lambda body: "seed" in body or "top_p" in body, refusal))
    assert await host.sends(*[ww.Request("Hi", seed=1, top_p=0.5)] * 2) == [4, 1]


async def test_a_call_that_is_required_is_forced_by_name_or_fails():
    refusal = no("tool_choice 'required' is not supported")
    host = Host((lambda body: body["tool_choice"] == "required", refusal))
    one, two = (ww.Request("Hi", tools=t, tool_choice="required") for t in ([READ], [READ, BASH]))
    with pytest.raises(ww.InvalidRequestError):
        await host.sends(one, two)
    assert host.bodies[1]["tool_choice"]["function"]["name"] == READ.name and len(host.bodies) == 3


@pytest.mark.parametrize(
    ("words", "limit"),
    [
        ("max_tokens 32000 exceeds your plan's 8000 a request", 8000),
        ("Over 8000 output tokens per minute. Lower max_tokens, or try again later.", 32000),
    ],
)
async def test_a_rate_limit_lowers_our_limit_only_if_it_blames_that_very_value(words, limit):
    host = Host((lambda body: len(host.bodies) == 1, no(words, 429)))
    assert await host.sends(HI) == [2] and host.bodies[1]["max_tokens"] == limit
