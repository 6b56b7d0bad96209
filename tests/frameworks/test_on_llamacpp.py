"""Both frameworks on a real server and cache. `.ci/run` starts one and sets LLAMACPP_URL."""

import os
import uuid

import pytest
from agents import Agent, ModelSettings, RunConfig, Runner, function_tool
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call

import warmwire as ww
from tests.frameworks.simulated import weather
from warmwire import sync, testing
from warmwire.integrations.langchain import ChatWarmwire
from warmwire.integrations.openai_agents import WarmwireModel

URL = os.environ.get("LLAMACPP_URL")
QUESTION = "What is the weather in Oslo?"


def with_langchain(client, rules):
    @wrap_model_call
    def call_once(request, handler):
        choice = "any" if len(request.messages) == 1 else "auto"
        return handler(request.override(tool_choice=choice))

    model = ChatWarmwire(model="local", client=client, max_tokens=80, temperature=0)
    agent = create_agent(model, [weather], system_prompt=rules, middleware=[call_once])
    config = {"configurable": {"thread_id": "t"}, "recursion_limit": 8}
    return agent.invoke({"messages": [QUESTION]}, config)["messages"][2].text


def with_the_agents_sdk(client, rules):
    agent = Agent(
        "forecaster",
        instructions=rules,
        model=WarmwireModel(client.provider("local")),
        tools=[function_tool(weather)],
        model_settings=ModelSettings(tool_choice="required", max_tokens=80, temperature=0),
    )
    result = Runner.run_sync(agent, QUESTION, run_config=RunConfig(tracing_disabled=True))
    return next(i.output for i in result.new_items if i.type == "tool_call_output_item")


# One test, as the server's cache holds only its last request.
@pytest.mark.skipif(not URL, reason="needs a llama.cpp server: set LLAMACPP_URL")
def test_each_framework_finishes_a_tool_loop_with_a_cache_hit():
    for dialect in ("anthropic-messages", "openai-responses", "openai-chat"):
        local = {"dialect": dialect, "base_url": URL, "default_model": "smollm2"}
        for loop in (with_langchain, with_the_agents_sdk):
            events = testing.EventLog()
            with sync.connect(ww.Settings(vendors={"local": local}), events=events) as client:
                answer = loop(client, f"{uuid.uuid4()} You answer briefly.")
            verdicts = [call.cache.status for call in events.of(ww.CallFinished)]
            assert answer.startswith("Sunny in"), (dialect, loop)
            assert verdicts[:2] == ["first", "hit"], (dialect, loop)
