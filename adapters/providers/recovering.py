"""The one place where a call is retried, or handed to another vendor."""

import random
from collections.abc import AsyncGenerator, Sequence
from dataclasses import replace

from warmwire.domain.errors import ProviderError
from warmwire.domain.events import FallingBack, Retrying
from warmwire.domain.request import Request
from warmwire.domain.result import Chunk, Done
from warmwire.domain.retry import RetryPolicy, calls_for_fallback
from warmwire.ports.clock import Clock
from warmwire.ports.events import EventSink
from warmwire.ports.provider import StreamingProvider


class Recovery:
    def __init__(self, policy: RetryPolicy, clock: Clock, events: EventSink) -> None:
        self._policy = policy
        self._clock = clock
        self._events = events

    async def run(
        self, providers: Sequence[StreamingProvider], request: Request, *, stream: bool
    ) -> AsyncGenerator[Chunk, None]:
        """Without `stream`, the only chunk is `Done`, so a failure at any point can be retried."""
        providers = _distinct(providers, request)
        given_up: list[ProviderError] = []
        failures: list[ProviderError] = []
        attempts = 0
        while True:
            provider = providers[len(given_up)]
            asked = _for_fallback(request, providers[0], provider) if given_up else request
            attempts += 1
            delivered = False
            try:
                if not stream:
                    yield Done(replace(await provider.execute(asked), attempts=attempts))
                    return
                async with provider.stream(asked) as chunks:
                    async for chunk in chunks:
                        delivered = True
                        if type(chunk) is Done:
                            chunk = Done(replace(chunk.result, attempts=attempts))
                        yield chunk
                return
            except ProviderError as error:
                error.provider, error.attempts = provider.info.id, attempts
                error.earlier = tuple(other for other in given_up if other is not error)
                if delivered:
                    raise
                failures.append(error)
                delay = self._policy.delay(failures, random.random())
                if delay is None:
                    # Once the first choice is out, whatever ails a fallback, the next may work.
                    worth_it = bool(given_up) or calls_for_fallback(error)
                    if not worth_it or len(given_up) + 1 == len(providers):
                        raise
                    given_up.append(error)
                    failures = []
                    self._announce_fallback(error, provider, providers[len(given_up)])
                    continue
                self._announce_retry(error, provider, len(failures), delay)
            if delay:
                await self._clock.sleep(delay)

    def _announce_retry(
        self, error: ProviderError, provider: StreamingProvider, attempt: int, delay: float
    ) -> None:
        self._events(
            Retrying(
                provider=provider.info.id,
                attempt=attempt,
                delay=delay,
                kind=error.kind,
                reason=error.message,
            )
        )

    def _announce_fallback(
        self, error: ProviderError, failed: StreamingProvider, successor: StreamingProvider
    ) -> None:
        self._events(
            FallingBack(
                provider=failed.info.id, to=successor.info.id, kind=error.kind, reason=error.message
            )
        )


def _distinct(providers: Sequence[StreamingProvider], request: Request) -> list[StreamingProvider]:
    """One model, however often and in whatever spelling it is listed, gets one set of attempts."""
    first, *others = providers
    by_model = {(first.info.id, request.model or first.info.default_model): first}
    for other in others:
        by_model.setdefault((other.info.id, other.info.default_model), other)
    return list(by_model.values())


def _for_fallback(
    request: Request, first: StreamingProvider, provider: StreamingProvider
) -> Request:
    if provider.info.id == first.info.id:
        return replace(request, model=None)
    return replace(request, model=None, extra_body=None, extra_headers=None)
