"""What each vendor is known to refuse or to lose is put right before the request is sent."""

import json
import math
import struct
from datetime import UTC, datetime
from decimal import Decimal

import pytest

import warmwire as ww
from tests.traffic import BASH, PDF, PNG, READ, VENDORS, Tape, as_json, find, prepared
from tests.wire import encoded, roles
from warmwire import testing
from warmwire.adapters.catalog.document import parse_catalog
from warmwire.adapters.codec.request import origin_of
from warmwire.adapters.codec.target import priced_at

SEES = ww.ModelFacts(supports_images=True)
HI, MORE = ww.User("Hi"), ww.User("More")
CALL, RESULT = ww.Assistant([ww.ToolCall("a", "read", {})]), ww.ToolResult("a", "text")
ANSWER = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
NOVA = "bedrock/us.amazon.nova-pro-v1:0"


def body(spec, messages="Hi", **options):
    return json.loads(encoded(spec, messages, **options).body)


def values(tree, key):
    return [holder[key] for holder in find(tree, key)]


def kinds(sent):
    return [repair.kind for repair in sent.repairs]


def object_of(required=True, **properties):
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties] if required else [],
    }


@pytest.mark.parametrize(
    ("spec", "reasoning", "key", "expected"),
    [
        ("openai/gpt-6-astra", "off", "effort", "low"),
        ("openai/gpt-6.1-sol", "off", "effort", "low"),
        ("azure/gpt-6.3-astra", "off", "effort", "low"),
        ("openai/gpt-6-luna", "off", "effort", "none"),
        ("openrouter/google/gemini-3.5-flash", "off", "effort", "minimal"),
        ("openrouter/openai/gpt-oss-120b", "off", "effort", "low"),
        ("openrouter/minimax/minimax-m2.7", "off", "effort", "minimal"),
        ("openrouter", "off", "effort", "none"),
        ("gemini/gemini-2.5-flash", "off", "thinkingBudget", 1024),
        ("zai/glm-5.3", "off", "effort", "low"),
        ("minimax/MiniMax-M4", "off", "effort", "low"),
        ("anthropic/claude-mythos-5", "off", "effort", "low"),
        ("zai/glm-5", "max", "output_config", {"effort": "max"}),
        ("minimax/MiniMax-M3.1", "high", "thinking", {"type": "adaptive"}),
        ("gemini/gemini-4-neon", "xhigh", "thinkingLevel", "XHIGH"),
        ("gemini", "xhigh", "thinkingLevel", "HIGH"),
        ("ollama/qwen3", "xhigh", "reasoning_effort", "max"),
        ("llamacpp", "max", "reasoning_effort", "xhigh"),
    ],
)
def test_reasoning_is_asked_for_in_terms_that_the_model_takes(spec, reasoning, key, expected):
    assert values(body(spec, reasoning=reasoning), key) == [expected]


@pytest.mark.parametrize(("options", "effort"), [([], "low"), ([{"type": "toggle"}], "none")])
def test_the_catalogue_says_who_can_stop_thinking(options, effort):
    efforts = {"type": "effort", "values": ["low", "high"]}
    models = {"new": {"reasoning": True, "reasoning_options": [*options, efforts]}}
    facts = parse_catalog(json.dumps({"p": {"models": models}}).encode()).facts("p", "new")
    assert body("openrouter/new", reasoning="off", facts=facts)["reasoning"] == {"effort": effort}


@pytest.mark.parametrize(
    ("spec", "key", "expected"),
    [
        ("openai", "reasoning", {"effort": "high"}),
        ("anthropic", "thinking", {"type": "adaptive"}),
        ("gemini", "thinkingConfig", {"thinkingLevel": "HIGH"}),
    ],
)
async def test_the_summary_of_reasoning_can_be_left_out(spec, key, expected):
    settings = ww.Settings(vendors={spec: {"quirks": {"reasoning_summary": False}}})
    async with testing.connect(settings) as client:
        sent = await client.provider(spec).prepare(ww.Request("Hi", reasoning="high"))
    assert values(json.loads(sent.body), key) == [expected]


async def test_an_inference_profile_has_the_facts_of_its_model():
    catalog = testing.FakeCatalog({"bedrock/meta.llama": ww.ModelFacts(output_limit=2048)})
    async with testing.connect(catalog=catalog) as client:
        for name in ("us.meta.llama", "global.meta.llama", "arn:aws:x:profile/apac.meta.llama"):
            assert await client.catalog.max_output_tokens("bedrock", name) == 2048
        assert await client.catalog.max_output_tokens("groq", "any") == 4096


def test_a_vendors_default_limit_does_not_bind_the_callers_own():
    assert values(body(NOVA), "maxTokens") == [10_000]
    assert [body("groq", max_tokens=n)["max_tokens"] for n in (None, 20_000)] == [4096, 20_000]


def test_thinking_is_turned_off_for_a_forced_output_tool_or_else_the_tool_is_not_forced():
    forced = body("alibaba", output_schema=ANSWER)
    assert forced["enable_thinking"] is False and "tool_choice" in forced
    free = body("alibaba/thinker", output_schema=ANSWER, facts=ww.ModelFacts(always_reasons=True))
    assert not {"enable_thinking", "tool_choice"} & free.keys()


@pytest.mark.parametrize(
    ("spec", "options", "as_tool"),
    [
        ("groq", {}, False),
        ("groq", {"tools": [READ]}, True),
        ("mistral", {"tools": [READ]}, True),
        ("gemini/gemini-2.5-pro", {"tools": [READ]}, True),
        ("gemini", {"tools": [READ]}, False),
        ("gemini", {"tools": [READ], "tool_choice": "required"}, True),
        ("bedrock/global.anthropic.claude-fable-5", {}, True),
    ],
)
def test_output_goes_through_a_tool_where_a_schema_would_be_refused(spec, options, as_tool):
    sent = body(spec, output_schema=ANSWER, **options)
    assert ("final_output" in values(sent, "name")) == as_tool


@pytest.mark.parametrize(
    ("field", "required", "most"),
    [
        ({"anyOf": [{"type": "string"}, {"type": "null"}]}, True, 16),
        ({"type": "string"}, False, 24),
    ],
)
def test_a_schema_past_claudes_limits_goes_through_the_tool(field, required, most):
    for count, as_tool in ((most, False), (most + 1, True)):
        schema = object_of(required, **{f"f{n}": field for n in range(count)})
        assert ("tools" in body("anthropic", output_schema=schema)) == as_tool


@pytest.mark.parametrize(
    ("field", "strict"),
    [
        ({"type": "string", "pattern": "^(a|b)$"}, True),
        ({"type": "string", "pattern": "^(?!a)"}, False),
        ({"type": "array"}, False),
        ({"$ref": "#/properties/other"}, False),
    ],
)
def test_strict_mode_is_used_only_for_a_schema_that_it_takes(field, strict):
    schema = object_of(field=field, other={"type": "string"})
    assert values(body("openai", output_schema=schema), "strict") == [strict]


@pytest.mark.parametrize(
    "spec",
    ["bedrock/us.meta.llama4", "bedrock/deepseek.v3.2", "anthropic/claude-mythos-5-1"],
)
def test_the_output_tool_is_only_offered_to_a_model_that_cannot_be_forced(spec):
    sent = body(spec, output_schema={"type": "object", "additionalProperties": True})
    assert values(sent, "name") == ["final_output"]
    assert not find(sent, "toolChoice") and not find(sent, "tool_choice")


@pytest.mark.parametrize(
    ("spec", "given", "sent"),
    [
        ("openai", {"type": "object"}, {"type": "object", "properties": {}}),
        ("azure/x", object_of(a={"type": "array"}), object_of(a={"type": "array", "items": {}})),
        ("openai", {"anyOf": [ANSWER]}, {"type": "object", "properties": ANSWER["properties"]}),
        ("deepseek", {"anyOf": [ANSWER]}, {"type": "object", "properties": ANSWER["properties"]}),
    ],
)
def test_a_tools_schema_is_rewritten_to_one_that_passes(spec, given, sent):
    assert values(body(spec, tools=[ww.Tool("t", "", given)]), "parameters") == [sent]


@pytest.mark.parametrize("spec", ["zai/glm-5.3", "openrouter/z-ai/glm-5.3"])
def test_references_are_inlined_for_models_that_would_stringify_them(spec):
    schema = object_of(a={"$ref": "#/$defs/A"}) | {"$defs": {"A": ANSWER}}
    assert not find(body(spec, tools=[ww.Tool("t", "", schema)]), "$ref")


@pytest.mark.parametrize("spec", VENDORS)
def test_a_refused_tool_name_is_mapped_stably_and_without_clashes(spec):
    names = ["notes/list", "notes list", "notes_list", "x" * 70, "x" * 71]
    tools = [ww.Tool(name, "", ANSWER) for name in names]
    history = [HI, ww.Assistant([ww.ToolCall("a", names[0], {})]), RESULT]
    sent = encoded(spec, history, tools=tools, tool_choice=tools[0])
    assert sorted(sent.expectation.tool_names.values()) == sorted(set(names) - {"notes_list"})
    assert b"notes/list" not in sent.body and max(map(len, sent.expectation.tool_names)) == 64
    ((wire_name, _),) = encoded(spec, tools=tools[:1]).expectation.tool_names.items()
    assert (
        sent.expectation.tool_names[wire_name] == names[0]
        and sent.body.count(wire_name.encode()) >= 3
    )
    clashing = encoded(
        spec, tools=[tools[0], ww.Tool(wire_name, "", ANSWER)]
    ).expectation.tool_names
    assert list(clashing.values()) == names[:1] and wire_name not in clashing


def test_gemini_keeps_a_dotted_name_but_not_a_leading_digit():
    tools = [ww.Tool(name, "", ANSWER) for name in ("notes.list", "3d")]
    ((wire_name, name),) = encoded("gemini", tools=tools).expectation.tool_names.items()
    assert (wire_name[:4], name) == ("_3d_", "3d")


def test_nova_is_marked_only_after_text():
    sent = body(NOVA, [ww.User(["Look", PNG]), CALL, RESULT], tools=[READ], facts=SEES)
    blocks = [next(iter(block)) for turn in sent["messages"] for block in turn["content"]]
    assert blocks == ["text", "cachePoint", "image", "toolUse", "toolResult"]


@pytest.mark.parametrize(
    ("spec", "said", "ending"),
    [
        ("bedrock", MORE, "assistant user"),
        ("bedrock", ww.User([PDF]), "assistant user assistant user"),
        ("bedrock/us.meta.llama4", MORE, "assistant user assistant user"),
        ("bedrock/mistral.pixtral-large", MORE, "assistant user assistant user"),
        ("bedrock/us.writer.palmyra-x4", MORE, "assistant user assistant user"),
        ("mistral", ww.ToolResult("orphan", "late"), "assistant tool assistant user"),
    ],
)
def test_an_assistant_turn_bridges_what_may_not_follow_a_result(spec, said, ending):
    assert roles(body(spec, [HI, CALL, RESULT, said], tools=[READ])) == f"user {ending}"


def test_a_failure_is_told_in_words_where_a_result_has_no_status():
    failed = ww.ToolResult("a", "no such file", is_error=True)
    sent = body("bedrock/writer.palmyra-x4", [HI, CALL, failed], tools=[READ])
    assert values(sent, "toolResult") == [
        {"toolUseId": "a", "content": [{"text": "Error: no such file"}]}
    ]


def test_claude_on_bedrock_keeps_its_tools_when_calls_are_forbidden():
    sent = body("bedrock", [HI, CALL, RESULT], tools=[READ], tool_choice="none")
    assert sent.pop("additionalModelRequestFields") == {"tool_choice": {"type": "none"}}
    assert sent == body("bedrock", [HI, CALL, RESULT], tools=[READ])


@pytest.mark.parametrize("host", ["anthropic/", "bedrock/anthropic.", "openrouter/anthropic/"])
def test_only_the_whitespace_that_ends_a_history_is_trimmed(host):
    spec, history = f"{host}claude-haiku-4-5", [HI, ww.Assistant("Well, \n")]
    assert b'"Well,"' in encoded(spec, history).body
    assert b'"Well, \\n"' in encoded(spec, [*history, MORE]).body


@pytest.mark.parametrize(
    ("spec", "reasoning", "sent"),
    [(NOVA, None, [1]), ("openai", "off", [1.5]), ("openai", "low", []), ("openai", None, [])],
)
def test_a_temperature_is_sent_as_far_as_the_model_takes_it(spec, reasoning, sent):
    facts = ww.ModelFacts(supports_temperature=spec == NOVA)
    request = encoded(spec, temperature=1.5, reasoning=reasoning, facts=facts)
    assert values(json.loads(request.body), "temperature") == sent
    assert bool(request.repairs) == (sent != [1.5])


def test_a_pdf_for_a_format_without_files_is_refused_by_name():
    with pytest.raises(ww.InvalidRequestError, match=r"messages\[0\] holds a PDF, which xai"):
        encoded("xai", [ww.User([PDF])])


def test_a_gif_leaves_a_gemini_result_and_a_png_stays():
    result = ww.ToolResult("a", [PNG, ww.Image(b"GIF89a", "image/gif")])
    *_, answered, attached = body("gemini", [HI, CALL, result], facts=SEES)["contents"]
    assert values(answered, "mimeType") + values(attached, "mimeType") == ["image/png", "image/gif"]
    assert find(answered, "functionResponse") and not find(attached, "functionResponse")


def pictures(side):
    def webp(kind, header):
        return b"RIFF\0\0\0\0WEBP" + kind + bytes(4) + header

    return [
        ("png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", 1, side)),
        ("gif", b"GIF89a" + struct.pack("<HH", side, 1)),
        ("jpeg", b"\xff\xd8\xff\xe0\0\4..\xff\xc2\0\21\10" + struct.pack(">HH", side, 1)),
        ("webp", webp(b"VP8X", bytes(7) + (side - 1).to_bytes(3, "little"))),
        ("webp", webp(b"VP8L", struct.pack("<BI", 0x2F, (side - 1) << 14))),
        ("webp", webp(b"VP8 ", bytes(6) + struct.pack("<HH", side, 1))),
    ]


@pytest.mark.parametrize("number", range(6))
def test_an_images_bytes_decide_its_type_and_whether_it_is_too_large(number):
    (kind, fits), (_, too_large) = pictures(8000)[number], pictures(8001)[number]
    label = "image/png" if kind == "jpeg" else "image/jpeg"
    sent = body("anthropic", [ww.User([ww.Image(fits, label)])], facts=SEES)
    assert values(sent, "media_type") == [f"image/{kind}"]
    with pytest.raises(ww.InvalidRequestError, match=r"messages\[1\] .* 8001 pixels"):
        encoded("anthropic", [HI, ww.User([ww.Image(too_large, label)])], facts=SEES)


@pytest.mark.parametrize("spec", VENDORS)
def test_for_a_fallback_a_note_stands_in_for_old_media_only(spec):
    old = [HI, CALL, ww.ToolResult("a", [PNG]), ww.Assistant("A cat."), MORE]
    sent = encoded(spec, old, tools=[READ], fallback=True)
    assert b"Here was an image" in sent.body and "media" in kinds(sent)
    for history, fallback in ((old, False), (old[:3], True)):
        with pytest.raises(ww.InvalidRequestError, match=r"messages\[2\] holds images"):
            encoded(spec, history, fallback=fallback)


def test_a_session_reaches_the_hosts_that_route_by_it():
    assert body("mistral", session_id="s")["prompt_cache_key"] == "s"
    assert encoded("xai", session_id="s").headers["x-grok-conv-id"] == "s"
    assert encoded("xai", session_id="é\r\n").headers["x-grok-conv-id"].isalnum()
    assert "x-grok-conv-id" not in encoded("xai", session_id="s", cache="off").headers


def test_azure_gets_breakpoints_and_is_asked_for_its_encrypted_reasoning():
    sent = body("azure/gpt-5.6", cache="long")
    assert sent.pop("include") == ["reasoning.encrypted_content"]
    assert sent == body("openai/gpt-5.6", cache="long")
    assert "include" not in body("azure/gpt-4o")


@pytest.mark.parametrize(
    ("state", "field"),
    [({"field": "reasoning"}, "reasoning"), ({"field": "role"}, "reasoning_content")],
)
def test_thinking_goes_back_in_the_field_that_it_came_in(state, field):
    parts = [ww.Thinking("Hm", state=state), "So"]
    reply = ww.Assistant(parts, provider="llamacpp", dialect="openai-chat")
    sent = body("llamacpp", [HI, reply, MORE])["messages"][1]
    assert sent == {"role": "assistant", "content": "So", field: "Hm"}


@pytest.mark.parametrize("spec", ["mistral", "minimax/MiniMax-M2"])
def test_a_missing_read_price_is_a_tenth_of_input(spec):
    facts = ww.ModelFacts(prices=ww.Prices(input=Decimal(2), output=Decimal(8)))
    assert encoded(spec, facts=facts).ask.target.prices.cache_read == Decimal("0.2")


@pytest.mark.parametrize(
    ("day", "hour", "price"),
    [(25, 0, 1), (25, 1, 2), (25, 4, 1), (25, 9, 2), (26, 9, 1), (28, 9, 2)],
)
def test_deepseek_costs_double_at_peak_hours_on_weekdays(day, hour, price):
    facts = ww.ModelFacts(prices=ww.Prices(input=Decimal(1), output=Decimal(4)))
    now = datetime(2026, 12, day, hour, 30, tzinfo=UTC).timestamp()
    assert priced_at(encoded("deepseek", facts=facts).ask.target, now).prices.input == price


@pytest.mark.parametrize(
    ("vendor", "dollars"), [("deepseek", "0.75"), ("mistral", "9"), ("groq", "1.04")]
)
async def test_a_default_model_has_a_price_without_a_catalogue(vendor, dollars):
    usage = {"prompt_tokens": 10**6, "completion_tokens": 10**6}
    reply = {"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}], "usage": usage}
    saturday = testing.FakeClock(now=datetime(2026, 12, 26, tzinfo=UTC).timestamp())
    async with testing.connect(transport=Tape(as_json(reply)), clock=saturday) as client:
        assert (await client.provider(vendor).execute(ww.Request("Hi"))).cost == Decimal(dollars)


@pytest.mark.parametrize("spec", ["minimax", "zai"])
async def test_a_cache_of_no_published_lifetime_is_not_said_to_have_expired(spec):
    clock, request = testing.FakeClock(), ww.Request("word " * 2000, session_id="s")
    async with testing.connect(clock=clock) as client:
        await client.provider(spec).execute(request)
        await clock.sleep(360)
        assert (await client.provider(spec).execute(request)).cache.status != "expired"


@pytest.mark.parametrize(
    ("spec", "extra", "path"),
    [
        ("bedrock", {"toolConfig": {}, "requestMetadata": {}}, "toolConfig"),
        ("bedrock", {"additionalModelRequestFields": {}}, "additionalModelRequestFields"),
        ("gemini", {"systemInstruction": {}, "labels": {}}, "systemInstruction"),
        (
            "gemini",
            {"generationConfig": {"topK": 1, "thinkingConfig": {}}},
            "generationConfig.thinkingConfig",
        ),
    ],
)
def test_extra_fields_that_a_cache_depends_on_are_in_the_fingerprint(spec, extra, path):
    paths = [segment.path for segment in encoded(spec, extra_body=extra).send.segments]
    assert [p for p in paths if "extra_body" in p] == [f"settings.extra_body.{path}"]


def test_a_number_that_json_cannot_hold_is_reported():
    call = ww.Assistant([ww.ToolCall("a", "read", {"points": [{"x": math.nan}]})])
    sent = encoded("anthropic", [HI, call, RESULT], tools=[READ])
    assert kinds(sent) == ["call_args"] and values(json.loads(sent.body), "x") == [None]


def test_thousands_of_calls_with_one_id_each_get_their_own_result():
    calls = ww.Assistant([ww.ToolCall("a", "read", {})] * 5000)
    results = [ww.ToolResult("a", str(number)) for number in range(5000)]
    _, asked, *answers = body("deepseek", [HI, calls, *results])["messages"]
    assert [answer["content"] for answer in answers] == [result.content for result in results]
    assert len({call["id"] for call in asked["tool_calls"]}) == 5000


@pytest.mark.parametrize(
    ("spec", "position", "origin"),
    [
        ("anthropic", ("messages", 2), "messages[3]"),
        ("anthropic", ("messages", 2, 1), "messages[2]"),
        ("anthropic", ("messages", 3), "messages[5]"),
        ("anthropic", ("tools", 1), "tools[notes/list]"),
        ("anthropic", ("messages", 4), None),
        ("openai", ("input", 0), "system"),
        ("openai", ("input", 3), "messages[1]"),
        ("openai", ("input", 6), "messages[5]"),
        ("deepseek", ("messages", 4), "messages[2]"),
        ("deepseek", ("tools", 0), "tools[bash]"),
        ("gemini", ("contents", 3), "messages[5]"),
        ("gemini", ("function_declarations", 2), "tools[read]"),
        ("gemini", ("tools", 0), None),
        ("bedrock", ("messages", 2, 2), "messages[5]"),
        ("bedrock", ("toolConfig.tools", 2), "tools[read]"),
    ],
)
def test_a_position_on_the_wire_leads_back_to_what_the_caller_wrote(spec, position, origin):
    calls = ww.Assistant([ww.ToolCall("a", "read", {}), ww.ToolCall("b", "read", {})])
    history = [HI, calls, ww.ToolResult("b", "2"), RESULT, ww.User(" "), MORE]
    tools = [READ, ww.Tool("notes/list", "", ANSWER), BASH]
    assert origin_of(encoded(spec, history, system="S", tools=tools).ask, *position) == origin


@pytest.mark.parametrize("replays", [True, False])
async def test_a_model_can_be_sent_none_of_its_state(replays):
    call = ww.ToolCall("a", "read", {}, state={"thoughtSignature": "c2ln"})
    history = [HI, ww.Assistant([call], provider="gemini", dialect="gemini"), RESULT]
    settings = ww.Settings(vendors={"gemini": {"quirks": {"replays_thinking": replays}}})
    assert (b"c2ln" in (await prepared("gemini", history, settings=settings)).body) == replays
