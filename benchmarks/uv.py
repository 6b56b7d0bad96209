"""Environments made with uv, in a cache folder outside the checkout."""

import json
import subprocess
import sys
from pathlib import Path


def python_of(cache: Path, name: str) -> Path:
    return cache.resolve() / f"{name}-{sys.implementation.cache_tag}" / "bin" / "python"


def install(python: Path, *requirements: str | Path) -> None:
    if not python.exists():
        run("venv", "--python", sys.executable, python.parents[1])
    run("pip", "install", "--python", python, "--compile-bytecode", *requirements)


def versions(python: Path) -> dict[str, str]:
    listing = run("pip", "list", "--python", python, "--format", "json")
    return {package["name"]: package["version"] for package in json.loads(listing)}


def run(*args: str | Path) -> str:
    done = subprocess.run(["uv", *args], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return done.stdout
