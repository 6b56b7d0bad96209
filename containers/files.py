"""The files that settings and keys come from."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import platformdirs

from warmwire.domain.errors import ConfigError


def settings_path() -> Path:
    if chosen := os.environ.get("WARMWIRE_CONFIG"):
        path = Path(chosen).expanduser()
        if not path.exists():
            raise ConfigError(f"WARMWIRE_CONFIG names {path}, which does not exist")
        return path
    return platformdirs.user_config_path("warmwire") / "config.toml"


def freecode_path() -> Path:
    return Path.home() / ".freecode" / "config.json"


def catalog_path() -> Path:
    return platformdirs.user_cache_path("warmwire") / "models-dev.json"


def read_settings_file() -> dict[str, Any]:
    return _read(settings_path(), _parse_toml, "TOML")


def read_freecode_file() -> dict[str, Any]:
    return _read(freecode_path(), json.loads, "JSON")


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8; save it with that encoding") from None
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}") from None


def _parse_toml(text: str) -> dict[str, Any]:
    import tomllib  # Most programs have no settings file.

    return tomllib.loads(text)


def _read(path: Path, parse: Callable[[str], Any], language: str) -> dict[str, Any]:
    text = read_text(path) if os.path.exists(path) else ""
    try:
        content = parse(text) if text.strip() else {}
    except (ValueError, RecursionError) as error:
        problem = str(error)
    else:
        if isinstance(content, dict):
            return content
        problem = "it is not an object"
    # Raised out here, it is not chained to the parser's error, which holds the file's keys.
    raise ConfigError(f"{path} is not valid {language} ({problem}); correct or remove it")
