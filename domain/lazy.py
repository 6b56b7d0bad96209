"""Things by name, each built when it is first asked for, so a program pays for those it uses."""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache
from typing import TypeVar

T = TypeVar("T")


class LazyMapping(Mapping[str, T]):
    """A mapping that asks for its `names`, and `build`s each value, once and only if needed."""

    def __init__(self, names: Callable[[], Collection[str]], build: Callable[[str], T]) -> None:
        self._names = cache(names)
        self._build = cache(build)

    def __getitem__(self, name: str) -> T:
        if name not in self:
            raise KeyError(name)
        return self._build(name)

    def __contains__(self, name: object) -> bool:
        return name in self._names()

    def __iter__(self) -> Iterator[str]:
        return iter(self._names())

    def __len__(self) -> int:
        return len(self._names())


def overlaid(base: Mapping[str, T], added: Mapping[str, T]) -> LazyMapping[T]:
    """`base | added`, without building anything in `base`."""
    return LazyMapping(
        lambda: dict.fromkeys((*base, *added)),
        lambda name: (added if name in added else base)[name],
    )
