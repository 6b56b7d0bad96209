"""An environment for each contender, and a copy of the code that its worker runs."""

import shutil
import tempfile
from pathlib import Path

from benchmarks import uv
from benchmarks.cpu.contenders import ENVIRONMENTS

ROOT = Path(__file__).parents[2]


class Environments:
    def __init__(self, cache: Path) -> None:
        self._cache = cache.resolve()
        # Workers start here. In the checkout, they would import its warmwire, not the wheel.
        self.code = self._cache / "code"

    def python(self, name: str) -> Path:
        return uv.python_of(self._cache, name)

    def install(self) -> None:
        shutil.copytree(Path(__file__).parent, self.code / "benchmarks/cpu", dirs_exist_ok=True)
        with tempfile.TemporaryDirectory() as built:
            uv.run("build", "--out-dir", built, ROOT)
            (wheel,) = Path(built).glob("*.whl")
            for name, pins in ENVIRONMENTS.items():
                ours = (
                    ("--reinstall-package", "warmwire", wheel)
                    if name.startswith("warmwire")
                    else ()
                )
                uv.install(self.python(name), *ours, *pins)
