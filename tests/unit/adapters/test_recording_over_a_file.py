"""What `record=` does to a file that is there already."""

import json
import os
import stat
from contextlib import suppress

import pytest

import warmwire as ww
from tests.traffic import Canned, Tape, as_json, once, sse, stream_of
from warmwire import testing

HI = ww.Request("Hi", model="claude-sonnet-5")
GOOD = Canned(stream_of("anthropic", "Hello"))
REFUSED = as_json({"error": {"type": "authentication_error", "message": "Bad key"}}, 401)
FAILURES = {
    "refused": REFUSED,
    "outage": as_json({"error": {"message": "Down"}}, 503),
    "unreachable": ww.ProviderConnectionError("no route"),
    "error in the stream": Canned(sse({"type": "error", "error": {"type": "overloaded_error"}})),
    "login page": Canned(b"<html>Sign in</html>"),
    "cut short": Canned(GOOD.body[:200]),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "traffic.json"


async def record(path, *responses, then=lambda: None):
    async with testing.connect(once(), transport=Tape(*responses), record=path) as client:
        for _ in responses:
            with suppress(ww.ProviderError):
                await client.provider().stream(HI).collect()
        then()


def statuses(path):
    return [e["response"]["status"] for e in json.loads(path.read_text())["exchanges"]]


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.skipif(os.name != "posix", reason="modes are POSIX's")
async def test_only_its_owner_can_read_a_recording(path):
    umask = os.umask(0o022)
    try:
        await record(path, GOOD)
        modes = [mode(path)]
        path.chmod(0o644)
        await record(path, GOOD, REFUSED)
    finally:
        os.umask(umask)
    assert [*modes, mode(path), mode(path.with_suffix(".json.bak"))] == [0o600] * 3


@pytest.mark.parametrize(
    "content",
    [b"notes\n", b'{"name": "app"}', b"[]", b"\x89PNG\xff", ww.dump_messages([]).encode()],
)
async def test_a_file_that_is_no_recording_is_refused_and_untouched(path, content):
    path.write_bytes(content)
    before = path.stat()
    with pytest.raises(ww.ConfigError, match="not a readable recording"):
        await record(path, GOOD)
    assert path.read_bytes() == content
    assert (path.stat().st_mode, path.stat().st_mtime_ns) == (before.st_mode, before.st_mtime_ns)


async def test_a_folder_is_refused(tmp_path):
    with pytest.raises(ww.ConfigError, match="regular file"):
        await record(tmp_path, GOOD)


@pytest.mark.parametrize("content", [b"", b"\n"])
async def test_an_empty_file_takes_a_recording(path, content):
    path.write_bytes(content)
    await record(path, GOOD)
    assert statuses(path) == [200]


@pytest.mark.parametrize("failure", FAILURES)
async def test_a_good_recording_survives_a_run_with_no_good_reply(path, failure, caplog):
    await record(path, GOOD)
    good = path.read_bytes()
    await record(path, FAILURES[failure], FAILURES[failure])
    assert path.read_bytes() == good and "No good reply" in caplog.text
    assert list(path.parent.glob("traffic*")) == [path]


async def test_failures_before_a_good_reply_are_saved(path):
    await record(path, GOOD)
    await record(path, REFUSED, FAILURES["outage"], GOOD)
    assert statuses(path) == [401, 503, 200]
    assert list(path.parent.glob("traffic*")) == [path]


async def test_failures_alone_are_saved_where_no_good_recording_is_lost(path):
    await record(path, REFUSED)
    assert statuses(path) == [401]
    await record(path, FAILURES["outage"])
    assert statuses(path) == [503]


async def test_the_older_recording_is_kept_aside_until_a_run_ends_well(path):
    await record(path, GOOD, GOOD, GOOD)
    good, copy = path.read_bytes(), path.with_suffix(".json.bak")
    if_killed = []
    await record(path, GOOD, REFUSED, then=lambda: if_killed.append(copy.read_bytes()))
    assert (if_killed, copy.read_bytes(), statuses(path)) == ([good], good, [200, 401])
    with pytest.raises(ZeroDivisionError):
        await record(path, GOOD, then=lambda: 1 / 0)
    assert (copy.read_bytes(), statuses(path)) == (good, [200])
    await record(path, GOOD, GOOD)
    assert not copy.exists()


async def test_another_file_with_the_name_of_the_copy_is_left_alone(path):
    (other := path.with_suffix(".json.bak")).write_text("mine")
    for _ in range(2):
        await record(path, GOOD)
    assert other.read_text() == "mine"
