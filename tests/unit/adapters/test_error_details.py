"""What a vendor's error means, and what it points at."""

import json

import pytest

from tests.traffic import as_json, outcome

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
