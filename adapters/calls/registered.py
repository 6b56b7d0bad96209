"""Lets an application's own provider stand where a vendor's model does."""

from dataclasses import replace

from warmwire.adapters.calls.attempt import Batches
from warmwire.adapters.calls.nested import NestedCalls
from warmwire.adapters.calls.tally import Tally
from warmwire.adapters.calls.targets import ModelName
from warmwire.adapters.calls.tenant import Tenant
from warmwire.domain.cache.send import Ending, Status, ending_of
from warmwire.domain.errors import ProviderError, TruncatedError
from warmwire.domain.history.messages import ToolCall
from warmwire.domain.request import Request
from warmwire.domain.result import Chunk, Done, Restarted, Result
from warmwire.domain.usage import Usage
from warmwire.ports.provider import Provider, stream_by_executing


class RegisteredAttempt:
    """One request to a registered provider, which needs only `execute`."""

    def __init__(self, tenant: Tenant, provider: Provider, request: Request, stream: bool) -> None:
        self.ending: Ending | None = None
        self.stopped_as: Status = "left"
        self.tally = Tally()
        # If it failed because a call inside it did: the models which that call gave up.
        self.given_up: set[ModelName] | None = None
        self._tenant, self._provider = tenant, provider
        self._request, self._stream = request, stream
        self._chunks: object = None

    def partial(self) -> Result | None:
        return getattr(self._chunks, "partial", None)

    async def batches(self) -> Batches:
        provider, request = self._provider, self._request
        nested = NestedCalls(self._tenant, request.session_id)
        status: Status | None = None
        so_far = failure = None
        began = False
        # The end of a turn waits for its `Done`, so that a restart offers no call twice.
        held: list[Chunk] = []
        try:
            if self._stream:
                own = getattr(provider, "stream", None)
                async with (
                    own(request) if own else stream_by_executing(provider, request) as chunks
                ):
                    self._chunks = chunks
                    while type(chunk := await nested.running(anext(chunks, None))) is not Done:
                        if chunk is None:
                            raise TruncatedError("the stream ended with no result", retryable=False)
                        began = True
                        if request.restart and isinstance(chunk, ToolCall | Usage):
                            held.append(chunk)
                            continue
                        if isinstance(chunk, Restarted):
                            held.clear()
                        yield [chunk]
                    await nested.running(anext(chunks, None))  # It may have more to do.
                so_far = chunk.result
            else:
                so_far = await nested.running(provider.execute(request))
            status = "done"
        except Exception as error:
            status, failure = "failed", None if began else error
            so_far = error.partial if isinstance(error, ProviderError) else None
            self.given_up = nested.given_up_before(error)
            raise
        finally:
            inner = await nested.close()
            self.tally = replace(inner, requests=max(inner.requests, 1))
            ending = self.ending = ending_of(
                status or self.stopped_as, so_far or self.partial(), failure
            )
            if status != "done" and ending.answered:
                # Whatever a provider makes of a reply that it did not finish, more may be billed.
                ending = replace(ending, bill=ending.bill.at_least())
            if not nested.has_counted(ending.usage):
                self.tally += Tally.of(ending)
                await self._tenant.sessions.count(request.session_id, ending)
        yield [*held, Done(so_far)]
