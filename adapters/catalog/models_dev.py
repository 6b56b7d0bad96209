"""The live catalogue: models.dev, kept on disk and served stale while it refreshes."""

import asyncio
import os
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from warmwire.adapters.catalog.document import CatalogDocument
from warmwire.adapters.codec.vendors.record import Vendor
from warmwire.domain.errors import ProviderError
from warmwire.domain.events import CatalogUnavailable
from warmwire.domain.models import ModelFacts
from warmwire.domain.text import one_line
from warmwire.ports.clock import Clock
from warmwire.ports.events import EventSink
from warmwire.ports.transport import HttpRequest, Timeouts, Transport

_FRESH_FOR = 300.0
_FIRST_FETCH_PATIENCE = 2.0
_LISTING_PATIENCE = 10.0
_LARGEST_DOCUMENT = 64 << 20


class ModelsDevCatalog:
    def __init__(
        self,
        *,
        url: str | None,
        path: Path,
        vendors: Mapping[str, Vendor],
        transport: Transport,
        clock: Clock,
        events: EventSink,
    ) -> None:
        """With no `url`, only the copy at `path` is used."""
        self._url = url
        self._path = path
        self._vendors = vendors
        self._transport = transport
        self._clock = clock
        self._events = events
        self._document: CatalogDocument | None = None
        self._checked_at: float | None = None
        self._opened = False
        self._opening = asyncio.Lock()
        self._refresh: asyncio.Task[None] | None = None
        self._failing = self._waited_to_list = False

    async def model(self, vendor: str, model: str) -> ModelFacts | None:
        provider = self._catalog_id(vendor)
        document = await self._current() if provider else None
        return document.facts(provider, model) if document else None

    async def names(self, vendor: str) -> list[str]:
        """Unlike a request, a listing waits a while for a refresh that is under way."""
        await self._current()
        if self._refresh and not self._waited_to_list:
            self._waited_to_list = True
            await asyncio.wait([self._refresh], timeout=_LISTING_PATIENCE)
        return self._document.names(self._catalog_id(vendor)) if self._document else []

    async def aclose(self) -> None:
        if self._refresh:
            self._refresh.cancel()
            await asyncio.wait([self._refresh])

    def _catalog_id(self, vendor: str) -> str:
        record = self._vendors.get(vendor)
        return vendor if record is None or record.catalog_id is None else record.catalog_id

    async def _current(self) -> CatalogDocument | None:
        if not self._opened:
            async with self._opening:
                if not self._opened:
                    await asyncio.to_thread(self._load)
                    self._refresh_if_stale()
                    if self._refresh and not self._document:
                        await asyncio.wait([self._refresh], timeout=_FIRST_FETCH_PATIENCE)
                    self._opened = True
        self._refresh_if_stale()
        return self._document

    def _load(self) -> None:
        # A missing or damaged copy is the same as none.
        with suppress(OSError, ValueError):
            self._document = CatalogDocument(self._path.read_bytes())
            self._checked_at = self._path.stat().st_mtime

    def _refresh_if_stale(self) -> None:
        now = self._clock.now()
        fresh = self._checked_at is not None and abs(now - self._checked_at) < _FRESH_FOR
        if self._url and not fresh and (self._refresh is None or self._refresh.done()):
            self._checked_at = now
            self._refresh = asyncio.create_task(self._fetch(self._url, now))

    async def _fetch(self, url: str, now: float) -> None:
        try:
            data = await self._download(url)
            self._document = await asyncio.to_thread(CatalogDocument, data)
            await asyncio.to_thread(self._save, data, now)
            self._failing = False
        except (ProviderError, ValueError, OSError) as error:
            if not self._failing:
                self._events(CatalogUnavailable(reason=one_line(str(error), 200)))
            self._failing = True

    async def _download(self, url: str) -> bytes:
        request = HttpRequest(
            url, method="GET", headers={"accept-encoding": "gzip"}, timeouts=Timeouts(total=60)
        )
        data = bytearray()
        async with self._transport.send(request) as response:
            if response.status != 200:
                raise ValueError(f"HTTP {response.status}")
            async for piece in response.body:
                data += piece
                if len(data) > _LARGEST_DOCUMENT:
                    raise ValueError("it is larger than 64 MiB")
        return bytes(data)

    def _save(self, data: bytes, now: float) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._path.parent) as folder:
            draft = Path(folder, self._path.name)
            draft.write_bytes(data)
            os.utime(draft, (now, now))
            draft.replace(self._path)
