"""A real server, model and prefix cache. `.ci/run` starts one and sets LLAMACPP_URL."""

import json
import os
import re
import uuid
from pathlib import Path

import pytest

import warmwire as ww
from tests.command import python, warmwire

URL = os.environ.get("LLAMACPP_URL")
pytestmark = [
    pytest.mark.skipif(not URL, reason="needs a llama.cpp server: set LLAMACPP_URL"),
    pytest.mark.usefixtures("llamacpp_alone"),
    pytest.mark.parametrize("dialect", ["anthropic-messages", "openai-responses", "openai-chat"]),
]


def vendors(dialect):
    return {"local": {"dialect": dialect, "base_url": URL, "default_model": "smollm2"}}


async def test_chat_streams_a_reply(dialect):
    run = await warmwire(
        "chat", "Say hello.", "--base-url", URL, "--dialect", dialect, "--max-tokens", "20"
    )
    assert run.returncode == 0 and run.stdout.strip()
    assert "tokens in" in run.stderr


async def test_the_example_tool_loop_reads_more_of_the_cache_each_turn(dialect):
    example = Path(__file__).parents[2] / "examples/tool_loop.py"
    run = await python(example, "local", env={"WARMWIRE_VENDORS": json.dumps(vendors(dialect))})
    assert (run.returncode, run.stderr) == (0, "")
    second, third = map(int, re.findall(r"Cache hit: (\d+) of", run.stdout))
    assert 100 < second < third
    assert run.stdout.count("°C") >= 3


async def test_a_healthy_loop_is_silent_and_a_changed_system_prompt_is_named(dialect):
    system, history, reports = f"{uuid.uuid4()} You answer briefly.", [], []
    async with ww.connect(ww.Settings(vendors=vendors(dialect))) as client:
        for prefix in ("", "", "", "It is 10:05. "):
            history.append(ww.User("Name a colour."))
            request = ww.Request(history, system=prefix + system, max_tokens=8, session_id="s")
            result = await client.provider("local").stream(request).collect()
            history.append(result.message)
            reports.append((result.cache.status, result.cache.cause, result.cache.path))
    hit = ("hit", None, None)
    assert reports == [("first", None, None), hit, hit, ("miss", "changed", "system[0]")]


async def test_the_live_check_passes(dialect):
    run = await warmwire("check", "llamacpp", "--base-url", URL, "--dialect", dialect, "--yes")
    assert (run.returncode, run.stdout.count("ok  ")) == (0, 6), run.stdout + run.stderr


async def test_the_server_takes_the_usual_fields(dialect):
    lookup = ww.Tool("lookup", "Look it up.", {"type": "object", "properties": {}}, strict=True)
    options = {"temperature": 0, "seed": 7, "parallel_tool_calls": False, "max_tokens": 30}
    async with ww.connect(ww.Settings(vendors=vendors(dialect))) as client:
        ask = client.provider("local").execute
        whole = await ask(ww.Request("Describe the sea.", **options))
        cut = await ask(ww.Request("Describe the sea.", stop=" ", top_p=0.9, **options))
        called = await ask(ww.Request("Look.", tools=[lookup], tool_choice="required", **options))
    assert " " in whole.text and [call.name for call in called.tool_calls] == ["lookup"]
    assert {whole.attempts, cut.attempts, called.attempts} == {1}
    # Responses has no such field, so there the model writes on, and warmwire cuts its reply.
    assert cut.text and " " not in cut.text
    assert (cut.usage.output_tokens > 5) == (dialect == "openai-responses")


async def test_a_tool_loop_goes_on_after_a_summary_and_recalls_a_fact_from_before_it(dialect):
    check = ww.Tool("check", "Check the door.", {"type": "object", "properties": {}})
    history = [ww.User("My dog is called Biscuit. Remember my dog's name. Now check the door.")]

    def request(**changes):
        options = {"tools": [check], "temperature": 0, "max_tokens": 40, "session_id": "s"}
        return ww.Request(history, **options | changes)

    async def use_the_tool():
        result = await provider.execute(request(tool_choice="required"))
        history.append(result.message)
        history.extend(ww.ToolResult(call.id, "It is shut.") for call in result.tool_calls)
        assert result.tool_calls and not result.cache.alarm

    async with ww.connect(ww.Settings(vendors=vendors(dialect))) as client:
        provider = client.provider("local")
        await use_the_tool()
        await use_the_tool()
        asked = "What is my dog called? Answer in one sentence."
        history.append(await provider.compact(request(), keep=10, instructions=asked))
        await use_the_tool()
        history.append(ww.User("What is my dog called?"))
        assert b"Remember" not in (await provider.prepare(request())).body
        assert "Biscuit" in (await provider.execute(request(tool_choice="none"))).text
