"""Remembers which models are down, so that an outage is paid for once and not by every call."""

from collections.abc import Iterator

from cachetools import LRUCache
from msgspec import Struct

from warmwire.adapters.calls.targets import ModelName
from warmwire.domain.errors import ProviderError, RateLimitError
from warmwire.domain.events import OutageEnded, OutageStarted
from warmwire.ports.clock import Clock
from warmwire.ports.events import EventSink

# Seconds from the start of an outage to its first probe, and from each probe to the next.
_FIRST_PAUSE, _LATER_PAUSES = 30.0, 60.0
_LONGEST_ASKED_PAUSE = 600.0
_MOST_KEPT = 10_000
# A stream that breaks after output gets no retry, so it takes this many in a row to tell.
_BROKEN_STREAMS = 3

# A model and, where only one tenant is stopped, that tenant.
_Key = tuple[ModelName] | tuple[ModelName, str | None]


class _Outage(Struct):
    since: float
    probe_at: float
    # The call that is finding out whether it is over.
    prober: object = None


class _Health(Struct):
    # When the latest request that was answered in full had been sent.
    answered: float = 0
    broken_streams: int = 0


class Outages:
    """The outages that a client's calls have met. One call at a time probes each for its end."""

    def __init__(self, clock: Clock, events: EventSink) -> None:
        self._clock = clock
        self._events = events
        self._outages: LRUCache[_Key, _Outage] = LRUCache(_MOST_KEPT)
        self._health: LRUCache[ModelName, _Health] = LRUCache(_MOST_KEPT)

    def is_down(self, model: ModelName, tenant: str | None) -> bool:
        return any(self._affecting(model, tenant))

    def admits(self, model: ModelName, tenant: str | None, call: object) -> bool:
        """Whether `call` may try the model: it is up, or `call` has hereby become its probe."""
        outages = [outage for _, outage in self._affecting(model, tenant)]
        if any(outage.prober or self._clock.now() < outage.probe_at for outage in outages):
            return False
        for outage in outages:
            outage.prober = call
        return True

    def release(self, model: ModelName, tenant: str | None, call: object) -> None:
        """Let another call probe, if `call` was doing so."""
        for _, outage in self._affecting(model, tenant):
            if outage.prober is call:
                outage.prober = None

    def keeps_breaking(self, model: ModelName) -> bool:
        """Count a stream that broke after output, and say whether that has become the rule."""
        health = self._health.setdefault(model, _Health())
        health.broken_streams += 1
        return health.broken_streams >= _BROKEN_STREAMS

    def failed(
        self, model: ModelName, tenant: str | None, error: ProviderError, since: float, took: float
    ) -> None:
        """Start or prolong an outage, for a call that has been trying `since` then.

        A failure that `took` long is not risked again sooner.
        """
        is_own, now = isinstance(error, RateLimitError), self._clock.now()
        if not is_own and self._health.get(model, _Health()).answered > since:
            return  # A later call was answered, so the fault goes with this one's request.
        key: _Key = (model, tenant) if is_own else (model,)
        least = max(took, min(error.retry_after or 0, _LONGEST_ASKED_PAUSE))
        if outage := self._outages.get(key):
            outage.probe_at = now + max(_LATER_PAUSES, least)
            return
        self._outages[key] = _Outage(now, now + max(_FIRST_PAUSE, least))
        self._events(
            OutageStarted(
                provider=model[0],
                model=model[1] or "",
                kind=error.kind,
                reason=error.summary,
                tenant=tenant if is_own else None,
            )
        )

    def answered(self, model: ModelName, tenant: str | None, asked_at: float) -> None:
        """End the outages that began before this request, as an older one proves nothing."""
        health = self._health.setdefault(model, _Health())
        health.answered, health.broken_streams = max(health.answered, asked_at), 0
        for key, outage in list(self._affecting(model, tenant)):
            if outage.since <= asked_at:
                del self._outages[key]
                self._events(
                    OutageEnded(
                        provider=model[0],
                        model=model[1] or "",
                        duration=self._clock.now() - outage.since,
                        tenant=tenant if len(key) > 1 else None,
                    )
                )

    def _affecting(self, model: ModelName, tenant: str | None) -> Iterator[tuple[_Key, _Outage]]:
        keys: tuple[_Key, ...] = ((model,), (model, tenant)) if self._outages else ()
        return ((key, self._outages[key]) for key in keys if key in self._outages)
