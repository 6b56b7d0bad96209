"""Renews the package's snapshot of models.dev: `python scripts/renew_catalog.py api.json`.

Download `api.json` from models.dev first, and renew `adapters/catalog/LICENSE` if that has changed.
Our records outrank the snapshot, so check each price that this prints against the vendor's page.
"""

import argparse
import json
from datetime import date
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import msgspec

from warmwire.adapters.catalog import snapshot
from warmwire.adapters.catalog.document import MODEL_FIELDS, parse_catalog
from warmwire.adapters.codec.vendors import VENDORS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("--published", type=date.fromisoformat, default=date.today())
    parser.add_argument("--output", type=Path, default=snapshot.PATH)
    args = parser.parse_args()
    data = args.source.read_bytes()
    catalog, providers = parse_catalog(data), dict(sorted(json.loads(data).items()))
    listed = {name: _listed(provider) for name, provider in providers.items()}
    files = {f"models/{name}.json": _models(provider) for name, provider in providers.items()}
    index = snapshot.SnapshotIndex(args.published, date.today(), listed)
    with ZipFile(args.output, "w") as archive:
        for name, content in {"index.json": index, **files}.items():
            archive.writestr(ZipInfo(name), msgspec.json.encode(content), ZIP_DEFLATED, 9)
    for vendor in VENDORS:
        theirs = catalog.facts(vendor.catalog_id or vendor.id, vendor.default_model or "")
        if theirs and (ours := vendor.default_facts) and ours.prices != theirs.prices:
            print(f"{vendor.id}/{vendor.default_model}\n  ours   {ours.prices}")
            print(f"  theirs {theirs.prices}")


def _listed(provider: dict[str, Any]) -> snapshot.ListedProvider:
    models = provider["models"].items()
    overrides = {name: model["provider"] for name, model in models if "provider" in model}
    return msgspec.convert(provider | {"overrides": overrides}, snapshot.ListedProvider)


def _models(provider: dict[str, Any]) -> dict[str, Any]:
    return {
        name: {field: model[field] for field in MODEL_FIELDS if field in model}
        for name, model in provider["models"].items()
    }


if __name__ == "__main__":
    main()
