"""One suite for the three stores, through the client that uses them."""

import asyncio

import pytest
from redis import Redis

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


async def test_state_expires(url):
    async with on(url) as a:
        await a.turn()
        if url.startswith("redis"):
            with Redis.from_url(url) as server:
                assert [DAY < server.ttl(key) <= 2 * DAY for key in server.scan_iter()] == [True]
        else:
            a.clock.advance(2 * DAY + 1)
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
