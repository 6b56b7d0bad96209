"""What a release promised. A failure here is a break for users, not a sample to update."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

import warmwire as ww
from tests.command import python, warmwire
from tests.formats import samples
from tests.formats.surface import Manual, pinned, surface, undocumented
from warmwire import testing

HERE = Path(__file__).parent


def test_what_a_manual_has_shown_still_holds():
    assert not pinned() - surface()


def test_only_what_the_manual_shows_is_promised():
    shown = surface(Manual("Call `ww.Request(messages, top_secret=1, model=…)`."))
    assert {"warmwire.Request", "warmwire.Request(model=None) keyword_only"} <= shown
    assert not any("temperature" in line or "Usage" in line for line in shown)


async def test_importing_does_no_io_and_loads_no_command_line_or_optional_package():
    script = """
import sys
touched = []
def watch(event, args):
    is_code = any(p in str(args[:1]) for p in (sys.prefix, sys.base_prefix, ".py"))
    if event.startswith(("socket.", "subprocess.", "sqlite3.", "open")) and not is_code:
        touched.append((event, args))
sys.addaudithook(watch)
import warmwire
optional = set("typer rich click redis botocore opentelemetry jsonschema pytest fastapi".split())
print(touched, optional & set(sys.modules))
"""
    assert (await python("-c", script)).stdout == "[] set()\n"


@pytest.mark.parametrize("spec", samples.SPECS)
async def test_a_request_has_the_bytes_that_users_caches_hold(spec):
    async with testing.connect(catalog=samples.SeesEverything()) as client:
        prepared = await client.provider(spec).prepare(samples.EVERYTHING, stream=True)
    assert prepared.body == (HERE / "bodies" / f"{spec.replace('/', '-')}.json").read_bytes()


def test_a_version_1_history_opens_whole():
    assert ww.load_messages((HERE / "history-v1.json").read_bytes()) == samples.HISTORY


@pytest.mark.parametrize("spec", samples.CHANGING_SPECS)
async def test_changes_in_mid_conversation_have_the_bytes_that_users_caches_hold(spec):
    async with testing.connect(catalog=samples.SeesEverything()) as client:
        prepared = await client.provider(spec).prepare(samples.CHANGING)
    pinned = HERE / "bodies" / f"changing-{spec.replace('/', '-')}.json"
    assert prepared.body == pinned.read_bytes()


def test_a_history_as_the_first_release_wrote_it_opens_whole():
    assert ww.load_messages((HERE / "history-v1-as-written.json").read_bytes()) == samples.HISTORY


def test_a_version_2_history_opens_whole():
    assert ww.load_messages((HERE / "history-v2.json").read_bytes()) == samples.CHANGES


def test_a_version_3_history_opens_whole():
    assert ww.load_messages((HERE / "history-v3.json").read_bytes()) == samples.SUMMARISED


async def test_a_version_3_recording_replays():
    replay = ww.ReplayTransport(HERE / "recording-v3.json")
    async with testing.connect(transport=replay) as client:
        result = await client.provider("openai").stream(samples.WITH_OPTIONS).collect()
    assert (result.text, result.attempts, replay.remaining) == ("Héllo", 2, 0)


async def test_a_version_2_recording_replays():
    replay = ww.ReplayTransport(HERE / "recording-v2.json")
    async with testing.connect(transport=replay) as client:
        result = await client.provider("anthropic").stream(samples.SEARCHING).collect()
    assert (result.text, result.attempts, replay.remaining) == ("Héllo", 2, 0)


@pytest.mark.long
async def test_a_version_1_recording_replays_and_is_explained():
    path = HERE / "recording-v1.json"
    async with testing.connect(transport=ww.ReplayTransport(path)) as client:
        result = await client.provider().stream(samples.CACHED).collect()
    assert (result.text, result.attempts) == ("Héllo", 2)
    turns = json.loads((await warmwire("explain", path, "--json")).stdout)["turns"]
    assert [turn.get("error") or turn["cache"]["status"] for turn in turns] == [
        "connection",
        "first",
    ]


async def test_version_1_cache_state_still_knows_its_conversation(tmp_path):
    with closing(sqlite3.connect(tmp_path / "s.db")) as database:
        database.executescript((HERE / "state-v1.sql").read_text())
    settings = ww.Settings(session_store=f"sqlite:///{tmp_path}/s.db", session_store_timeout=4)
    async with testing.connect(settings) as client:
        summary = await client.sessions.summary("s")
        same, moved = [
            (await client.provider().prepare(request)).forecast
            for request in (samples.CACHED, replace(samples.CACHED, system="Other."))
        ]
    assert (summary.calls, summary.journal[0].detail, summary.advice.recommended) == (
        2,
        "notes",
        "short",
    )
    assert same.read_tokens == summary.usage.cache_read_input_tokens > 1000
    assert (moved.cause, moved.path) == ("changed", "system[0]")


def test_every_public_class_function_and_method_says_what_it_is():
    assert list(undocumented()) == []
