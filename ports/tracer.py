from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Protocol

from warmwire.domain.events import CallFinished
from warmwire.domain.request import Request
from warmwire.domain.result import Result
from warmwire.ports.provider import ProviderInfo


class Tracer(Protocol):
    def span(
        self, provider: ProviderInfo, request: Request
    ) -> AbstractContextManager[Callable[[CallFinished, Result | None], None]]:
        """Covers one call, retries included, and gives a function that records its end."""
