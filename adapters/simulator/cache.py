"""The prefix cache. An entry is the hash of everything up to some point in a prompt."""

import hashlib
import heapq
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, get_args

from warmwire.adapters.simulator.prompt import BYTES_PER_TOKEN, Caching, Mode, Prompt, PromptBlock

_BREAKPOINTS_READ = 80
_BREAKPOINTS_WRITTEN = 4


@dataclass(frozen=True, slots=True, kw_only=True)
class SimulatedCache:
    """Overrides for the cache rules. What is left `None` follows the dialect and the model.

    `lifetime` is in seconds, `minimum` in tokens and `lookback` in blocks. `rounding` is the step
    of the `automatic` mode. `strip_markers` plays a gateway that drops `cache_control`.
    """

    mode: Mode | None = None
    minimum: int | None = None
    lifetime: float | None = None
    rounding: int | None = None
    lookback: int | None = None
    strip_markers: bool = False

    def __post_init__(self) -> None:
        if self.mode not in (None, *get_args(Mode)):
            raise ValueError(f"mode must be one of {', '.join(get_args(Mode))}, not {self.mode!r}")
        for name, least in (("minimum", 0), ("lifetime", 0), ("rounding", 1), ("lookback", 1)):
            if (value := getattr(self, name)) is not None and value < least:
                raise ValueError(f"{name} must be at least {least}, not {value}")


@dataclass(frozen=True, slots=True)
class CacheUse:
    """Tokens read, and tokens written by the lifetime asked for; `None` where writes are free."""

    read: int = 0
    written: Counter[float] | None = field(default_factory=Counter)


class _Point(NamedTuple):
    key: bytes
    tokens: int
    position: int = 0


class _Expiry(NamedTuple):
    expires: float
    lifetime: float


class Visit(NamedTuple):
    """What a request reads and pays to write, and the entries to `store` once its reply begins."""

    use: CacheUse
    entries: Sequence[tuple[bytes, float]] = ()


class PrefixCache:
    def __init__(self, overrides: SimulatedCache) -> None:
        self._overrides = overrides
        self._entries: dict[bytes, _Expiry] = {}
        self._expiries: list[tuple[float, bytes]] = []

    def __len__(self) -> int:
        return len(self._entries)

    def visit(self, scope: str, prompt: Prompt, now: float) -> Visit:
        """Read what is cached of the prompt, and work out what its rules say to store."""
        self._drop_expired(now)
        names = ("mode", "minimum", "rounding", "lookback")
        given = {name: getattr(self._overrides, name) for name in names}
        rules = replace(prompt.caching, **{k: v for k, v in given.items() if v is not None})
        blocks = [PromptBlock.settings(scope, prompt.model.name, rules.mode), *prompt.blocks]
        if rules.mode == "off":
            return Visit(CacheUse())
        if rules.mode == "automatic":
            return self._automatic(blocks, rules)
        return self._marked(blocks, rules, now)

    def store(self, visit: Visit, now: float) -> None:
        for key, lifetime in visit.entries:
            self._keep(key, lifetime, now)

    def _automatic(self, blocks: Sequence[PromptBlock], rules: Caching) -> Visit:
        points = [p for p in _steps(blocks, rules.rounding) if p.tokens >= rules.minimum]
        read = max((p.tokens for p in points if p.key in self._entries), default=0)
        return Visit(CacheUse(read, None), [(point.key, rules.lifetime) for point in points])

    def _marked(self, blocks: Sequence[PromptBlock], rules: Caching, now: float) -> Visit:
        points = list(_block_ends(blocks, rules.joins_runs))
        marks: dict[int, float] = {}
        if not self._overrides.strip_markers:
            marks = {index: block.marker for index, block in enumerate(blocks) if block.marker}
        if rules.implicit:
            marks[len(blocks) - 1] = rules.lifetime
        ends = [end for end in marks if points[end].tokens >= rules.minimum]
        if rules.mode == "markers":
            windows = [(points[end].position - rules.lookback + 1, end) for end in ends]
        else:
            oldest = points[ends[-_BREAKPOINTS_READ]] if len(ends) > _BREAKPOINTS_READ else None
            ends = ends[-_BREAKPOINTS_WRITTEN:]
            windows = [(oldest.position if oldest else 0, end) for end in ends]

        hits = [hit for start, end in windows if (hit := self._latest(points, start, end))]
        longest = max(hits, key=lambda hit: hit.tokens, default=None)
        for hit in hits:
            self._keep(hit.key, self._entries[hit.key].lifetime, now)
        read = covered = longest.tokens if longest else 0
        written: Counter[float] = Counter()
        entries = []
        # Tokens keep the lifetime they were written with, and an entry needs all of its tokens.
        shortest = self._entries[longest.key].lifetime if longest else math.inf
        for end in ends:
            point, lifetime = points[end], marks[end]
            if point.tokens > covered:
                written[lifetime] += point.tokens - covered
                covered, shortest = point.tokens, min(shortest, lifetime)
                entries.append((point.key, shortest))
            elif longest and point.key not in self._entries:
                entries.append((point.key, min(shortest, lifetime)))
        return Visit(CacheUse(read, written), entries)

    def _latest(self, points: Sequence[_Point], first_position: int, end: int) -> _Point | None:
        for index in range(end, -1, -1):
            if points[index].position < first_position:
                break
            if points[index].key in self._entries:
                return points[index]
        return None

    def _keep(self, key: bytes, lifetime: float, now: float) -> None:
        if self._overrides.lifetime is not None:
            lifetime = self._overrides.lifetime
        known = self._entries.get(key)
        if known is None:
            heapq.heappush(self._expiries, (now + lifetime, key))
        if known is None or known.expires < now + lifetime:
            self._entries[key] = _Expiry(now + lifetime, lifetime)

    def _drop_expired(self, now: float) -> None:
        while self._expiries and self._expiries[0][0] < now:
            _, key = heapq.heappop(self._expiries)
            if (expires := self._entries[key].expires) < now:
                del self._entries[key]
            else:
                heapq.heappush(self._expiries, (expires, key))


def _block_ends(blocks: Sequence[PromptBlock], joins_runs: bool) -> Iterator[_Point]:
    digest, tokens, position, previous = hashlib.sha256(), 0, 0, ""
    for block in blocks:
        in_run = joins_runs and block.kind == previous and previous in ("tool_use", "tool_result")
        if not in_run and block.kind != "settings":
            position += 1
        block.feed(digest)
        tokens, previous = tokens + block.tokens, block.kind
        yield _Point(digest.digest(), tokens, position)


def _steps(blocks: Sequence[PromptBlock], step: int) -> Iterator[_Point]:
    """A point at every multiple of `step` tokens, even inside a block."""
    digest, start = hashlib.sha256(), 0
    for block in blocks:
        digest.update(b"\xff%b\xff" % block.label)
        fed = 0
        for tokens in range(start - start % step + step, start + block.tokens + 1, step):
            upto = int((tokens - start) * BYTES_PER_TOKEN)
            digest.update(block.content[fed:upto])
            fed = upto
            yield _Point(b"%b%d" % (digest.digest(), tokens), tokens)
        digest.update(block.content[fed:])
        start += block.tokens
