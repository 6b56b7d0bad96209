from pathlib import Path

import pytest

from tests.command import python


@pytest.mark.long
async def test_a_short_soak_counts_every_call_and_leaves_nothing(monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2])
    run = await python("-m", "tests.soak", "--calls", "600", "--at-once", "100")
    assert run.returncode == 0, run.stdout + run.stderr
    assert "on aiohttp, 300 calls: {'result'" in run.stdout
