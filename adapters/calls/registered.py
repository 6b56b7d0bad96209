"""Lets an application's own provider stand where a vendor's model does."""

from dataclasses import replace

from warmwire.adapters.calls.attempt import Batches
from warmwire.domain.request import Request
from warmwire.domain.result import Done
from warmwire.ports.provider import Provider, ProviderInfo, stream_by_executing


class RegisteredModel:
    """A registered provider, with the model that its spec named. It needs only `execute`."""

    def __init__(self, provider: Provider, model: str | None = None) -> None:
        self._provider = provider
        self._model = model

    @property
    def info(self) -> ProviderInfo:
        info = self._provider.info
        return replace(info, default_model=self._model) if self._model else info

    async def attempt(self, request: Request, *, stream: bool) -> Batches:
        if self._model and not request.model:
            request = replace(request, model=self._model)
        return self._send(request, stream)

    async def _send(self, request: Request, stream: bool) -> Batches:
        provider = self._provider
        if not stream:
            yield [Done(await provider.execute(request))]
            return
        own = getattr(provider, "stream", None)
        async with own(request) if own else stream_by_executing(provider, request) as chunks:
            async for chunk in chunks:
                yield [chunk]
