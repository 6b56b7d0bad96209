"""Imports what was left until its first use."""

import gc
import sys
from importlib import import_module
from types import ModuleType


def load(name: str) -> ModuleType:
    """Import a module with the garbage collector paused, and leave the collector as it was.

    An import makes tens of thousands of objects that all stay. Searching them for garbage again
    and again as they come would take a tenth of the time to a program's first reply.
    """
    if name in sys.modules or not gc.isenabled():
        return import_module(name)
    gc.disable()
    try:
        return import_module(name)
    finally:
        if not gc.get_freeze_count():
            # Together these file every object as old, without a search.
            gc.freeze()
            gc.unfreeze()
        gc.enable()
