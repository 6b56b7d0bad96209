"""Options that several commands share."""

import io
import os
from pathlib import Path
from typing import Annotated

import typer
from dotenv import dotenv_values
from dotenv.parser import parse_stream

from warmwire.adapters.catalog.listed import listed_ids
from warmwire.adapters.codec.target import split_spec
from warmwire.adapters.codec.vendors import BUILT_IN, own_id
from warmwire.containers.files import read_text
from warmwire.containers.settings import Settings, VendorSettings, unknown_variables
from warmwire.domain.errors import ConfigError

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
EnvFile = Annotated[Path | None, typer.Option(help="Read keys and settings from this file.")]
BaseUrl = Annotated[str | None, typer.Option(help="A server's URL, with its version (…/v1).")]
DialectName = Annotated[
    str | None, typer.Option(help="The server's wire format; openai-chat if it is not built in.")
]

_LOCAL = "local"


def load_env_file(path: Path | None) -> None:
    """Variables that are already set win, as is usual for such files."""
    if path is None:
        return
    text = read_text(path)
    for line in parse_stream(io.StringIO(text)):
        if line.error or (line.key and line.value is None):
            raise ConfigError(f"{path}, near line {line.original.line}: expected NAME=value")
    values = dotenv_values(stream=io.StringIO(text))
    if complaints := unknown_variables(values):
        raise ConfigError(f"{path}: {'; '.join(complaints)}")
    for name, value in values.items():
        if not os.environ.get(name):
            os.environ[name] = value or ""


def settings_for(
    spec: str | None, base_url: str | None, dialect: str | None, *, with_images: bool = False
) -> Settings:
    """Settings whose `model` is `spec`, on the server that the options describe."""
    configured = Settings()
    if not (base_url or dialect):
        return Settings(model=spec or configured.model)
    # Beside a URL, a name such as `llama` is that server's, and not the listed vendor's.
    known = (*BUILT_IN, *(() if base_url else listed_ids()))
    spec = spec or (_LOCAL if base_url else configured.model)
    if "/" not in spec and spec not in (*known, *configured.vendors, _LOCAL):
        spec = f"{_LOCAL}/{spec}"
    vendor, model = split_spec(spec)
    if vendor in known and vendor not in configured.vendors:
        vendor = own_id(vendor)
    fields: dict[str, object] = {}
    given = configured.vendors.get(vendor, VendorSettings())
    is_own = vendor not in BUILT_IN and (vendor not in known or (given.dialect and given.base_url))
    if is_own:
        fields = {
            "dialect": given.dialect or "openai-chat",
            "default_model": given.default_model or "default",
            "catalog_id": given.catalog_id or "",
        }
    if with_images and (is_own or (vendor in BUILT_IN and BUILT_IN[vendor].catalog_id == "")):
        # No catalogue knows this server, so the one who attaches an image is believed.
        fields["models"] = {model or given.default_model or "default": {"supports_images": True}}
    if base_url:
        # A prompt meant for one server goes to no other.
        fields |= {"base_url": base_url, "fallback": ()}
    if dialect:
        fields["dialect"] = dialect
    return Settings(model=spec, vendors={vendor: fields})
