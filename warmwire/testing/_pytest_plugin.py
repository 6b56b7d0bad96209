"""The `warmwire_recording` fixture."""

import re
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Unpack

import pytest

from warmwire.adapters.clock import FakeClock
from warmwire.adapters.recording.replay import ReplayTransport
from warmwire.containers.client import Client
from warmwire.containers.connect import Overrides, connect
from warmwire.containers.settings import Settings


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--warmwire-record",
        action="store_true",
        help="call the real vendors, and save the traffic that warmwire_recording replays",
    )


@pytest.fixture
def warmwire_recording(
    request: pytest.FixtureRequest,
) -> Callable[..., AbstractAsyncContextManager[Client]]:
    """A `connect` that replays this test's recording, or makes it under `--warmwire-record`."""
    name = re.sub(r"[^\w.-]+", "-", request.node.nodeid.partition("::")[2]).strip("-")
    path = request.path.parent / "recordings" / request.path.stem / f"{name}.json"

    @asynccontextmanager
    async def recording_connect(
        settings: Settings | None = None, **overrides: Unpack[Overrides]
    ) -> AsyncIterator[Client]:
        replay = None
        if request.config.getoption("--warmwire-record"):
            overrides["record"] = path
        elif not path.exists():
            pytest.fail(f"{path} does not exist; run once with --warmwire-record", pytrace=False)
        else:
            overrides["transport"] = replay = ReplayTransport(path)
            overrides.setdefault("clock", FakeClock())
        async with connect(settings, **overrides) as client:
            yield client
        if replay and replay.remaining:
            pytest.fail(f"{replay.remaining} exchanges in {path} were not played", pytrace=False)

    return recording_connect
