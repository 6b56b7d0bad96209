"""Made-up models and accounts, and the shape of what they refuse."""

import pytest

from tests.unit.adapters.test_simulator_support import (
    BREAK,
    MARK,
    assistant,
    chat,
    input_text,
    messages,
    post,
    responses,
    text,
    user,
)
from warmwire.adapters.simulator import SimulatedModel, SimulatedVendor
from warmwire.domain.history.messages import Thinking

NEW = {"model": "nova-9"}
HI = user("Hi")
CLOSED = {"type": "object", "properties": {}, "additionalProperties": False}
TOOL = {"name": "run", "input_schema": CLOSED}
FUNCTION = {"type": "function", "name": "run", "parameters": CLOSED}
STRICT = {"type": "json_schema", "name": "out", "schema": CLOSED, "strict": True}


@pytest.mark.parametrize(
    ("choice", "call", "param"),
    [
        ("summary", responses(reasoning={"summary": "auto"}), "reasoning.summary"),
        ("summary", messages(thinking={"type": "adaptive", "display": "summarized"}), "thinking"),
        ("temperature", messages(temperature=0.5, **NEW), "temperature"),
        ("temperature", responses(temperature=0.5, **NEW), "temperature"),
        ("temperature", chat(temperature=0.5, **NEW), "temperature"),
        ("strict", messages(tools=[TOOL | {"strict": True}]), "tools.0.strict"),
        ("strict", messages(output_config={"format": STRICT}), "output_config.format"),
        ("strict", responses(tools=[FUNCTION | {"strict": True}]), "tools[0].strict"),
        ("strict", responses(text={"format": STRICT}), "text.format.strict"),
        (
            "strict",
            chat(response_format={"type": "json_schema", "json_schema": STRICT}),
            "response_format.json_schema.strict",
        ),
        ("forced_tool", messages(tools=[TOOL], tool_choice={"type": "any"}), "tool_choice"),
        ("forced_tool", responses(tools=[FUNCTION], tool_choice=FUNCTION), "tool_choice"),
        (
            "forced_tool",
            chat(tools=[{"function": FUNCTION}], tool_choice="required"),
            "tool_choice",
        ),
        ("cache_marker", messages(system=[text("Hi", MARK)]), "system.0.cache_control"),
        ("cache_marker", chat(**MARK, **NEW), "cache_control"),
        (
            "cache_marker",
            responses(user(input_text("Hi", BREAK))),
            "input[0].content[0].prompt_cache_breakpoint",
        ),
        ("cache_key", responses(prompt_cache_key="k"), "prompt_cache_key"),
        ("cache_key", chat(prompt_cache_key="k"), "prompt_cache_key"),
        ("stream_options", chat(stream=True, stream_options={}), "stream_options"),
    ],
)
async def test_a_refused_choice_is_named_where_its_dialect_names_it(choice, call, param):
    assert (await post(SimulatedVendor(), call)).status == 200
    answer = await post(SimulatedVendor(models=[SimulatedModel(refuses=[choice])]), call)
    error = answer.json["error"]
    assert answer.status == 400
    if call[0].endswith("/messages"):
        assert error["message"].startswith(param) and "param" not in error
    else:
        assert error["param"] == param and error["code"].startswith("unsupported_")


@pytest.mark.parametrize(
    ("build", "field"),
    [(messages, "max_tokens"), (responses, "max_output_tokens"), (chat, "max_completion_tokens")],
)
async def test_a_token_limit_is_named_and_binds_only_the_models_that_match(build, field):
    vendor = SimulatedVendor(models=[SimulatedModel("nova-*", max_tokens=4096)])
    refused = (await post(vendor, build(**{field: 4097}, **NEW))).json["error"]["message"]
    assert field in refused and "4096" in refused
    assert (await post(vendor, build(**{field: 4096}, **NEW))).status == 200
    assert (await post(vendor, build(**{field: 4097}))).status == 200


@pytest.mark.parametrize(("model", "status"), [("llama-3.3-70b", 413), ("gpt-4o", 429)])
async def test_the_token_limit_counts_against_a_small_plan(model, status):
    vendor = SimulatedVendor(models=[SimulatedModel(tokens_per_minute=8000)])
    answer = await post(vendor, chat(model=model, max_tokens=8000))
    assert answer.status == status and "Limit 8000, Requested 8004" in answer.data.decode()
    assert (await post(vendor, chat(model=model, max_tokens=7000))).status == 200


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (messages(output_config={"effort": "max"}), "Supported levels: high, low."),
        (messages(thinking={"type": "disabled"}), "'disabled' is not supported"),
        (responses(reasoning={"effort": "none"}), "Supported values are: 'low', 'high'."),
        (chat(reasoning_effort="xhigh"), "'xhigh' is not supported"),
        (chat(reasoning={"enabled": False}, **NEW), "Reasoning is mandatory"),
    ],
)
async def test_an_effort_that_is_not_listed_is_refused(call, words):
    vendor = SimulatedVendor(models=[SimulatedModel(efforts=["low", "high"])])
    assert words in (await post(vendor, call)).json["error"]["message"]
    assert (await post(vendor, responses(reasoning={"effort": "low"}))).status == 200


@pytest.mark.parametrize(
    ("build", "said"),
    [
        (messages, lambda reply: [assistant(*reply["content"])]),
        (responses, lambda reply: reply["output"]),
        (chat, lambda reply: [reply["choices"][0]["message"]]),
    ],
)
async def test_another_account_takes_back_its_own_reasoning_only(build, said):
    model, reply = {"model": "maker/nova-9"}, [Thinking("Hmm"), "Yes"]
    other = SimulatedVendor([reply], models=[SimulatedModel(refuses=["foreign_reasoning"])])
    for author, status in ((other, 200), (SimulatedVendor([reply]), 400)):
        turn = said((await post(author, build(**model))).json)
        answer = await post(other, build(HI, *turn, HI, **model))
        assert answer.status == status
    assert build is not responses or answer.json["error"]["code"] == "invalid_encrypted_content"


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        ({"refuses": ["colour"]}, "choose from summary"),
        ({"refuses": "summary"}, "must be a list"),
        ({"efforts": "low"}, "must be a list"),
        ({"max_tokens": 0}, "at least 1"),
    ],
)
def test_a_senseless_description_is_named(bad, words):
    with pytest.raises((TypeError, ValueError), match=words):
        SimulatedModel(**bad)
