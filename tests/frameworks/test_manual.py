"""Runs what docs/frameworks.md shows, against the simulated vendor."""

import json
import shlex

import pytest

from tests.command import python, warmwire
from tests.e2e.test_docs import RUNNER, blocks
from tests.frameworks.simulated import LOOP

SCRIPT = """
import anthropic

messages = []
for minute in (1, 2):
    messages.append({"role": "user", "content": "Hi"})
    reply = anthropic.Anthropic().messages.create(
        model="claude-sonnet-5",
        max_tokens=100,
        system=f"It is 10:0{minute}. " + "Be brief. " * 900,
        messages=messages,
        cache_control={"type": "ephemeral"},
    )
    messages.append({"role": "assistant", "content": reply.content})
"""


@pytest.fixture
def env(vendor, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with vendor.listen() as url:
        root = url.removesuffix("/v1")
        yield {
            "WARMWIRE_VENDORS": json.dumps(
                {"anthropic": {"base_url": f"{root}/v1", "api_key": "k"}}
            ),
            "ANTHROPIC_BASE_URL": root,
            "ANTHROPIC_API_KEY": "k",
        }


async def test_the_python_runs(vendor, env):
    vendor.script(*LOOP * 3)
    code = json.dumps(blocks("frameworks.md", "python")).encode()
    run = await python("-c", RUNNER, piped=code, env=env)
    assert run.returncode == 0, run.stderr
    lines = run.stdout.splitlines()
    assert "Cache hit" in lines[0]
    assert any(line.startswith("Sunny. ") and int(line.split()[1]) > 1000 for line in lines)
    assert "2 calls" in run.stdout


async def test_the_command_runs(env, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    [command] = blocks("frameworks.md", "sh")
    run = await warmwire(*shlex.split(command)[1:], env=env)
    assert run.returncode == 0 and "system[0]" in run.stderr, run.stderr
