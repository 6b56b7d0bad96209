"""Python runs this before a watched program, because `watch` puts its folder on PYTHONPATH.

It starts the tap, and then leaves the import system as the program would have found it.
"""

import os
import sys
from importlib import import_module
from importlib.util import find_spec


def _start_watching() -> None:
    try:
        import_module("warmwire.cli.watched").start()
    except Exception as error:
        print(f"warmwire: the program runs unwatched, because of {error!r}", file=sys.stderr)


def _forget_shadowed(names: set[str]) -> None:
    """Let the program import its own `secrets.py`, say, though we have loaded Python's."""
    folder = os.getcwd() if sys.argv[0] == "-m" else os.path.dirname(os.path.realpath(sys.argv[0]))
    own = {
        name
        for name in names - {"warmwire", *sys.builtin_module_names}
        if any(os.path.isfile(os.path.join(folder, name) + end) for end in (".py", "/__init__.py"))
    }
    for name in names:
        if name.partition(".")[0] in own:
            del sys.modules[name]


def _run_the_usual_sitecustomize() -> None:
    this = sys.modules.pop("sitecustomize")
    try:
        if find_spec("sitecustomize"):
            import_module("sitecustomize")
    finally:
        sys.modules.setdefault("sitecustomize", this)


if __name__ == "sitecustomize":
    _here, _, _usual_path = os.environ.pop("PYTHONPATH").partition(os.pathsep)
    sys.path.remove(os.path.abspath(_here))
    if _usual_path:
        os.environ["PYTHONPATH"] = _usual_path
    _loaded = set(sys.modules)
    _start_watching()
    _forget_shadowed(sys.modules.keys() - _loaded)
    _run_the_usual_sitecustomize()
