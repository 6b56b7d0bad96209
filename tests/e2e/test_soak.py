from pathlib import Path

import pytest

from tests.command import python


@pytest.mark.long
async def test_a_short_soak_ends_with_results_or_typed_errors_and_leaves_nothing(monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2])
    run = await python("-m", "tests.soak", "--calls", "600", "--at-once", "100")
    assert run.returncode == 0, run.stdout + run.stderr
    assert run.stdout.startswith("600 calls: {'result'")
