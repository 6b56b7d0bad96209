"""Lets parallel calls on one cold prefix pay for one cache write, and not one each.

An entry can be read once the reply that writes it has begun. So one call goes first, and the others
wait for that moment, or until that call is over, but never for long.
"""

import asyncio
from collections.abc import Hashable, Iterator

from cachetools import LRUCache

from warmwire.adapters.codec.request import Encoded
from warmwire.ports.clock import Clock, time_limit

_LONGEST_WAIT = 10.0
_PREFIXES_KEPT = 20_000
# Text seldom has a token for every three bytes, so less than this is too short to be cached.
_BYTES_PER_TOKEN = 3


class CacheWrite:
    """One request's marked prefixes, each with its size in bytes."""

    def __init__(self, prefixes: dict[Hashable, int], lifetime: float) -> None:
        self.prefixes = prefixes
        self.lifetime = lifetime
        self.over = asyncio.Event()


class SharedWrites:
    """The prefixes that a client's calls have cached lately, and those being written now."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._warm_until: LRUCache[Hashable, float] = LRUCache(_PREFIXES_KEPT)
        self._writers: dict[Hashable, CacheWrite] = {}

    async def take_turn(self, encoded: Encoded, payer: Hashable, warm: int) -> CacheWrite | None:
        """Wait while another call writes a prefix of this request. Give the result to `finish`.

        Calls share only within one `payer`. The first `warm` bytes are known to be cached.
        """
        send = encoded.send
        if send.refresh or not (send.marked and send.charges_for_writes):
            return None
        write = CacheWrite(dict(_prefixes(encoded, payer)), send.rules.warm_for(send.mode))
        least, timer = send.rules.least_cached * _BYTES_PER_TOKEN, None
        try:
            while other := self._writer_of(cold := self._cold(write, warm, least)):
                timer = timer or asyncio.ensure_future(time_limit(self._clock, _LONGEST_WAIT))
                if timer.done():
                    break
                waiting = asyncio.ensure_future(other.over.wait())
                try:
                    await asyncio.wait([timer, waiting], return_when=asyncio.FIRST_COMPLETED)
                finally:
                    waiting.cancel()
        finally:
            if timer:
                timer.cancel()
        for prefix in cold:
            self._writers.setdefault(prefix, write)
        return write

    def finish(self, write: CacheWrite, *, cached: bool) -> None:
        """Let the others go. If this call did not get its prefix `cached`, one of them will."""
        until = self._clock.now() + write.lifetime
        for prefix in write.prefixes:
            if cached:
                self._warm_until[prefix] = until
            if self._writers.get(prefix) is write:
                del self._writers[prefix]
        write.over.set()

    def _cold(self, write: CacheWrite, warm: int, least: int) -> list[Hashable]:
        """The prefixes that hold at least `least` bytes more than any that is cached."""
        now, sizes = self._clock.now(), write.prefixes
        warm = max([warm, *(sizes[key] for key in sizes if self._warm_until.get(key, 0) > now)])
        return [prefix for prefix, size in sizes.items() if size - warm >= least]

    def _writer_of(self, prefixes: list[Hashable]) -> CacheWrite | None:
        return next(filter(None, map(self._writers.get, prefixes)), None)


def _prefixes(encoded: Encoded, payer: Hashable) -> Iterator[tuple[Hashable, int]]:
    """A key and a size for the request up to each of its markers."""
    send, request = encoded.send, encoded.ask.request
    hashes, segments = send.fingerprint, send.segments
    # Where the session's id is the cache's key, two sessions share nothing.
    session = request.session_id if send.rules.markers == "breakpoint" else None
    # An event belongs to one loop.
    scope = (payer, id(asyncio.get_running_loop()), send.target, session)
    head = len(segments) - len(hashes.messages)
    digests = [segment.digest for segment in segments[:head]] + hashes.messages
    marked = set(encoded.markers)

    def marked_ends(end: int, stop: int, size: int) -> Iterator[tuple[Hashable, int]]:
        while marked and end > stop:
            segment = segments[end - 1]
            if (path := segment.path.removesuffix(".parameters")) in marked:
                marked.remove(path)
                yield (scope, hash(tuple(digests[:end]))), size
            end, size = end - 1, size - len(segment.data)

    # The anchors stand near the end, so a long history before them is never walked.
    yield from marked_ends(head, 0, sum(len(segment.data) for segment in segments[:head]))
    yield from marked_ends(len(segments), head, hashes.size)
