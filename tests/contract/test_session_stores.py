"""One suite for the three stores, through the client that uses them."""

import asyncio

import pytest
from redis import Redis

import warmwire as ww
from tests.agent import agent
from tests.traffic import LONG

DAY = 24 * 3600


@pytest.fixture(params=["memory", "sqlite", "redis"])
def url(request, tmp_path):
    if request.param == "redis":
        return request.getfixturevalue("redis").url
    return f"sqlite:///{tmp_path}/state/s.db" if request.param == "sqlite" else "memory://"


def on(url):
    return agent(session_store=url, session_store_timeout=30)


async def test_state_is_kept_apart_for_each_session_until_it_is_forgotten(url):
    async with on(url) as a:
        assert [(await a.turn()).status for _ in range(2)] == ["first", "hit"]
        assert (await a.turn(session_id="other")).status == "first"
        await a.client.sessions.forget("s")
        assert (await a.summary()).calls == 0
        assert (await a.client.sessions.summary("other")).calls == 1


async def test_no_update_is_lost_when_many_come_at_once(url):
    async with on(url) as a, on(url) as b:
        workers = [a] * 40 if url == "memory://" else [a, b] * 20
        await asyncio.gather(*(worker.provider.execute(worker.request()) for worker in workers))
        assert (await a.summary()).calls == 40


async def test_totals_stay_for_five_weeks_after_the_last_change(url):
    async with on(url) as a:
        await a.turn()
        if url.startswith("redis"):
            with Redis.from_url(url) as server:
                assert [round(server.ttl(key) / DAY) for key in server.scan_iter()] == [35]
        else:
            a.clock.advance(35 * DAY - 60)
            await a.turn(session_id="other")
            assert not (await a.turn()).alarm
            assert (await a.summary()).calls == 2
            a.clock.advance(35 * DAY + 1)
            assert (await a.summary()).calls == 0


@pytest.mark.parametrize("url", ["sqlite", "redis"], indirect=True)
async def test_stored_state_holds_no_prompt_text_key_or_session_id(url, tmp_path):
    async with on(url) as a:
        await a.turn(session_id="ada@example.com")
        await a.turn(session_id="ada@example.com", system="Tuesday" + LONG)
    if url.startswith("redis"):
        with Redis.from_url(url) as server:
            stored = b"".join(key + server.get(key) for key in server.scan_iter())
    else:
        stored = b"".join(path.read_bytes() for path in (tmp_path / "state").iterdir())
    assert b'"version":1' in stored
    assert not any(
        text in stored for text in (b"stable", b"Tuesday", b"Start", b"api-key", b"ada@")
    )


@pytest.mark.parametrize("sessions", [1, 2000])
@pytest.mark.parametrize("calls", [100, pytest.param(2000, marks=pytest.mark.long)])
@pytest.mark.parametrize("url", ["sqlite", "redis"], indirect=True)
@pytest.mark.long
async def test_a_burst_is_all_counted_though_the_client_closes_at_once(url, calls, sessions):
    names = [f"s{n % sessions}" for n in range(calls)]
    async with agent(session_store=url) as a:
        await asyncio.gather(*(a.provider.execute(ww.Request("Hi", session_id=n)) for n in names))
    async with agent(session_store=url) as b:
        summaries = await asyncio.gather(*map(b.client.sessions.summary, set(names)))
    assert sum(summary.calls for summary in summaries) == calls


async def test_an_update_lands_though_its_task_is_cancelled(url):
    async with on(url) as a:
        for steps in range(1, 9):
            task = asyncio.create_task(a.client.sessions.record_invalidation("s", str(steps)))
            for _ in range(steps):
                await asyncio.sleep(0)
            task.cancel()
        assert [entry.source for entry in (await a.summary()).journal] == list("12345678")


async def test_a_summary_neither_changes_afterwards_nor_changes_the_session(url):
    async with on(url) as a:
        for system in ("One", "Two"):
            await a.turn(system=system + LONG)
        earlier = await a.summary()
        await a.turn(system="Three" + LONG)
        (await a.summary()).misses.clear()
        assert (earlier.misses, (await a.summary()).misses) == ({"changed": 1}, {"changed": 2})
