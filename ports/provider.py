from dataclasses import dataclass
from typing import Protocol

from warmwire.domain.request import Request
from warmwire.domain.result import Result
from warmwire.ports.stream import Stream


@dataclass(frozen=True, slots=True, kw_only=True)
class ProviderInfo:
    id: str
    name: str
    default_model: str | None = None


class Provider(Protocol):
    @property
    def info(self) -> ProviderInfo: ...

    async def execute(self, request: Request) -> Result: ...


class StreamingProvider(Provider, Protocol):
    def stream(self, request: Request) -> Stream: ...


class ProviderRegistry(Protocol):
    def get(self, spec: str | None = None) -> StreamingProvider:
        """`spec` is `vendor` or `vendor/model`. The same spec gives the same object."""

    def register(self, provider: Provider) -> None:
        """Serve `provider.info.id` with this provider from now on."""

    def ids(self) -> list[str]: ...
