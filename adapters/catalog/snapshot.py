"""The copy of models.dev in the package. `scripts/renew_catalog.py` writes it.

It is a zip of `index.json` and a file of models for each provider, so only what is asked for is
inflated. The data is models.dev's, under the `LICENSE` beside it.
"""

from datetime import date
from functools import cache
from pathlib import Path
from zipfile import ZipFile

import msgspec

from warmwire.adapters.catalog.document import CatalogDocument

PATH = Path(__file__).with_name("snapshot.zip")


class ModelAccess(msgspec.Struct, frozen=True, omit_defaults=True):
    """How one model is reached, where that differs from its provider's other models."""

    api: str | None = None
    npm: str | None = None
    shape: str | None = None


class ListedProvider(msgspec.Struct, frozen=True, omit_defaults=True):
    """A provider's URL and key variables. `npm` names an SDK, and so the format that it speaks."""

    name: str
    env: tuple[str, ...]
    npm: str
    api: str | None = None
    overrides: dict[str, ModelAccess] = {}


class SnapshotIndex(msgspec.Struct, frozen=True):
    # When models.dev held this data.
    published: date
    # When the snapshot was made, and the facts in the vendors' records were checked against it.
    renewed: date
    providers: dict[str, ListedProvider]


@cache
def index() -> SnapshotIndex:
    return msgspec.json.decode(_read("index.json"), type=SnapshotIndex)


def _models_of(provider: str) -> bytes | None:
    return _read(f"models/{provider}.json") if provider in index().providers else None


def _read(name: str) -> bytes:
    with ZipFile(PATH) as archive:
        return archive.read(name)


SNAPSHOT = CatalogDocument(_models_of)
