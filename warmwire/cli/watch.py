"""`warmwire watch`: becomes the Python that runs the program, with `watched` set to start first."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer

from warmwire.containers.settings import Settings
from warmwire.domain.errors import ConfigError

# Whatever follows the program's name is the program's own, `--help` too.
PASSES_OPTIONS_ON = {"allow_interspersed_args": False}

_STARTUP = Path(__file__).with_name("watched") / "startup"


def watch(
    program: Annotated[
        list[str],
        typer.Argument(metavar="PROGRAM", help="A script or a module, and then its own arguments."),
    ],
    is_module: Annotated[bool, typer.Option("-m", help="Run a module, as python -m does.")] = False,
) -> None:
    """Run a Python program, warn of its cache misses, and say at the end what its calls cost."""
    if not (is_module or program[0] == "-" or os.path.exists(program[0])):
        raise ConfigError(
            f"there is no script {program[0]!r}; give a Python file, without `python` before it, "
            "or -m and a module"
        )
    Settings()  # A mistake in them is best told before the program has spent anything.
    command = [sys.executable, *(["-m"] if is_module else []), *program]
    paths = filter(None, (str(_STARTUP), os.environ.get("PYTHONPATH")))
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
    if os.name == "posix":
        os.execve(sys.executable, command, environment)
    # On Windows no process can take another's place. Ctrl-C reaches both, and is the program's.
    process = subprocess.Popen(command, env=environment)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    raise typer.Exit(process.wait())
