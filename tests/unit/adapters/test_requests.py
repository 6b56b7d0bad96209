"""What goes on the wire, apart from cache markers and repairs."""

import json

import pytest

import warmwire as ww
from tests.traffic import (
    BASH,
    PDF,
    PNG,
    READ,
    VENDORS,
    Canned,
    Tape,
    body_of,
    find,
    prepared,
    stream_of,
)
from warmwire import testing

ROUND = [
    ww.User("Read both"),
    ww.Assistant(
        ["On it", ww.ToolCall("a", "read", {"z": 1, "a": 2}), ww.ToolCall("b", "read", {})]
    ),
    ww.ToolResult("a", "first"),
    ww.ToolResult("b", "second", is_error=True),
]


@pytest.mark.parametrize(
    ("vendor", "url", "header"),
    [
        ("anthropic", "https://api.anthropic.com/v1/messages", "x-api-key"),
        ("minimax", "https://api.minimax.io/anthropic/v1/messages", "x-api-key"),
        ("zai", "https://api.z.ai/api/anthropic/v1/messages", "x-api-key"),
        ("openai", "https://api.openai.com/v1/responses", "authorization"),
        ("deepseek", "https://api.deepseek.com/chat/completions", "authorization"),
        (
            "gemini",
            "/v1beta/models/gemini-3.5-flash:streamGenerateContent?alt=sse",
            "x-goog-api-key",
        ),
        (
            "bedrock",
            "us-east-1.amazonaws.com/model/global.anthropic.claude-sonnet-5/converse-stream",
            "authorization",
        ),
    ],
)
async def test_each_vendor_gets_its_url_and_its_key_in_a_header(vendor, url, header):
    tape = Tape(Canned(stream_of(vendor, "Hello")))
    async with testing.connect(transport=tape) as client:
        result = await client.provider(vendor).stream(ww.Request("Hi")).collect()
    assert (result.text, result.provider) == ("Hello", vendor)
    assert tape.requests[0].url.endswith(url)
    assert tape.requests[0].headers[header].endswith("fake-api-key")


async def test_results_follow_their_calls_in_one_message():
    messages = (await body_of("anthropic", ROUND, cache="off"))["messages"]
    assert [message["role"] for message in messages] == ["user", "assistant", "user"]
    assert messages[2]["content"] == [
        {"type": "tool_result", "tool_use_id": "a", "content": "first"},
        {"type": "tool_result", "tool_use_id": "b", "content": "second", "is_error": True},
    ]
    parts = (await body_of("gemini", ROUND))["contents"][2]["parts"]
    assert [p["functionResponse"]["response"] for p in parts] == [
        {"output": "first"},
        {"error": "second"},
    ]


@pytest.mark.parametrize("vendor", VENDORS)
async def test_tools_are_sorted_and_arguments_keep_their_order(vendor):
    one, other = [
        (await prepared(vendor, ROUND, tools=t)).body for t in ([READ, BASH], [BASH, READ])
    ]
    assert one == other
    assert one.index(b'"bash"') < one.index(b'"read"')
    assert b'{"z":1,"a":2}' in one.replace(b"\\", b"")


@pytest.mark.parametrize(
    ("vendor", "key", "none", "required", "named"),
    [
        (
            "anthropic",
            "tool_choice",
            {"type": "none"},
            {"type": "any"},
            {"type": "tool", "name": "read"},
        ),
        ("openai", "tool_choice", "none", "required", {"type": "function", "name": "read"}),
        (
            "xai",
            "tool_choice",
            "none",
            "required",
            {"type": "function", "function": {"name": "read"}},
        ),
        (
            "gemini",
            "functionCallingConfig",
            {"mode": "NONE"},
            {"mode": "ANY"},
            {"mode": "ANY", "allowedFunctionNames": ["read"]},
        ),
        ("bedrock", "toolChoice", None, {"any": {}}, {"tool": {"name": "read"}}),
    ],
)
async def test_tool_choice_is_spelt_in_each_dialect(vendor, key, none, required, named):
    for choice, expected in (("auto", None), ("none", none), ("required", required), (READ, named)):
        holders = find(await body_of(vendor, tools=[READ], tool_choice=choice), key)
        assert (holders[0][key] if holders else None) == expected


async def test_bedrock_retells_calls_as_text_when_no_tool_may_be_called():
    body = await body_of("bedrock/amazon.nova-pro-v1:0", ROUND, tools=[READ], tool_choice="none")
    assert not find(body, "toolUse") and not find(body, "toolResult") and "toolConfig" not in body
    assert "second" in json.dumps(body)


@pytest.mark.parametrize("vendor", ["anthropic", "openai", "openrouter", "gemini", "bedrock"])
async def test_images_and_pdfs_go_as_base64(vendor):
    body = (await prepared(vendor, [ww.User([PNG, PDF])])).body
    assert b"iVBORw0K" in body and b"JVBERi0xLjc=" in body


async def test_an_image_for_an_unknown_model_fails_before_the_wire_and_can_be_declared():
    with pytest.raises(
        ww.InvalidRequestError, match=r'vendors.openai.models."new".supports_images'
    ):
        await prepared("openai/new", [ww.User([PNG])])
    settings = ww.Settings(vendors={"openai": {"models": {"new": {"supports_images": True}}}})
    assert (
        b"input_image" in (await prepared("openai/new", [ww.User([PNG])], settings=settings)).body
    )


SUMMARIZED = {"type": "adaptive", "display": "summarized"}
BOUND = SUMMARIZED | {"block_binding": {"prefix_mismatch_behavior": "drop_block"}}


@pytest.mark.parametrize(
    ("spec", "reasoning", "expected"),
    [
        (
            "anthropic/claude-sonnet-4-20250514",
            "medium",
            {"thinking": {"type": "enabled", "budget_tokens": 8192}},
        ),
        (
            "anthropic/claude-haiku-4-5",
            10,
            {"thinking": {"type": "enabled", "budget_tokens": 1024}},
        ),
        (
            "anthropic/claude-haiku-4-5",
            50_000,
            {"thinking": {"type": "enabled", "budget_tokens": 24_000}},
        ),
        ("anthropic/claude-opus-4-8", "off", {"thinking": None}),
        (
            "anthropic/claude-opus-4-7",
            8000,
            {"thinking": SUMMARIZED, "output_config": {"effort": "medium"}},
        ),
        ("anthropic/claude-opus-4-6", "xhigh", {"output_config": {"effort": "max"}}),
        ("anthropic/claude-sonnet-5", None, {"thinking": None}),
        ("anthropic/claude-sonnet-5", "off", {"thinking": {"type": "disabled"}}),
        ("anthropic/claude-sonnet-5-5", "off", {"thinking": {"type": "between_tools"}}),
        ("anthropic/claude-sonnet-5-5", None, {"thinking": BOUND}),
        (
            "anthropic/claude-opus-5-5",
            "off",
            {"thinking": BOUND, "output_config": {"effort": "low"}},
        ),
        ("minimax", "high", {"thinking": {"type": "adaptive"}, "output_config": None}),
        ("minimax/MiniMax-M2.5", "off", {"thinking": None}),
        ("openai", "max", {"reasoning": {"effort": "xhigh", "summary": "auto"}}),
        ("openai", "off", {"reasoning": {"effort": "none"}}),
        ("openai/gpt-5", "off", {"reasoning": {"effort": "minimal", "summary": "auto"}}),
        ("openai/gpt-4o", "off", {"reasoning": None}),
        ("deepseek", "off", {"thinking": {"type": "disabled"}, "reasoning_effort": None}),
        ("deepseek", "max", {"thinking": {"type": "enabled"}, "reasoning_effort": "max"}),
        ("gemini", "high", {"thinkingConfig": {"includeThoughts": True, "thinkingLevel": "HIGH"}}),
        ("gemini/gemini-3.1-pro", "off", {"thinkingLevel": "LOW"}),
        ("gemini/gemini-2.5-flash-lite", "off", {"thinkingConfig": {"thinkingBudget": 0}}),
        ("gemini/gemini-2.5-flash", 500, {"thinkingBudget": 500}),
        ("openrouter", 2000, {"reasoning": {"max_tokens": 2000}}),
        ("openrouter", "low", {"reasoning": {"effort": "low"}}),
        ("alibaba", 500, {"enable_thinking": True, "thinking_budget": 500}),
        (
            "bedrock",
            "high",
            {
                "additionalModelRequestFields": {
                    "thinking": SUMMARIZED,
                    "output_config": {"effort": "high"},
                }
            },
        ),
    ],
)
async def test_reasoning_maps_onto_each_generation(spec, reasoning, expected):
    body = await body_of(spec, reasoning=reasoning)
    assert {key: (find(body, key) or [{}])[0].get(key) for key in expected} == expected


@pytest.mark.parametrize(
    ("spec", "options", "path"),
    [
        ("anthropic", {"temperature": 0.2}, "settings.temperature"),
        (
            "anthropic/claude-haiku-4-5",
            {"temperature": 0.2, "reasoning": "low"},
            "settings.temperature",
        ),
        ("deepseek", {"tools": [READ], "tool_choice": "required"}, "settings.reasoning"),
        ("openai", {"max_tokens": 1}, "settings.max_tokens"),
        ("anthropic", {"max_tokens": 10**6}, "settings.max_tokens"),
    ],
)
async def test_a_setting_the_model_would_refuse_gives_way_and_is_reported(spec, options, path):
    assert [repair.path for repair in (await prepared(spec, **options)).repairs] == [path]


async def test_forcing_a_model_that_cannot_be_forced_is_an_error():
    with pytest.raises(ww.InvalidRequestError, match="cannot be forced"):
        await prepared("anthropic/claude-opus-5-5", tools=[READ], tool_choice="required")


async def test_schemas_are_fitted_only_where_the_vendor_needs_it():
    schema = {
        "type": "object",
        "properties": {"n": {"$ref": "#/$defs/N"}},
        "oneOf": [{"properties": {"a": {"type": "string"}}}],
        "$defs": {"N": {"type": "integer"}},
    }
    tools = [ww.Tool("t", "", schema)]
    assert (await body_of("xai", tools=tools))["tools"][0]["function"]["parameters"] == schema
    assert (await body_of("minimax", tools=tools))["tools"][0]["input_schema"] == {
        "type": "object",
        "properties": {"n": {"type": "integer"}, "a": {"type": "string"}},
    }


async def test_extras_are_merged_without_touching_the_callers_objects():
    extra = {"generationConfig": {"topP": 0.5}}
    config = (await body_of("gemini", extra_body=extra))["generationConfig"]
    assert config == {"maxOutputTokens": 32_000, "topP": 0.5}
    assert extra == {"generationConfig": {"topP": 0.5}}


async def test_a_beta_header_joins_ours():
    tape = Tape(Canned(stream_of("anthropic", "Hi")))
    async with testing.connect(transport=tape) as client:
        request = ww.Request("Hi", extra_headers={"Anthropic-Beta": "mine"})
        await client.provider("anthropic/claude-opus-5-5").stream(request).collect()
    assert tape.requests[0].headers["anthropic-beta"] == "thinking-binding-controls-2026-08-01,mine"


@pytest.mark.parametrize(
    "options",
    [
        {"extra_headers": {"x": "a\r\nb: c"}},
        {"extra_headers": {"x y": "a"}},
        {"extra_body": {"x": object()}},
        {"messages": ""},
    ],
)
async def test_what_cannot_be_sent_is_a_typed_error(options):
    with pytest.raises(ww.InvalidRequestError):
        await prepared("anthropic", **options)


@pytest.mark.parametrize("vendor", ["gemini", "bedrock"])
@pytest.mark.parametrize("model", ["../../admin", "a?key=1#b", "..", "a:b c"])
async def test_a_model_name_cannot_alter_the_path(vendor, model):
    url, plain = [(await prepared(vendor, model=name)).url for name in (model, "m")]
    assert url.count("/") == plain.count("/")
    assert not {"?", "#", " "} & set(url) and ".." not in url.split("/")


async def test_the_default_model_is_announced_once_unless_asked_to_be_quiet():
    events = testing.EventLog()
    async with testing.connect(events=events) as client:
        await client.provider("openai").execute(ww.Request("Hi", quiet_model_fallback=True))
        await client.provider("openai/gpt-5.5").execute(ww.Request("Hi"))
        for _ in range(2):
            await client.provider("anthropic").execute(ww.Request("Hi"))
    announced = [event for event in events if isinstance(event, ww.DefaultModelUsed)]
    assert announced == [ww.DefaultModelUsed(provider="anthropic", model="claude-sonnet-5")]


@pytest.mark.parametrize(
    ("vendor", "efforts", "reasoning", "sent", "repairs"),
    [
        ("groq", ("none", "default"), "high", None, 1),
        ("groq", ("none", "default"), "off", "none", 0),
        ("xai", ("default",), "off", None, 1),
        ("xai", (), "low", "low", 0),
    ],
)
async def test_an_effort_that_the_model_lacks_is_never_sent(
    vendor, efforts, reasoning, sent, repairs
):
    model = {"efforts": efforts, "supports_reasoning": True}
    settings = ww.Settings(vendors={vendor: {"models": {"m": model}}})
    made = await prepared(f"{vendor}/m", reasoning=reasoning, settings=settings)
    assert (json.loads(made.body).get("reasoning_effort"), len(made.repairs)) == (sent, repairs)


@pytest.mark.parametrize("vendor", VENDORS)
async def test_tools_in_extra_body_join_the_requests_own(vendor):
    extra = {"tools": [{"type": "web_search"}]}
    extra = {"toolConfig": extra} if vendor == "bedrock" else extra
    (holder,) = find(await body_of(vendor, tools=[READ], extra_body=extra), "tools")
    own, added = holder["tools"][0], holder["tools"][-1]
    assert READ.description in json.dumps(own) and added == {"type": "web_search"}


async def test_claude_behind_a_gateway_gets_a_body_that_claude_takes():
    gateway = {"dialect": "anthropic-messages", "base_url": "http://127.0.0.1:1/v1", "api_key": "k"}
    vendor = testing.SimulatedVendor(["Hello"])
    async with testing.connect(ww.Settings(vendors={"gw": gateway}), transport=vendor) as client:
        request = ww.Request("Hi", reasoning="high", temperature=0.2)
        assert (await client.provider("gw/claude-sonnet-5").execute(request)).text == "Hello"
