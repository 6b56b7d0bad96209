"""What the stores do that a client cannot show."""

import asyncio
import sqlite3
import time
from contextlib import closing

import msgspec
import pytest

import warmwire as ww
from tests.agent import agent
from warmwire import testing
from warmwire.adapters.stores import memory
from warmwire.adapters.stores.background import BackgroundStore
from warmwire.adapters.stores.memory import MemoryStore
from warmwire.domain.cache.fingerprint import Fingerprint
from warmwire.domain.cache.state import Baseline


class Gated(MemoryStore):
    """A shared store that answers only while it is `open`, and takes a few loop steps to."""

    width = 2

    def __init__(self):
        super().__init__(testing.FakeClock())
        self.open, self.transactions = asyncio.Event(), 0
        self.open.set()

    async def update(self, session_id, change):
        await self.open.wait()
        for _ in range(5):
            await asyncio.sleep(0)
        self.transactions += 1
        return await super().update(session_id, change)


def count(session):
    session.requests += 1
    return session.requests


def with_history(messages):
    def change(session):
        session.baselines["v/m"] = Baseline(
            fingerprint=Fingerprint({}, {}, {}, [0] * messages, []),
            tokens=0,
            input_tokens=0,
            sent_at=0,
            refreshed_at=0,
            lifetime=None,
            declarations=0,
        )

    return change


def changeable_parts(value):
    if isinstance(value, msgspec.Struct) and not value.__struct_config__.frozen:
        inner = msgspec.structs.astuple(value)
    elif isinstance(value, dict | list | set):
        inner = value.values() if isinstance(value, dict) else value
    else:
        return set()
    return {id(value)}.union(*map(changeable_parts, inner))


async def test_two_reads_from_memory_share_the_history_and_nothing_that_can_change():
    store = MemoryStore(testing.FakeClock())
    await store.update("s", with_history(10))
    one, other = await store.read("s"), await store.read("s")
    assert one == other and not changeable_parts(one) & changeable_parts(other)
    assert one.baselines["v/m"].fingerprint is other.baselines["v/m"].fingerprint


@pytest.mark.parametrize(("sessions", "messages"), [(11, 0), (2, 1000)])
async def test_memory_is_bounded_by_count_and_by_size(monkeypatch, sessions, messages):
    monkeypatch.setattr(memory, "MAX_SESSIONS", 10)
    monkeypatch.setattr(memory, "MAX_BYTES", 64_000)
    store = MemoryStore(testing.FakeClock())
    for number in range(sessions):
        await store.update(str(number), with_history(messages))
    assert [bool((await store.read(name)).baselines) for name in "01"] == [False, True]


async def test_updates_that_pile_up_share_a_transaction_and_keep_their_own_outcomes():
    store = BackgroundStore(gated := Gated(), 30, testing.EventLog())
    await store.update("s", with_history(1))

    def renew(session):
        session.baselines["v/m"].refreshed_at = count(session)
        return session.baselines["v/m"]

    seen = await asyncio.gather(*(store.update("s", renew) for _ in range(3)))
    assert [baseline.refreshed_at for baseline in seen] == [1, 2, 3] and gated.transactions == 2
    await store.aclose()


async def test_a_blocked_event_loop_is_no_outage():
    store = BackgroundStore(Gated(), 0.1, events := testing.EventLog())
    update = asyncio.create_task(store.update("s", count))
    for _ in range(3):
        await asyncio.sleep(0)
    time.sleep(0.2)
    await asyncio.gather(update, return_exceptions=True)
    assert (await store.read("s")).requests == 1 and not events.of(ww.StoreUnavailable)
    await store.aclose()


async def test_updates_that_a_frozen_store_kept_waiting_land_when_it_is_back():
    store = BackgroundStore(gated := Gated(), 0.02, events := testing.EventLog())
    gated.open.clear()
    for number in range(200):
        with pytest.raises(ww.StoreError, match="no answer"):
            await store.update(str(number % 10), count)
    gated.open.set()
    assert [(await store.read(str(number))).requests for number in range(10)] == [20] * 10
    assert len(events.of(ww.StoreUnavailable)) == 1
    await store.aclose()


async def test_a_database_that_another_process_has_locked_is_waited_for(tmp_path):
    async with agent(session_store=f"sqlite:///{tmp_path}/s.db", session_store_timeout=0.05) as a:
        await a.summary()
        with closing(sqlite3.connect(tmp_path / "s.db")) as other:
            other.execute("BEGIN IMMEDIATE")
            assert (await a.turn()).status == "unjudged"
        assert (await a.summary()).calls == 1
