"""A uv environment for each contender, in a cache folder outside the checkout."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.cpu.contenders import ENVIRONMENTS

ROOT = Path(__file__).parents[2]


class Environments:
    def __init__(self, cache: Path) -> None:
        self._cache = cache.resolve()
        # Workers start here. In the checkout, they would import its warmwire, not the wheel.
        self.code = self._cache / "code"

    def python(self, name: str) -> Path:
        return self._cache / f"{name}-{sys.implementation.cache_tag}" / "bin" / "python"

    def install(self) -> None:
        shutil.copytree(Path(__file__).parent, self.code / "benchmarks/cpu", dirs_exist_ok=True)
        with tempfile.TemporaryDirectory() as built:
            _uv("build", "--out-dir", built, ROOT)
            (wheel,) = Path(built).glob("*.whl")
            for name, pins in ENVIRONMENTS.items():
                python = self.python(name)
                if not python.exists():
                    _uv("venv", "--python", sys.executable, python.parents[1])
                ours = ("--reinstall", wheel) if name.startswith("warmwire") else ()
                _uv("pip", "install", "--python", python, "--compile-bytecode", *ours, *pins)

    def versions(self, name: str) -> dict[str, str]:
        listing = _uv("pip", "list", "--python", self.python(name), "--format", "json")
        return {package["name"]: package["version"] for package in json.loads(listing)}


def _uv(*args: str | Path) -> str:
    done = subprocess.run(["uv", *args], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return done.stdout
