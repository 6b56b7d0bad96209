"""Lets an application's own provider stand where a vendor's model does."""

from dataclasses import dataclass, replace

from warmwire.adapters.calls.attempt import Batches
from warmwire.adapters.calls.enclosure import Enclosure
from warmwire.adapters.calls.runtime import Runtime
from warmwire.adapters.calls.tally import Tally
from warmwire.domain.cache.send import Status, ending_of
from warmwire.domain.errors import ProviderError, TruncatedError
from warmwire.domain.request import Request
from warmwire.domain.result import Done
from warmwire.ports.provider import Provider, ProviderInfo, stream_by_executing


@dataclass(frozen=True, slots=True, eq=False)
class RegisteredModel:
    """A registered provider, with the model that its spec named. It needs only `execute`."""

    provider: Provider
    model: str | None
    runtime: Runtime

    @property
    def info(self) -> ProviderInfo:
        info = self.provider.info
        return replace(info, default_model=self.model) if self.model else info

    def on(self, runtime: Runtime) -> "RegisteredModel":
        return replace(self, runtime=runtime)

    async def send(self, request: Request, tally: Tally, *, stream: bool) -> Batches:
        if self.model and not request.model:
            request = replace(request, model=self.model)
        provider, enclosure = self.provider, Enclosure(self.runtime, request.session_id)
        status: Status = "left"
        so_far, failure, attempts = None, None, tally.attempts
        tally.partial = lambda: None
        try:
            if stream:
                own = getattr(provider, "stream", None)
                async with (
                    own(request) if own else stream_by_executing(provider, request) as chunks
                ):
                    tally.partial = lambda: getattr(chunks, "partial", None)
                    while type(chunk := await enclosure.running(anext(chunks, None))) is not Done:
                        if chunk is None:
                            raise TruncatedError("the stream ended with no result", retryable=False)
                        yield [chunk]
                    await enclosure.running(anext(chunks, None))  # It may have more to do.
                so_far = chunk.result
            else:
                so_far = await enclosure.running(provider.execute(request))
            status = "done"
        except Exception as error:
            status, failure = "failed", error
            so_far = error.partial if isinstance(error, ProviderError) else None
            if source := enclosure.source_of(error):
                # That call has done the retrying, and the falling back.
                tally.spent_models |= source.tally.spent_models
                tally.spent_models.add((self.info.id, request.model or self.info.default_model))
            raise
        finally:
            await enclosure.close(tally)
            tally.attempts = max(tally.attempts, attempts + 1)
            ending = tally.ending = ending_of(status, so_far or tally.partial(), failure)
            if status != "done" and ending.answered:
                # Whatever a provider makes of a reply that it did not finish, more may be billed.
                ending = replace(ending, bill=ending.bill.at_least())
            if not enclosure.has_counted(ending.usage):
                tally.add(ending)
                await self.runtime.tracker.count(request.session_id, ending)
        yield [Done(so_far)]
