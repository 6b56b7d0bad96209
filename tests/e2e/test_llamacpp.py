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
