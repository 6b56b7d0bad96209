"""Wraps methods of libraries that the program may import later, or never.

No library is imported for this: that takes time, and some programs depend on their imports' order.
"""

import sys
from collections.abc import Callable, Mapping, Sequence
from functools import update_wrapper
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from threading import get_ident
from types import ModuleType
from typing import Any, NamedTuple

Method = Callable[..., Any]


class Patch(NamedTuple):
    """A method of one of a library's classes. `wrap` is given the library and the method."""

    owner: str
    method: str
    wrap: Callable[[ModuleType, Method], Method]


class Patcher:
    """Applies each library's patches, at once or on its import. It is a `sys.meta_path` finder."""

    def __init__(self, patches: Mapping[str, Sequence[Patch]]) -> None:
        self._patches = patches
        # The original and its wrapper, for each class and name.
        self._applied: dict[tuple[type, str], tuple[Method, Method]] = {}
        self._finding: set[int] = set()

    def apply(self) -> None:
        sys.meta_path.insert(0, self)
        for name in self._patches.keys() & sys.modules.keys():
            self._patch(name, sys.modules[name])

    def undo(self) -> None:
        """A wrapper that somebody has since wrapped again has to stay, and must then do nothing."""
        if self in sys.meta_path:
            sys.meta_path.remove(self)
        for (owner, name), (original, wrapper) in self._applied.items():
            if getattr(owner, name) is wrapper:
                setattr(owner, name, original)
        self._applied.clear()

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        """What the other finders find, with a loader that patches the module once it has run."""
        if name not in self._patches or name in sys.modules or get_ident() in self._finding:
            return None
        self._finding.add(get_ident())
        try:
            spec = find_spec(name)
        finally:
            self._finding.discard(get_ident())
        if spec and spec.loader:
            spec.loader = _Loader(spec.loader, lambda module: self._patch(name, module))  # type: ignore[assignment]
        return spec

    def _patch(self, name: str, library: ModuleType) -> None:
        for patch in self._patches[name] if self in sys.meta_path else ():
            owner: Any = getattr(library, patch.owner, None)
            original = getattr(owner, patch.method, None)
            # One library can stand in under the other's name.
            if original and (owner, patch.method) not in self._applied:
                wrapper = update_wrapper(patch.wrap(library, original), original)
                self._applied[owner, patch.method] = original, wrapper
                setattr(owner, patch.method, wrapper)


class _Loader:
    def __init__(self, loader: Any, loaded: Callable[[ModuleType], None]) -> None:
        self._loader, self._loaded = loader, loaded

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_loader"), name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._loaded(module)
