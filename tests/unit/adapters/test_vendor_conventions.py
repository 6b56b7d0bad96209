"""What vendors' own SDKs and documentation ask of a request, and mean by an error."""

import pytest

import warmwire as ww
from tests.traffic import LONG, READ, Canned, as_json, body_of, find, outcome, sse
from tests.wire import encoded
from warmwire import testing
from warmwire.adapters.codec.dialects.anthropic_messages.read import read as read_messages
from warmwire.adapters.codec.dialects.openai_responses.read import read as read_responses
from warmwire.adapters.codec.request.count import declines_to_count

ROUND = [ww.User("Go"), ww.Assistant([ww.ToolCall("t1", "read", {})]), ww.ToolResult("t1", "ok")]
EDITS = {"context_management": {"edits": [{"type": "clear_tool_uses_20250919"}]}}


@pytest.mark.parametrize(
    ("spec", "store"),
    [("openai/gpt-4o", False), ("azure/mine", False), ("groq", None), ("mistral", None)],
)
async def test_only_openai_and_azure_are_told_not_to_store_a_chat(spec, store):
    chat = {"dialect": "openai-chat"}
    vendors = {"openai": chat, "azure": chat | {"endpoint": "https://mine.example"}}
    body = await body_of(spec, settings=ww.Settings(vendors=vendors))
    assert ("messages" in body, body.get("store")) == (True, store)


@pytest.mark.parametrize(
    "spec",
    [
        "anthropic/claude-sonnet-5-6",
        "anthropic/claude-sonnet-6",
        "bedrock/global.anthropic.claude-sonnet-5-6",
        "openrouter/anthropic/claude-sonnet-5.6",
    ],
)
async def test_a_sonnet_that_always_thinks_is_set_to_think_least_at_the_first_send(spec):
    body = await body_of(spec, reasoning="off")
    assert [each["effort"] for each in find(body, "effort")] == ["low"]


@pytest.mark.parametrize(
    ("model", "notices", "blocks"),
    [
        ("haiku", [ww.System("A"), ww.System("B")], ["tool_result", "text"]),
        ("haiku", [ww.ToolChange([READ]), ww.System("A")], ["tool_result", "text"]),
        ("haiku", [], ["tool_result"]),
        ("opus", [ww.System("A")], ["tool_result"]),
    ],
)
async def test_haiku_is_told_where_results_end_before_a_system_turn(model, notices, blocks):
    spec, history = f"anthropic/claude-{model}-5-5", [*ROUND, *notices]
    results = (await body_of(spec, history))["messages"][2]
    assert [block["type"] for block in results["content"]] == blocks
    async with testing.connect() as client:
        assert (await client.provider(spec).execute(ww.Request(history))).attempts == 1


@pytest.mark.parametrize(
    ("spec", "options", "path"),
    [
        ("anthropic", {"extra_body": EDITS}, "extra_body.context_management"),
        ("anthropic", {"extra_headers": {"Anthropic-Beta": "a"}}, "extra_headers.anthropic-beta"),
        ("openai/gpt-5.6", {"extra_body": {"parallel_tool_calls": False}}, "parallel_tool_calls"),
    ],
)
async def test_a_setting_that_the_cache_depends_on_is_named(spec, options, path):
    async with testing.connect() as client:
        provider = client.provider(spec)
        await provider.execute(ww.Request(LONG, session_id="s"))
        forecast = (await provider.prepare(ww.Request(LONG, session_id="s", **options))).forecast
    assert forecast.path.endswith(path)


def test_the_order_of_betas_is_no_change():
    one, other = (
        encoded("anthropic", extra_headers={"anthropic-beta": b}) for b in ("a,b", "b, a")
    )
    assert one.send.fingerprint == other.send.fingerprint


def test_those_settings_count_in_another_clients_request_too():
    assert read_messages({"messages": [], **EDITS}).others == EDITS
    assert read_responses({"parallel_tool_calls": False}).others == {"parallel_tool_calls": False}
    assert read_responses({"parallel_tool_calls": True}).others == {}


@pytest.mark.parametrize("code", ["flex_unavailable", "slow_down", "resource_unavailable"])
async def test_a_lack_of_capacity_inside_a_200_is_what_it_is_in_a_429(code):
    error = {"error": {"code": code, "message": "Try later."}}
    failed = {"status": "failed", **error}
    stream = Canned(sse({"type": "response.failed", "response": failed}))
    for canned in (as_json(error, 429), as_json(failed), stream):
        assert (await outcome("openai", canned)).kind == "rate_limit"


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        ({"message": "Tenant provided in token does not match resource token"}, "auth"),
        ({"code": "Tenant provided in token does not match resource token"}, "auth"),
        ({"message": "Token tenant 72f988bf does not match resource tenant."}, "auth"),
        ({"message": "The security token included in the request is invalid."}, "auth"),
        ({"message": "The token limit is invalid."}, "invalid_request"),
    ],
)
async def test_a_rejected_token_is_an_auth_error_even_in_a_400(error, kind):
    assert (await outcome("openai", as_json({"error": error}, 400))).kind == kind


@pytest.mark.parametrize(
    ("error", "declines"),
    [
        (ww.InvalidRequestError("The provided model doesn't support counting tokens."), True),
        (ww.NotFoundError("models/m is not found, or is not supported for countTokens."), True),
        (ww.InvalidRequestError("Token counting is not supported for this model"), True),
        (ww.InvalidRequestError("This model doesn't support documents."), False),
        (ww.ServerError("CountTokens is unavailable"), False),
    ],
)
def test_a_model_that_cannot_be_counted_is_told_from_a_bad_request(error, declines):
    assert declines_to_count(error) is declines
