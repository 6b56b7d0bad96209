"""A uv environment for each peer, in a cache folder outside the checkout."""

import subprocess
import sys
from pathlib import Path

from benchmarks.cost.contenders import Peer


def install(peer: Peer, cache: Path) -> Path:
    """Returns the environment's interpreter."""
    home = cache.resolve() / f"cost-{peer.module}-{sys.implementation.cache_tag}"
    python = home / "bin" / "python"
    if not python.exists():
        subprocess.run(["uv", "venv", "-q", "--python", sys.executable, home], check=True)
    options = ("-q", "--compile-bytecode", "--python", python)
    subprocess.run(["uv", "pip", "install", *options, *peer.pins], check=True)
    return python
