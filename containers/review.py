"""Runs the cache verdicts over a recording, on the recording's own time."""

from dataclasses import dataclass, replace

from warmwire.adapters.clock import FakeClock
from warmwire.adapters.dialects.builtin import DIALECTS
from warmwire.adapters.encoding.encoder import encode
from warmwire.adapters.encoding.target import Target
from warmwire.adapters.events import EventLog
from warmwire.adapters.providers.exchange import exchange, final_result
from warmwire.adapters.providers.keep_warm import refresh_result
from warmwire.adapters.recording.file import Exchange
from warmwire.adapters.recording.replay import Playback
from warmwire.adapters.sessions.memory import MemoryStore
from warmwire.adapters.sessions.sessions import Sessions
from warmwire.adapters.sessions.watcher import Watch, Watcher
from warmwire.containers.vendors import dialect_of
from warmwire.domain.cache.summary import SessionSummary
from warmwire.domain.errors import ProviderError
from warmwire.domain.result import Result
from warmwire.ports.transport import HttpRequest

# Requests that name no session are read as one conversation.
UNNAMED = "(no session_id)"


@dataclass(slots=True)
class Turn:
    recorded: Exchange
    session_id: str
    outcome: Result | ProviderError | None = None


async def review(exchanges: list[Exchange]) -> tuple[list[Turn], dict[str, SessionSummary]]:
    turns = [Turn(e, e.request["session_id"] or UNNAMED) for e in exchanges]
    reviewer = _Reviewer()
    # Sends and ends are taken in the order they happened, so that overlapping calls overlap.
    moments = sorted(
        (recorded.sent_at + recorded.response.ended_at * is_end, number, is_end)
        for number, recorded in enumerate(exchanges)
        for is_end in (False, True)
    )
    for at, number, is_end in moments:
        await (reviewer.end if is_end else reviewer.begin)(turns[number], at)
    session_ids = dict.fromkeys(turn.session_id for turn in turns)
    return turns, {name: await reviewer.sessions.summary(name) for name in session_ids}


class _Reviewer:
    def __init__(self) -> None:
        self._clock = FakeClock(now=0)
        self._watcher = Watcher(MemoryStore(self._clock), self._clock, EventLog())
        self.sessions = Sessions(self._watcher, self._clock)
        self._running: dict[int, Watch] = {}
        self._declared: set[object] = set()

    async def begin(self, turn: Turn, at: float) -> None:
        recorded = turn.recorded
        await self._declare(turn)
        self._move_to(at)
        vendor = recorded.vendor
        dialect = dialect_of(vendor.id, vendor.dialect, DIALECTS)
        target = Target(vendor, dialect, recorded.model, recorded.facts)
        encoded = encode(
            recorded.load_request(), target, stream=recorded.stream, refresh=recorded.refresh
        )
        watch = self._running[id(turn)] = Watch(turn.session_id, self._watcher.call(encoded))
        if not recorded.refresh:
            await self._watcher.begin(watch, vendor.id)
        items = exchange(
            HttpRequest(encoded.url), encoded, Playback(recorded.response), self._clock
        )
        try:
            turn.outcome = await (refresh_result if recorded.refresh else final_result)(items)
        except ProviderError as error:
            turn.outcome = error

    async def end(self, turn: Turn, at: float) -> None:
        self._move_to(at)
        watch = self._running.pop(id(turn))
        outcome = turn.outcome
        if not isinstance(outcome, Result):
            await self._watcher.abandon(watch, outcome.partial if outcome else None)
        elif turn.recorded.refresh:
            await self._watcher.refreshed(turn.session_id, watch.call, outcome)
        else:
            report = await self._watcher.finish(watch, outcome)
            turn.outcome = replace(outcome, cache=report)

    async def _declare(self, turn: Turn) -> None:
        for entry in turn.recorded.declared:
            if (turn.session_id, entry) in self._declared:
                continue
            self._declared.add((turn.session_id, entry))
            self._move_to(entry.at)
            if entry.once:
                await self.sessions.compacted(turn.session_id)
            else:
                await self.sessions.record_invalidation(turn.session_id, entry.source, entry.detail)

    def _move_to(self, moment: float) -> None:
        self._clock.advance(max(moment - self._clock.now(), 0))
