"""What the machine's own variables and files may do to a client, and to a test."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from dependency_injector import containers, providers

import warmwire as ww
from tests.formats import samples
from tests.traffic import LONG
from warmwire import testing
from warmwire.adapters.stores import memory

HI = ww.Request("Hi", session_id="s")
FORMATS = Path(samples.__file__).parent
DAY = 24 * 3600


@pytest.mark.parametrize("ours_too", [False, True])
async def test_freecodes_debug_switch_shows_hashes_and_no_text(
    monkeypatch, caplog, capsys, ours_too
):
    monkeypatch.setenv("FREECODE_DEBUG_CACHE", "1")
    monkeypatch.setenv("WARMWIRE_DEBUG_CACHE", "1" if ours_too else "")
    ports = {"transport": testing.SimulatedVendor(), "keys": testing.FakeKeyStore()}
    async with ww.connect(**ports) as client:
        for day in ("Monday", "Tuesday"):
            await client.provider().execute(ww.Request("Hi", system=day + LONG, session_id="s"))
    hashes = capsys.readouterr().err
    assert "system[0]" in hashes and "Tuesday" not in hashes
    assert "Cache miss" in caplog.text and ("Tuesday" in caplog.text) == ours_too


@pytest.mark.parametrize("value", ["30m", "1H", "-5", "nan", "inf", "verbose"])
def test_a_value_that_freecode_cannot_use_means_the_default(monkeypatch, caplog, value):
    defaults = ww.Settings()
    for name in ("CACHE_TTL", "DEBUG_CACHE", "HEADER_TIMEOUT_MS", "SSE_STALL_TIMEOUT_MS"):
        monkeypatch.setenv(f"FREECODE_{name}", value)
    assert ww.Settings().model_dump() == defaults.model_dump()
    assert "FREECODE_CACHE_TTL cannot be" in caplog.text


@pytest.mark.parametrize("named_in", ["variable", "file"])
async def test_a_test_uses_only_a_store_that_it_names(monkeypatch, tmp_path, named_in):
    real = tmp_path / "real.db"
    if named_in == "variable":
        monkeypatch.setenv("WARMWIRE_SESSION_STORE", f"sqlite:///{real}")
    else:
        (tmp_path / "config.toml").write_text(f"session_store = 'sqlite:///{real}'")
        monkeypatch.setenv("WARMWIRE_CONFIG", str(tmp_path / "config.toml"))
    async with testing.connect(ww.Settings(max_attempts=1)) as client:
        await client.provider().execute(HI)
    container = testing.FakeContainer()
    container.settings.override(ww.Settings())
    await container.provider().execute(HI)
    await container.aclose()
    async with ww.connect(transport=ww.ReplayTransport(FORMATS / "recording-v1.json")) as client:
        await client.provider().stream(samples.CACHED).collect()
    assert not real.exists()
    async with testing.connect(ww.Settings(session_store=f"sqlite:///{real}")) as client:
        await client.provider().execute(HI)
    assert real.exists()


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX file modes")
async def test_the_sqlite_files_are_the_users_alone(tmp_path):
    async with testing.connect(ww.Settings(session_store=f"sqlite:///{tmp_path}/s.db")) as client:
        await client.sessions.summary("s")
        assert [path.stat().st_mode & 0o777 for path in tmp_path.glob("s.db*")] == [0o600] * 3


async def test_rows_of_an_earlier_release_stay_as_long_as_new_ones(tmp_path):
    with closing(sqlite3.connect(tmp_path / "s.db")) as database:
        database.executescript((FORMATS / "state-v1.sql").read_text())
    settings = ww.Settings(session_store=f"sqlite:///{tmp_path}/s.db", session_store_timeout=30)
    async with testing.connect(settings, clock=(clock := testing.FakeClock())) as client:
        clock.advance(34 * DAY)
        await client.sessions.compacted("another")
        assert (await client.sessions.summary("s")).calls == 2


async def test_totals_in_memory_outlive_the_hashes_within_a_bound_of_their_own(monkeypatch):
    monkeypatch.setattr(memory, "MAX_SESSIONS", 2)
    monkeypatch.setattr(memory, "MAX_PACKED_BYTES", 20_000)
    async with testing.connect() as client:

        async def talk(*names):
            for name in names:
                await client.provider().execute(ww.Request("Hi", session_id=str(name)))

        await talk("s", "gone")
        before = await client.sessions.summary("s")
        await talk(*range(5))
        assert await client.sessions.summary("s") == before
        await talk("s")
        await client.sessions.forget("gone")
        assert [(await client.sessions.summary(name)).calls for name in ("s", "gone")] == [2, 0]
        await talk(*range(50))
        assert (await client.sessions.summary("s")).calls == 0


async def test_the_container_can_be_nested_in_an_applications_own():
    class App(containers.DeclarativeContainer):
        llm = providers.Container(
            ww.Container, transport=providers.Object(testing.SimulatedVendor(["Hello"]))
        )
        agent = providers.Factory(dict, provider=llm.default_provider)

    app = App()
    app.llm.keys.override(testing.FakeKeyStore())
    assert (await app.agent()["provider"].execute(HI)).text == "Hello"
    hidden = [n for n, own in app.llm.providers.items() if getattr(app.llm, n) is not own]
    assert hidden == ["provider"]
    await app.llm.aclose()


@pytest.mark.parametrize("name", ["provider", "default_provider"])
def test_overriding_either_name_of_the_provider_overrides_both(name):
    container = ww.Container(**{name: (fake := testing.FakeProvider())})
    assert container.provider() is container.default_provider() is fake
