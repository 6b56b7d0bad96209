"""Cache state across real processes, and a store that goes away."""

import asyncio
import json
import signal

import pytest
from redis import Redis

import warmwire as ww
from tests.agent import agent
from tests.command import finish, python, start
from tests.server import relay_to, serving
from tests.traffic import LONG
from warmwire import testing

# Takes one turn for each line it reads, keeping the conversation in a file.
WORKER = """
import json, pathlib, sys
import warmwire as ww
from warmwire import sync

saved = pathlib.Path(sys.argv[1])
with sync.connect() as client:
    for description in sys.stdin:
        history = ww.load_messages(saved.read_text()) if saved.exists() else []
        history.append(ww.User("Go on."))
        tools = [ww.Tool("bash", description, {"type": "object"})]
        result = client.provider().execute(
            ww.Request(history, system="Rules. " * 20_000, tools=tools, session_id="s")
        )
        saved.write_text(ww.dump_messages([*history, result.message]))
        cache = result.cache
        print(json.dumps([cache.cause or cache.status, cache.path, cache.lost_tokens]), flush=True)
"""


def environment(server, store):
    return {
        "WARMWIRE_VENDORS__ANTHROPIC__BASE_URL": server.url,
        "WARMWIRE_SESSION_STORE": store,
        "WARMWIRE_SESSION_STORE_TIMEOUT": "4",
        "ANTHROPIC_API_KEY": "key",
    }


@pytest.mark.long
async def test_a_miss_is_explained_across_a_restart(tmp_path):
    async with serving(relay_to(testing.SimulatedVendor())) as server:
        env = environment(server, f"sqlite:///{tmp_path}/s.db")
        runs = [
            await python("-c", WORKER, tmp_path / "h.json", piped=text, env=env)
            for text in (b"run-1111", b"run-2222")
        ]
    cause, path, lost = json.loads(runs[1].stdout)
    assert (cause, path) == ("changed", "tools[bash].description")
    assert lost == pytest.approx(40_000, rel=0.01)


@pytest.mark.long
async def test_two_processes_take_turns_through_redis_and_catch_a_real_break(redis, tmp_path):
    async with serving(relay_to(testing.SimulatedVendor())) as server:
        env = environment(server, redis.url)
        workers = [await start("-c", WORKER, tmp_path / "h.json", env=env) for _ in range(2)]
        verdicts = []
        for turn, text in enumerate([b"same\n"] * 5 + [b"other\n"] * 2):
            workers[turn % 2].stdin.write(text)
            verdicts.append(json.loads(await workers[turn % 2].stdout.readline())[0])
        runs = [await finish(worker, b"") for worker in workers]
    assert verdicts == ["first", *["hit"] * 4, "changed", "hit"]
    assert [run.stderr.count("Cache miss") for run in runs] == [0, 1]


async def test_killing_redis_in_the_middle_of_a_stream_loses_no_reply(redis):
    async with agent(session_store=redis.url, session_store_timeout=1) as a:
        assert (await a.turn()).status == "first"
        async with a.provider.stream(a.request()) as stream:
            await anext(stream)
            redis.kill()
            assert (await stream.collect()).text == "OK"
        await a.client.sessions.compacted("s")
        assert [(await a.turn()).status for _ in range(3)] == ["unjudged"] * 3
    assert len(a.events.of(ww.StoreUnavailable)) == 1


async def test_a_frozen_store_holds_up_no_call_and_verdicts_return_with_it(redis):
    async with agent(session_store=redis.url, session_store_timeout=0.5) as a:
        await a.turn()
        redis.send_signal(signal.SIGSTOP)
        assert [(await a.turn()).status for _ in range(3)] == ["unjudged"] * 3
        redis.send_signal(signal.SIGCONT)
        async with asyncio.timeout(10):
            while (report := await a.turn()).status == "unjudged":
                await asyncio.sleep(0.05)
    assert report.status == "hit" and len(a.events.of(ww.StoreUnavailable)) == 1


async def test_a_file_that_is_no_database_is_left_as_it_is(tmp_path):
    (path := tmp_path / "notes.txt").write_text(LONG)
    async with agent(session_store=f"sqlite:///{path}", session_store_timeout=4) as a:
        assert (await a.turn()).status == "unjudged"
        with pytest.raises(ww.StoreError, match="not a database"):
            await a.summary()
    assert path.read_text() == LONG


async def test_an_unreadable_session_spoils_no_other_and_is_not_overwritten(redis):
    async with agent(session_store=redis.url, session_store_timeout=4) as a:
        await a.turn(session_id="newer")
        with Redis.from_url(redis.url) as server:
            server.set(key := next(server.scan_iter()), b'{"version":2}')
            for expected in ("first", "hit"):
                assert (await a.turn(session_id="newer")).status == "unjudged"
                assert (await a.turn()).status == expected
            assert server.get(key) == b'{"version":2}'
    assert len(a.events.of(ww.StoreUnavailable)) == 1


async def test_state_that_missed_an_update_raises_no_false_alarm(redis):
    async with agent(session_store=redis.url, session_store_timeout=4) as a:
        await a.turn()
        await a.turn()
        with Redis.from_url(redis.url) as server:
            server.config_set("maxmemory", 1)
            await a.client.sessions.compacted("s")
            server.config_set("maxmemory", 0)
        await a.summary()
        a.history = [ww.User("A summary")]
        assert [(await a.turn()).status for _ in range(2)] == ["first", "hit"]


@pytest.mark.long
async def test_a_frozen_store_holds_up_neither_a_burst_nor_the_close_after_it(redis):
    requests = [ww.Request("Hi", session_id=f"s{n}") for n in range(500)]
    async with agent(session_store=redis.url) as a:
        await a.turn()
        redis.send_signal(signal.SIGSTOP)
        results = await asyncio.gather(*map(a.provider.execute, requests))
    assert {result.cache.status for result in results} == {"unjudged"}
    assert a.events.of(ww.StoreUnavailable) and asyncio.all_tasks() == {asyncio.current_task()}
