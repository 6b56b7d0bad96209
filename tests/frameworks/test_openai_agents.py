"""WarmwireModel under the real runner."""

import asyncio
import json

import agents
import pytest
from agents import Agent, ModelSettings, Runner, SQLiteSession, UserError, function_tool
from agents.extensions.handoff_filters import remove_all_tools
from pydantic import BaseModel

import warmwire as ww
from tests.frameworks.simulated import (
    CLAUDE,
    DEEPSEEK,
    GPT,
    LOOP,
    RULES,
    THOUGHT,
    blocking_client,
    sent,
    weather,
)
from warmwire import testing
from warmwire.integrations.openai_agents import WarmwireModel
from warmwire.testing import Fault

THINKING = ModelSettings(reasoning={"effort": "high"})


class City(BaseModel):
    name: str


class Spans(agents.TracingProcessor):
    def __init__(self):
        self.ended = []

    def on_span_end(self, span):
        self.ended.append(span.export())

    def ignore(self, *args):
        pass

    on_trace_start = on_trace_end = on_span_start = shutdown = force_flush = ignore


@pytest.fixture(autouse=True)
def spans():
    """In place of the SDK's own processor, which uploads."""
    agents.set_trace_processors([spans := Spans()])
    return spans.ended


@pytest.fixture
async def client(vendor, events):
    async with testing.connect(transport=vendor, events=events) as client:
        yield client


def forecaster(client, spec=CLAUDE, **more):
    fields = {"name": "forecaster", "instructions": RULES, "tools": [function_tool(weather)]}
    return Agent(model=WarmwireModel(client.provider(spec)), **fields | more)


async def streamed(*args, **kwargs):
    run = Runner.run_streamed(*args, **kwargs)
    run.raw = [e.data async for e in run.stream_events() if e.type == "raw_response_event"]
    return run


def verdicts(events):
    return [event.cache.status for event in events.of(ww.CallFinished)]


either_way = pytest.mark.parametrize("run", [Runner.run, streamed])


@either_way
@pytest.mark.parametrize("spec", [CLAUDE, GPT, DEEPSEEK])
async def test_a_tool_loop_hits_the_cache_and_replays_thinking(spec, run, vendor, client, events):
    vendor.script(*LOOP)
    agent, session = forecaster(client, spec, model_settings=THINKING), SQLiteSession("s")
    result = await run(agent, "Weather in Oslo?", session=session)
    await run(agent, "And now?", session=session)
    session.close()
    assert result.final_output == "Sunny."
    assert verdicts(events) == ["first", "hit", "hit"]
    assert THOUGHT.encode() in vendor.requests[-1].body
    assert not [e for e in events.of(ww.Repaired) if "withheld" in str(e)]
    usage, calls = result.context_wrapper.usage, events.of(ww.CallFinished)[:2]
    assert (usage.requests, usage.input_tokens) == (2, sum(c.usage.input_tokens for c in calls))
    assert usage.input_tokens_details.cached_tokens == calls[1].usage.cache_read_input_tokens


async def test_a_stream_has_the_deltas_in_order(vendor, client):
    vendor.script(*LOOP)
    raw = (await streamed(forecaster(client, model_settings=THINKING), "Hi")).raw

    def joined(kind):
        return "".join(event.delta for event in raw if event.type == f"response.{kind}.delta")

    assert (joined("reasoning_summary_text"), joined("output_text")) == (THOUGHT, "Sunny.")
    assert json.loads(joined("function_call_arguments")) == {"city": "Oslo"}
    assert (raw[0].type, raw[-1].type) == ("response.created", "response.completed")


@either_way
@pytest.mark.parametrize("untraced", [False, True])
@pytest.mark.parametrize("input_filter", [None, remove_all_tools])
async def test_a_handoff_raises_no_alarm(input_filter, untraced, run, vendor, client, events):
    vendor.script([ww.Thinking("Not mine."), ww.ToolCall("h", "transfer_to_forecaster", {})], *LOOP)
    handoff = agents.handoff(forecaster(client), input_filter=input_filter)
    desk = forecaster(client, name="desk", instructions=f"Route. {RULES}", handoffs=[handoff])
    result = await run(desk, "Hi", run_config=agents.RunConfig(tracing_disabled=untraced))
    assert (result.last_agent.name, result.final_output) == ("forecaster", "Sunny.")
    assert verdicts(events) == ["first", "first", "hit"]


@either_way
async def test_the_model_can_be_given_for_a_whole_run(run, client):
    config = agents.RunConfig(model=WarmwireModel(client.provider(CLAUDE)))
    assert (await run(Agent("plain"), "Hi", run_config=config)).final_output == "OK"


async def test_thinking_survives_a_run_that_is_saved_for_approval(vendor, client, events):
    vendor.script(*LOOP)
    tools = [function_tool(weather, needs_approval=True)]
    agent = forecaster(client, tools=tools, model_settings=THINKING)
    saved = (await Runner.run(agent, "Hi")).to_state().to_string()
    state = await agents.RunState.from_string(agent, saved)
    state.approve(state.get_interruptions()[0])
    assert (await Runner.run(agent, state)).final_output == "Sunny."
    assert sent(vendor)["messages"][1]["content"][0]["signature"]
    assert verdicts(events) == ["first", "hit"]


async def test_runs_with_the_same_opening_are_sessions_of_their_own(client, events):
    agent = forecaster(client)
    await asyncio.gather(*(Runner.run(agent, "Hi") for _ in range(3)))
    assert verdicts(events) == ["first"] * 3


async def test_changing_instructions_are_named(vendor, client, events):
    vendor.script(*LOOP)
    await Runner.run(
        forecaster(client, instructions=lambda c, a: f"{len(vendor.requests)} {RULES}"), "Hi"
    )
    assert events.of(ww.CallFinished)[1].cache.path == "system[0]"


def test_a_blocking_provider_serves_one_loop_after_another(vendor, events):
    with blocking_client(vendor, events=events) as client:
        agent = forecaster(client)
        first = asyncio.run(streamed(agent, "Hi"))
        again = [*first.to_input_list(), {"role": "user", "content": "Again"}]
        assert Runner.run_sync(agent, json.loads(json.dumps(again))).final_output == "OK"
    assert verdicts(events) == ["first", "hit"]


@either_way
async def test_typed_output_is_parsed_and_its_failure_is_the_sdks(run, vendor, client):
    vendor.script(LOOP[0], '{"name": "Oslo"}', "No idea.")
    agent = forecaster(client, output_type=City)
    assert (await run(agent, "Hi")).final_output == City(name="Oslo")
    with pytest.raises(agents.ModelBehaviorError):
        await run(agent, "Hi")


@either_way
async def test_the_model_is_told_of_a_call_with_broken_arguments(run, vendor, client):
    vendor.script(Fault("malformed_tool_args"))
    ran = []
    tool = function_tool(
        lambda path="default": ran.append(path), name_override="read", strict_mode=False
    )
    assert (await run(forecaster(client, tools=[tool]), "Hi")).final_output == "OK"
    assert not ran and "error" in str(sent(vendor)["messages"][2]).lower()


async def test_settings_reach_the_vendor(vendor, client):
    settings = ModelSettings(
        max_tokens=99,
        tool_choice="weather",
        parallel_tool_calls=False,
        extra_headers={"x-team": "a"},
        extra_args={"session_id": "mine", "seed": None},
    )
    vendor.script(*LOOP)
    await Runner.run(forecaster(client, GPT, model_settings=settings), "Hi")
    body = sent(vendor, 0)
    assert (body["max_output_tokens"], body["parallel_tool_calls"]) == (99, False)
    assert body["tool_choice"]["name"] == "weather" and body["tools"][0]["strict"]
    assert vendor.requests[0].headers["x-team"] == "a"
    assert (await client.sessions.summary("mine")).calls == 2


@pytest.mark.parametrize(
    ("fields", "options", "named"),
    [
        ({"tools": [agents.FileSearchTool(["v"])]}, {}, "FileSearchTool"),
        ({"model_settings": ModelSettings(top_logprobs=2)}, {}, "top_logprobs"),
        ({"model_settings": ModelSettings(extra_args={"n": 2})}, {}, "'n'"),
        ({"prompt": {"id": "p"}}, {}, "prompt"),
        ({}, {"previous_response_id": "r"}, "previous_response_id"),
        ({}, {"conversation_id": "c"}, "conversation_id"),
    ],
)
async def test_what_cannot_be_done_is_refused_by_name(fields, options, named, vendor, client):
    with pytest.raises(UserError, match=named):
        await Runner.run(forecaster(client, **fields), "Hi", **options)
    assert not vendor.requests


@either_way
async def test_spans_have_the_cost_and_the_error_and_no_secret(run, vendor, client, spans):
    vendor.script(LOOP[0], Fault("quota"))
    agent = forecaster(client, model_settings=ModelSettings(extra_headers={"x-key": "s3cret"}))
    with pytest.raises(ww.QuotaError):
        await run(agent, "Hi", run_config=agents.RunConfig(trace_include_sensitive_data=False))
    good, bad = [span for span in spans if span["span_data"]["type"] == "generation"]
    assert good["span_data"]["model_config"]["cost"] > 0
    assert bad["error"]["data"] == {"kind": "quota"}
    assert "s3cret" not in str(spans) and "Oslo" not in str(spans)
