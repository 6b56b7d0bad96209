"""What a vendor's error means, and what it points at."""

import json

import pytest

import warmwire as ww
from tests.traffic import Canned, Tape, as_json, outcome, sse, stream_of
from warmwire import testing

OPENAI = {"type": "invalid_request_error", "code": "unsupported_value", "param": "reasoning.effort"}


@pytest.mark.parametrize(
    ("error", "code", "param"),
    [
        (OPENAI, "unsupported_value", "reasoning.effort"),
        (OPENAI | {"code": None, "param": None}, "invalid_request_error", None),
        ({"type": "invalid_request_error", "details": {"error_code": "no_ref"}}, "no_ref", None),
        ({"code": 400, "status": "INVALID_ARGUMENT"}, "INVALID_ARGUMENT", None),
        ({"code": 1210}, "1210", None),
        (
            {"code": 400, "metadata": {"raw": json.dumps({"error": OPENAI})}},
            "unsupported_value",
            "reasoning.effort",
        ),
        ({"code": 400, "param": ["a"]}, None, None),
    ],
)
async def test_an_error_gives_its_most_specific_code_and_its_param(error, code, param):
    body = {"type": "error", "error": {"message": "No", **error}}
    raised = await outcome("openai", as_json(body, 400))
    assert (raised.code, raised.param) == (code, param)


async def test_a_code_may_come_in_a_header():
    canned = as_json({"message": "No"}, 400, x_amzn_errortype="ValidationException:http://a/")
    assert (await outcome("bedrock", canned)).code == "ValidationException"


TOO_LARGE = (
    "Request too large for model `m` on tokens per minute (TPM): Limit 8000, Requested 32100"
)
MEANINGS = {
    "quota": [
        (429, "rate_limit_error", "usage limit exceeded (2056)"),
        (429, "RESOURCE_EXHAUSTED", "Your prepayment credits are depleted."),
        (403, None, "Your team has either used all available credits or reached its limit."),
        (429, None, "The team has reached its monthly spending limit."),
        (400, "ServiceQuotaExceededException", "No"),
        (429, "exceeded_current_quota_error", "Your account is suspended"),
        (403, None, "Your newly created team doesn't have any credits yet."),
        (400, "budget_exceeded", "No"),
        (429, None, "You have reached your weekly token limit"),
    ],
    "context_overflow": [
        (400, "invalid_request_error", "Your request exceeded model token limit: 262144"),
        (400, "ValidationException", "Input Tokens Exceeded: Number of input tokens is too high"),
        (400, None, "Please reduce the length of the messages or completion."),
        (400, None, "The input (9000 tokens) is longer than the model's context length (8192)."),
        (500, None, "invalid params, context window exceeds limit (2013)"),
        (413, "rate_limit_exceeded", TOO_LARGE),
        (429, "rate_limit_exceeded", TOO_LARGE),
    ],
    "auth": [
        (400, "Client specified an invalid argument", "Incorrect API key provided: xa***"),
        (400, None, "API key expired. Please renew the API key."),
        (200, None, "Unauthorized"),
    ],
    "rate_limit": [
        (200, "too_many_requests", "No"),
        (200, None, "Rate limit reached, slow down"),
        (200, "429", "No"),
        (429, "token_quota_exceeded", "Tokens per minute limit exceeded"),
        (429, "RESOURCE_EXHAUSTED", "You exceeded your current quota, check your billing details."),
        (
            429,
            "rate_limit_error",
            "That exceeds 30,000 input tokens per minute. Reduce the prompt.",
        ),
    ],
    "invalid_request": [
        (500, "api_error", "output new_sensitive (1027)"),
        (500, "api_error", "input new_sensitive (1026)"),
        (403, None, "This model requires moderation. Your input was flagged."),
        (400, None, "The maximum tokens you requested exceeds the model limit of 10000"),
        (400, None, "Unknown tool 'rate limit'; the server is busy is no tool either"),
    ],
    "malformed_tool_args": [
        (400, "tool_use_failed", "Failed to call a function."),
        (500, None, "error parsing tool call: unexpected end of JSON input"),
    ],
    "overloaded": [(500, None, "The engine is currently overloaded")],
    "server": [(500, None, "Something broke"), (200, None, "Something broke")],
}


@pytest.mark.parametrize(
    ("kind", "status", "code", "message"),
    [(kind, *case) for kind, cases in MEANINGS.items() for case in cases],
)
async def test_an_error_is_told_by_its_meaning(kind, status, code, message):
    body = {"error": {"code": code, "message": message}}
    error = await outcome("deepseek", Canned(sse(body)) if status == 200 else as_json(body, status))
    assert (error.kind, error.message) == (kind, message)


@pytest.mark.parametrize(
    ("number", "kind"),
    [(1004, "auth"), (2013, "invalid_request"), (2056, "quota"), (1002, "rate_limit")],
)
async def test_a_numbered_failure_inside_a_200_is_told_by_its_number(number, kind):
    body = {"base_resp": {"status_code": number, "status_msg": "No"}}
    for canned in (as_json(body), Canned(sse(body))):
        error = await outcome("minimax", canned)
        assert (error.kind, error.code) == (kind, str(number))


@pytest.mark.parametrize(
    ("status", "message"), [(429, TOO_LARGE), (500, "input new_sensitive (1026)")]
)
async def test_what_must_fail_again_is_sent_once_whatever_the_headers_invite(status, message):
    refusal = as_json({"error": {"message": message}}, status, x_should_retry="true")
    tape = Tape(refusal, Canned(stream_of("deepseek", "Hi")))
    async with testing.connect(transport=tape) as client:
        with pytest.raises(ww.ProviderError):
            await client.provider("deepseek").execute(ww.Request("Hi", max_tokens=9000))
    assert len(tape.requests) == 1
