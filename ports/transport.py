from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import KW_ONLY, dataclass, field
from typing import Protocol

from warmwire.domain.request import Request


@dataclass(frozen=True, slots=True)
class Timeouts:
    """How long an attempt may wait, in seconds; 0 turns a limit off."""

    _: KW_ONLY
    header: float = 0
    stall: float = 0
    total: float = 0


class Provenance(Protocol):
    """What a request to a model was encoded from."""

    @property
    def request(self) -> Request: ...


@dataclass(frozen=True, slots=True)
class HttpRequest:
    """One request for a transport to send."""

    url: str
    _: KW_ONLY
    method: str = "POST"
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    body: bytes = field(default=b"", repr=False)
    timeouts: Timeouts = field(default_factory=Timeouts)
    # For the recorder. Other transports pass it on untouched.
    context: Provenance | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True, slots=True)
class HttpResponse:
    """A vendor's response. Header names are in lower case, and the body is decompressed."""

    status: int
    headers: Mapping[str, str]
    body: AsyncIterator[bytes]


class Transport(Protocol):
    """What carries an HTTP request to a vendor and brings back the response."""

    def send(self, request: HttpRequest) -> AbstractAsyncContextManager[HttpResponse]:
        """Make one attempt, following no redirect. Leaving the block frees the connection.

        Network faults are raised as `ProviderError`s, on entry or while the body is read.
        """
