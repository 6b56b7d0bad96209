from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Protocol

from warmwire.domain.request import Request
from warmwire.domain.result import Chunk, Result, chunks_of
from warmwire.ports.stream import Stream


@dataclass(frozen=True, slots=True, kw_only=True)
class ProviderInfo:
    """Who a provider is, and the model that it uses when a request names none."""

    id: str
    name: str
    default_model: str | None = None


class Provider(Protocol):
    """Anything that answers a request. Annotate with this, so that a fake fits."""

    @property
    def info(self) -> ProviderInfo:
        """Who this provider is."""

    async def execute(self, request: Request) -> Result:
        """Send the request, and give the whole reply."""


class StreamingProvider(Provider, Protocol):
    """A provider that can also give its reply as it is written."""

    def stream(self, request: Request) -> Stream:
        """The reply as chunks. Nothing is sent until the first is asked for."""


class ProviderRegistry(Protocol):
    """The providers that a client knows, by vendor id."""

    def get(self, spec: str | None = None) -> StreamingProvider:
        """The provider for `vendor` or `vendor/model`. The same spec gives the same object."""

    def register(self, provider: Provider) -> None:
        """Serve `provider.info.id` with this provider. Register it before you ask for that id."""

    def ids(self) -> list[str]:
        """The ids of all vendors and registered providers."""


def stream_by_executing(provider: Provider, request: Request) -> Stream:
    async def chunks() -> AsyncGenerator[Chunk, None]:
        for chunk in chunks_of(await provider.execute(request)):
            yield chunk

    return Stream(chunks())
