"""The model catalogue: a fetched copy of models.dev, the vendors' records and the snapshot."""

import asyncio
import logging
import os
import re
import tempfile
import threading
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime
from pathlib import Path

from warmwire.adapters.catalog import snapshot
from warmwire.adapters.catalog.document import CatalogDocument, parse_catalog
from warmwire.adapters.catalog.price_list import listed_facts
from warmwire.adapters.codec.vendors import RECENT_MODELS, Vendor, bare_model, own_id, tariff_of
from warmwire.domain.errors import ProviderError
from warmwire.domain.events import CatalogUnavailable
from warmwire.domain.models import ModelFacts
from warmwire.domain.text import one_line
from warmwire.ports.clock import Clock
from warmwire.ports.events import EventSink

Download = Callable[[], Awaitable[bytes]]

_FRESH_FOR = 300.0
_FRESH_FOR_IN_THREAD = 3600.0
_FIRST_FETCH_PATIENCE = 2.0
_LISTING_PATIENCE = 10.0


class ModelsDevCatalog:
    """Answers from the newest source that knows a model, and renews its copy in the background.

    The copy is kept at `path`, and is never renewed without a `download`. With `in_thread`, the
    download runs in a thread and `model` never waits, so it needs no event loop.
    """

    def __init__(
        self,
        *,
        download: Download | None,
        path: Path,
        vendors: Mapping[str, Vendor],
        records: Mapping[str, Vendor],
        clock: Clock,
        events: EventSink,
        in_thread: bool = False,
    ) -> None:
        self._download = download
        self._path = path
        self._vendors = vendors
        self._records = records
        self._clock = clock
        self._events = events
        self._in_thread = in_thread
        self._copy: CatalogDocument | None = None
        self._copied_on = date.min
        self._checked_at: float | None = None
        self._refresh: asyncio.Task[None] | None = None
        self._lock = threading.Lock()
        self._opened = self._failing = self._waited = self._waited_to_list = False

    @property
    def has_copy(self) -> bool:
        """Whether there is a fetched copy, beside what is in the package."""
        return self._copy is not None

    async def model(self, vendor: str, model: str) -> ModelFacts | None:
        if not self._provider_of(vendor):
            return None
        self._keep_fresh()
        if self._refresh and not (self._copy or self._waited or self._knows(vendor, model)):
            await asyncio.wait([self._refresh], timeout=_FIRST_FETCH_PATIENCE)
            self._waited = True
        facts = next(filter(None, self._newest_first(vendor, model)), None)
        if facts is None and vendor in self._vendors and re.search(RECENT_MODELS, model):
            listed_as = tariff_of(self._vendors[vendor]).listed_as
            return listed_facts(listed_as, model) if listed_as else None
        return facts

    async def names(self, vendor: str) -> list[str]:
        """Unlike a request, a listing waits a while for a refresh that is under way."""
        self._keep_fresh()
        if self._refresh and not self._waited_to_list:
            self._waited = self._waited_to_list = True
            await asyncio.wait([self._refresh], timeout=_LISTING_PATIENCE)
        provider, documents = self._provider_of(vendor), (self._copy, snapshot.SNAPSHOT)
        return sorted({name for found in documents if found for name in found.names(provider)})

    async def aclose(self) -> None:
        if self._refresh:
            self._refresh.cancel()
            await asyncio.wait([self._refresh])

    def _provider_of(self, vendor: str) -> str:
        record = self._vendors.get(vendor)
        return _provider(record) if record and record.id == vendor else vendor

    def _knows(self, vendor: str, model: str) -> bool:
        """Whether the model is known, under this name or another of its inference profiles."""
        record = self._vendors.get(vendor)
        bare = bare_model(model, record.quirks) if record else model
        names = dict.fromkeys((model, bare, f"global.{bare}"))
        return any(any(self._newest_first(vendor, name)) for name in names)

    def _newest_first(self, vendor: str, model: str) -> Iterator[ModelFacts | None]:
        """What each source says. One is read only if those before it did not know."""
        provider = self._provider_of(vendor)
        copied = self._copy.facts(provider, model) if self._copy else None
        if copied and self._copied_on >= snapshot.index().renewed:
            yield copied
        for record in map(self._records.get, (vendor, own_id(provider))):
            if record and (_provider(record), record.default_model) == (provider, model):
                yield record.default_facts
        if copied and self._copied_on >= snapshot.index().published:
            yield copied
        yield snapshot.SNAPSHOT.facts(provider, model)
        yield copied

    def _keep_fresh(self) -> None:
        with self._lock:
            if not self._opened:
                self._opened = True
                self._load()
            now = self._clock.now()
            fresh_for = _FRESH_FOR_IN_THREAD if self._in_thread else _FRESH_FOR
            fresh = self._checked_at is not None and abs(now - self._checked_at) < fresh_for
            if fresh or not self._download or (self._refresh and not self._refresh.done()):
                return
            self._checked_at = now
        if self._in_thread:
            job, args = self._fetch_in_thread, (self._download, now)
            threading.Thread(target=job, args=args, name="warmwire-catalog", daemon=True).start()
        else:
            self._refresh = asyncio.create_task(self._fetch(self._download, now))

    def _load(self) -> None:
        # A missing or damaged copy is the same as none.
        with suppress(OSError, ValueError):
            self._copy = parse_catalog(self._path.read_bytes())
            self._checked_at = self._path.stat().st_mtime
            self._copied_on = datetime.fromtimestamp(self._checked_at, UTC).date()

    def _fetch_in_thread(self, download: Download, now: float) -> None:
        try:
            asyncio.run(self._fetch(download, now))
        except Exception:
            # A failed download is an event. This is the rest, such as the interpreter's exit.
            logging.getLogger("warmwire").debug("The catalogue was not renewed", exc_info=True)

    async def _fetch(self, download: Download, now: float) -> None:
        try:
            data = await download()
            self._copy, self._copied_on = await asyncio.to_thread(parse_catalog, data), date.max
            await asyncio.to_thread(self._save, data, now)
            self._failing = False
        except (ProviderError, ValueError, OSError) as error:
            if not self._failing:
                self._events(CatalogUnavailable(reason=one_line(str(error), 200)))
            self._failing = True

    def _save(self, data: bytes, now: float) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._path.parent) as folder:
            draft = Path(folder, self._path.name)
            draft.write_bytes(data)
            os.utime(draft, (now, now))
            draft.replace(self._path)


def _provider(vendor: Vendor) -> str:
    """The vendor's id at models.dev, which is empty if it has none."""
    return vendor.id if vendor.catalog_id is None else vendor.catalog_id
