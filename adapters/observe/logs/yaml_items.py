"""Reads the items of a long YAML list one at a time, as plain data. No tag runs any code."""

from collections.abc import Container, Iterator
from typing import Any, BinaryIO

import yaml  # type: ignore[import-untyped]

from warmwire.adapters.observe.logs.call import (
    DAMAGED,
    ENDS_TOO_DEEP,
    MALFORMED,
    Skipped,
)
from warmwire.adapters.observe.logs.nesting import TooDeepError
from warmwire.domain.history.storage import MAX_DEPTH

# In characters, with each alias spelt out. A value counts for about the memory that it takes.
_LARGEST_ITEM, _VALUE = 64 << 20, 64
_TOO_LARGE = Skipped("larger than 64 MiB, with the rest of its file")
_QuickLoader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class _TooLargeError(Exception):
    """An item that is past `_LARGEST_ITEM`, or that holds itself."""


class _PlainConstructor(yaml.constructor.SafeConstructor):  # type: ignore[misc]
    """Reads a value with a tag of Python's or Ruby's as if it had none, and a date as text."""

    def untagged(self, node: Any) -> Any:
        if isinstance(node, yaml.MappingNode):
            return self.construct_mapping(node)
        return self.construct_sequence(node) if isinstance(node, yaml.SequenceNode) else node.value


for _tag in ("!binary", "tag:yaml.org,2002:python/bytes"):
    _PlainConstructor.add_constructor(_tag, _PlainConstructor.construct_yaml_binary)
_PlainConstructor.add_constructor("tag:yaml.org,2002:timestamp", _PlainConstructor.untagged)
_PlainConstructor.add_constructor(None, _PlainConstructor.untagged)


class _ItemLoader(_QuickLoader, yaml.composer.Composer):  # type: ignore[misc]
    """Builds nodes in Python, within limits. libyaml's own builder crashes on deep nesting."""

    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file)
        self.anchors: dict[str, yaml.Node] = {}
        self._sizes: dict[str, int] = {}
        self._size = self._depth = 0

    def items(self, keys: Container[str]) -> Iterator[yaml.Node | None]:
        while not isinstance(event := self.get_event(), yaml.StreamEndEvent):
            if isinstance(event, yaml.DocumentStartEvent):
                self.anchors, self._sizes = {}, {}
                if not self.check_event(yaml.MappingStartEvent):
                    self._next_node()
            while isinstance(event, yaml.MappingStartEvent) and not self._at_end():
                key = self._next_node()
                is_wanted = isinstance(key, yaml.ScalarNode) and key.value in keys
                if is_wanted and self.check_event(yaml.SequenceStartEvent):
                    self.get_event()
                    while not self._at_end():
                        yield self._next_node()
                    self.get_event()
                else:
                    self._next_node()

    def compose_node(self, parent: Any, index: Any) -> yaml.Node | None:
        event, size_before = self.peek_event(), self._size
        is_alias = isinstance(event, yaml.AliasEvent)
        if is_alias and event.anchor in self.anchors:
            self._size += self._sizes.get(event.anchor, _LARGEST_ITEM)
        self._size += _VALUE + len(getattr(event, "value", ""))
        self._depth += 1
        if self._size > _LARGEST_ITEM:
            raise _TooLargeError
        if self._depth > MAX_DEPTH:
            raise TooDeepError
        node = yaml.composer.Composer.compose_node(self, parent, index)
        self._depth -= 1
        if event.anchor and not is_alias:
            self._sizes[event.anchor] = self._size - size_before
        return node

    def _next_node(self) -> yaml.Node | None:
        self._size = 0
        return self.compose_node(None, None)

    def _at_end(self) -> bool:
        return bool(self.check_event(yaml.MappingEndEvent, yaml.SequenceEndEvent))


def items_under(keys: Container[str], file: BinaryIO) -> Iterator[Any]:
    """The items of the lists that have one of these `keys` at the top of any document."""
    try:
        yield from map(_plain, _ItemLoader(file).items(keys))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1
        yield Skipped(f"cut short or not YAML at line {line}, with the rest of its file")
    except yaml.YAMLError:
        yield DAMAGED
    except (TooDeepError, RecursionError):
        yield ENDS_TOO_DEEP
    except _TooLargeError:
        yield _TOO_LARGE


def _plain(node: yaml.Node | None) -> Any:
    try:
        return _PlainConstructor().construct_document(node)
    except (yaml.YAMLError, ValueError, LookupError):
        return MALFORMED
