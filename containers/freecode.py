"""FreeCode's variables, read as that tool reads them: a value it cannot use means the default."""

import logging
import math
from collections.abc import Callable, Mapping
from typing import Any

from warmwire.domain.text import one_line


def _lifetime(text: str) -> str:
    if text not in ("5m", "1h"):
        raise ValueError(text)
    return text


def _seconds(milliseconds: str) -> float:
    if not 0 <= float(milliseconds) < math.inf:
        raise ValueError(milliseconds)
    return float(milliseconds) / 1000


_VARIABLES: dict[str, tuple[str, Callable[[str], Any]]] = {
    "cache_ttl": ("FREECODE_CACHE_TTL", _lifetime),
    "debug_cache": ("FREECODE_DEBUG_CACHE", lambda text: text == "1"),
    "header_timeout": ("FREECODE_HEADER_TIMEOUT_MS", _seconds),
    "stall_timeout": ("FREECODE_SSE_STALL_TIMEOUT_MS", _seconds),
}


def freecode_settings(environment: Mapping[str, str], chosen: Mapping[str, Any]) -> dict[str, Any]:
    """What FreeCode's variables say of the settings that are not already `chosen`."""
    values: dict[str, Any] = {}
    for setting, (variable, parse) in _VARIABLES.items():
        if setting not in chosen and (text := environment.get(variable, "").strip()):
            try:
                values[setting] = parse(text)
            except ValueError:
                complaint = one_line(f"{variable} cannot be {text!r}")
                logging.getLogger("warmwire").warning("%s; it is ignored.", complaint)
    if values.get("debug_cache"):
        values["log_excerpts"] = False  # FreeCode's switch shows no prompt text.
    return values
