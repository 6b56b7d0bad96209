"""Lets an application's own provider stand where a vendor's does."""

from collections.abc import AsyncGenerator
from dataclasses import replace

from warmwire.domain.request import Request
from warmwire.domain.result import Chunk, Result, chunks_of
from warmwire.ports.provider import Provider, ProviderInfo
from warmwire.ports.stream import Stream


class RegisteredProvider:
    """Supplies the model named in the spec, and a stream if the provider has only `execute`."""

    def __init__(self, provider: Provider, model: str | None = None) -> None:
        self._provider = provider
        self._model = model

    @property
    def info(self) -> ProviderInfo:
        info = self._provider.info
        return replace(info, default_model=self._model) if self._model else info

    async def execute(self, request: Request) -> Result:
        return await self._provider.execute(self._with_model(request))

    def stream(self, request: Request) -> Stream:
        if hasattr(self._provider, "stream"):
            stream: Stream = self._provider.stream(self._with_model(request))
            return stream
        return stream_by_executing(self, request)

    def _with_model(self, request: Request) -> Request:
        return replace(request, model=self._model) if self._model and not request.model else request


def stream_by_executing(provider: Provider, request: Request) -> Stream:
    async def chunks() -> AsyncGenerator[Chunk, None]:
        for chunk in chunks_of(await provider.execute(request)):
            yield chunk

    return Stream(chunks())
