"""The hardware and versions of a run, as a paragraph."""

import os
import platform
import re
from datetime import date
from pathlib import Path

from benchmarks import uv
from benchmarks.cpu.environments import Environments

_SHOWN = {
    "warmwire": ("warmwire", "httpx", "httpcore", "msgspec"),
    "warmwire-aiohttp": ("aiohttp",),
    "sdk": ("anthropic", "openai", "httpx2"),
    "pydantic-ai": ("pydantic-ai-slim",),
    "litellm": ("litellm",),
}


def describe(environments: Environments) -> str:
    packages = []
    for environment, names in _SHOWN.items():
        versions = uv.versions(environments.python(environment))
        packages += [f"{name} {versions[name]}" for name in names if name in versions]
    return (
        f"Measured on {date.today()}: {_processor()}, {os.cpu_count()} cores, {platform.system()}, "
        f"Python {platform.python_version()}.\nVersions: {', '.join(packages)}."
    )


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    return model[1] if model else platform.machine()
