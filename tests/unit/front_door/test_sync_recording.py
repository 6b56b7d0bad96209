"""Recording again from blocking code."""

from contextlib import suppress

import pytest

import warmwire as ww
from warmwire import sync, testing


@pytest.mark.parametrize("fails", [True, False])
def test_the_older_recording_is_kept_only_if_the_callers_block_fails(tmp_path, fails):
    path = tmp_path / "traffic.json"
    for reply in ("Old.", "New."):
        fakes = {"transport": testing.SimulatedVendor([reply]), "keys": testing.FakeKeyStore()}
        with suppress(ZeroDivisionError), sync.connect(record=path, **fakes) as client:
            client.provider("anthropic").execute(ww.Request("Hi"))
            if fails and reply == "New.":
                raise ZeroDivisionError
    kept = ["Old." in backup.read_text() for backup in tmp_path.glob("*.bak")]
    assert kept == [True] * fails and "New." in path.read_text()
