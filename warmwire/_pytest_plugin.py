"""The `warmwire_recording` fixture. pytest loads this in every run, so it imports little."""

from __future__ import annotations

import itertools
import re
import zlib
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import TYPE_CHECKING, Unpack

import pytest

import warmwire as ww

if TYPE_CHECKING:
    from warmwire.containers.connect import Overrides


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--warmwire-record",
        action="store_true",
        help="call the real vendors, and save the traffic that warmwire_recording replays",
    )
    parser.addoption(
        "--warmwire-match",
        choices=("request", "order"),
        default="request",
        help="how warmwire_recording finds a reply: by the same request, or in the recorded order",
    )


@pytest.fixture
def warmwire_recording(
    request: pytest.FixtureRequest,
) -> Callable[..., AbstractAsyncContextManager[ww.Client]]:
    """A `connect` that replays this test's recording, or makes it under `--warmwire-record`."""
    test = request.node.nodeid.partition("::")[2]
    name = re.sub(r"[^\w.-]+", "-", test, flags=re.ASCII)[:100]
    if name != test:
        name = f"{name.rstrip('-')}-{zlib.crc32(test.encode()):08x}"
    folder = request.path.parent / "recordings" / request.path.stem
    paths = (folder / (f"{name}.{n}.json" if n > 1 else f"{name}.json") for n in itertools.count(1))

    @asynccontextmanager
    async def recording_connect(
        settings: ww.Settings | None = None, **overrides: Unpack[Overrides]
    ) -> AsyncIterator[ww.Client]:
        path, replay = next(paths), None
        if request.config.getoption("--warmwire-record"):
            overrides["record"] = path
        elif not path.exists():
            pytest.fail(f"{path} does not exist; run once with --warmwire-record", pytrace=False)
        else:
            match = request.config.getoption("--warmwire-match")
            overrides["transport"] = replay = ww.ReplayTransport(path, match=match)
        async with ww.connect(settings, **overrides) as client:
            yield client
        if replay and replay.remaining:
            pytest.fail(f"{replay.remaining} exchanges in {path} were not played", pytrace=False)

    return recording_connect
