"""The store that processes on any machine share."""

from collections.abc import Callable
from typing import Any, TypeVar
from urllib.parse import urlsplit

from redis.asyncio import BlockingConnectionPool, Redis

from warmwire.adapters.stores import KEPT_FOR, apply, key_for
from warmwire.domain.cache.state import Session, load_session

T = TypeVar("T")


class RedisStore:
    """A store in Redis. An update is a transaction, run again if another got in between."""

    width = 16

    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        database = "" if parts.scheme == "unix" else parts.path.strip("/")
        if database and not database.isdecimal():
            # redis-py would use database 0 and say nothing.
            raise ValueError("the database is not a number")
        # The caller keeps the time, as redis-py would blame the server for a busy event loop.
        pool = BlockingConnectionPool.from_url(
            url, timeout=None, socket_timeout=None, socket_connect_timeout=None
        )
        self._redis: Any = Redis.from_pool(pool)

    async def read(self, session_id: str) -> Session:
        return load_session(await self._redis.get(_key(session_id)))

    async def update(self, session_id: str, change: Callable[[Session], T]) -> T:
        key = _key(session_id)

        async def transaction(pipeline: Any) -> T:
            state, outcome = apply(change, await pipeline.get(key))
            pipeline.multi()
            pipeline.set(key, state, ex=KEPT_FOR)
            return outcome

        outcome: T = await self._redis.transaction(transaction, key, value_from_callable=True)
        return outcome

    async def delete(self, session_id: str) -> None:
        await self._redis.delete(_key(session_id))

    async def aclose(self) -> None:
        await self._redis.aclose()


def _key(session_id: str) -> str:
    return f"warmwire:session:{key_for(session_id)}"
