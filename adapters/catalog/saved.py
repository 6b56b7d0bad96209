"""The copy of models.dev on disk, for a caller that can never wait for the network."""

import logging
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from warmwire.adapters.catalog.document import CatalogDocument
from warmwire.adapters.codec.vendors.record import Vendor
from warmwire.domain.models import ModelFacts
from warmwire.ports.clock import Clock

_REFRESH_EVERY = 3600.0


class SavedCatalog:
    """Answers from memory. `refresh` renews the file at `path`, and is run in a thread."""

    def __init__(
        self,
        *,
        path: Path,
        vendors: Mapping[str, Vendor],
        clock: Clock,
        refresh: Callable[[], None] | None,
    ) -> None:
        self._path = path
        self._vendors = vendors
        self._clock = clock
        self._refresh = refresh
        self._document: CatalogDocument | None = None
        self._due = clock.now()
        self._load()
        self._refresh_if_due()

    async def model(self, vendor: str, model: str) -> ModelFacts | None:
        self._refresh_if_due()
        record = self._vendors.get(vendor)
        provider = vendor if record is None or record.catalog_id is None else record.catalog_id
        return self._document.facts(provider, model) if self._document else None

    def _load(self) -> None:
        # A missing or damaged copy is the same as none.
        with suppress(OSError, ValueError):
            self._document = CatalogDocument(self._path.read_bytes())

    def _refresh_if_due(self) -> None:
        now = self._clock.now()
        if self._refresh and now >= self._due:
            self._due = now + _REFRESH_EVERY
            threading.Thread(
                target=self._renew, args=(self._refresh,), name="warmwire-catalog", daemon=True
            ).start()

    def _renew(self, refresh: Callable[[], None]) -> None:
        try:
            refresh()
        except Exception:
            # A failed download is an event. This is the rest, such as the interpreter's exit.
            logging.getLogger("warmwire").debug("The catalogue was not renewed", exc_info=True)
        self._load()
