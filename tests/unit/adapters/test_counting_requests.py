"""The requests that ask a vendor for a count, beside ones that vendors really answered."""

import json
from urllib.parse import urlsplit

import pytest

from tests.traffic import READ
from tests.wire import encoded
from warmwire.adapters.codec.request.count import counting_request, read_count

FULL = {"system": "S", "tools": [READ], "tool_choice": "required", "session_id": "s"}


def counting(spec, **options):
    request = counting_request(encoded(spec, temperature=0.5, **options))
    return urlsplit(request.url).path, json.loads(request.body)


@pytest.mark.parametrize(
    ("name", "spec", "options"),
    [
        ("anthropic-count-tokens-error", "anthropic", {}),
        ("responses-count-tokens-with-tools", "openai/gpt-4.1-mini", FULL),
        ("google-model-usage-limit-not-exceeded", "gemini/gemini-2.5-flash", {}),
        ("google-vertexai-count-tokens-forwards-native-tools", "vertex/gemini-2.5-flash", FULL),
        (
            "bedrock-count-tokens-tool-config",
            "bedrock/us.anthropic.claude-sonnet-4-20250514-v1:0",
            FULL,
        ),
    ],
)
def test_a_count_has_the_shape_of_a_recorded_one(shared, name, spec, options):
    recording = json.loads((shared / f"feature-recordings/counting/{name}.json").read_text())
    recorded = recording["exchanges"][0]
    path, body = counting(spec, **options)
    assert path.split("/")[-2:] == recorded["url"].split("/")[-2:]
    assert body.keys() == recorded["request"].keys()
    if "bedrock" in spec:
        assert body["input"]["converse"].keys() == recorded["request"]["input"]["converse"].keys()
    answer = recorded["response"]
    assert bool(read_count(answer["body"].encode())) == (answer["status"] == 200)


def test_gemini_counts_a_system_prompt_and_tools_in_a_wrapped_request():
    ((wrapper, request),) = counting("gemini", **FULL)[1].items()
    assert (wrapper, request["model"]) == ("generateContentRequest", "models/gemini-3.5-flash")
    assert request.keys() >= {"contents", "systemInstruction", "tools"}


def test_claude_on_vertex_names_its_model_in_the_body():
    path, body = counting("vertex/claude-sonnet-5")
    assert path.endswith("/count-tokens:rawPredict")
    assert body.keys() == {"anthropic_version", "model", "messages"}


@pytest.mark.parametrize("spec", ["deepseek", "minimax", "azure/x", "bedrock/amazon.nova-pro-v1:0"])
def test_a_vendor_with_no_counting_endpoint_gives_no_request(spec):
    assert counting_request(encoded(spec)) is None


@pytest.mark.parametrize(
    ("answer", "count"),
    [
        (b'{"input_tokens": 0}', 0),
        (b'{"totalTokens": 12}', 12),
        (b'{"inputTokens": true}', None),
        (b'{"inputTokens": -1}', None),
        (b"[3]", None),
        (b"<html>", None),
    ],
)
def test_only_a_whole_number_is_a_count(answer, count):
    assert read_count(answer) == count
