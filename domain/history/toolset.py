"""Follows the tools through a history, and settles where each one is declared on the wire."""

import hashlib
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from msgspec import Struct, field

from warmwire.domain.history.entries import HistoryRules
from warmwire.domain.history.messages import ToolChange
from warmwire.domain.history.tools import Tool

_NOT_IN_NAMES = re.compile(r"[^a-zA-Z0-9_-]")
_LONGEST_NAME = 64
_DIGEST_LENGTH = 8
_LONGEST_STEM = _LONGEST_NAME - _DIGEST_LENGTH - 1


class ToolNews(Struct):
    """What the model has to be told at one `ToolChange`, by wire name."""

    shown: list[Tool] = field(default_factory=list)
    gone: list[str] = field(default_factory=list)
    back: list[str] = field(default_factory=list)


class Toolset:
    """The tools declared so far, under their wire names and fitted to the target by `fit`.

    A tool named in `always_listed` joins the tools list when it arrives, whatever the rules say.
    """

    def __init__(
        self,
        opening: Sequence[Tool],
        rules: HistoryRules,
        fit: Callable[[Tool], Tool],
        always_listed: Collection[str] = (),
    ) -> None:
        self._form = rules.tool_changes
        self._valid_name = re.compile(rules.tool_name).fullmatch
        self._fit = fit
        self._always_listed = always_listed
        self._given = {tool.name: tool for tool in opening}
        # Names that need no change come first, so that a changed one gives way to them.
        self.wire_names = {name: name for name in self._given if self._valid_name(name)}
        self._taken = set(self.wire_names)
        self.opening = [self._for_wire(tool) for tool in opening]
        self.listed = {tool.name: tool for tool in self.opening}
        self.deferred: dict[str, Tool] = {}
        # Each arrival or new definition that changed the cached prefix.
        self.prefix_changers: list[Tool] = []
        self.gone: set[str] = set()

    def apply(self, change: ToolChange) -> ToolNews:
        step = ToolNews()
        staying = {tool.name for tool in change.add}
        for name in change.remove:
            wire_name = self.wire_names.get(name)
            if wire_name and name not in staying and wire_name not in self.gone:
                self.gone.add(wire_name)
                step.gone.append(wire_name)
        for tool in change.add:
            self._add(tool, step)
        return step

    def _add(self, given: Tool, step: ToolNews) -> None:
        is_new = self._given.get(given.name) != given
        self._given[given.name] = given
        tool = self._for_wire(given)
        returns = tool.name in self.gone
        self.gone.discard(tool.name)
        if self._form == "inline":
            if is_new or returns:
                step.shown.append(tool)
            return
        if returns:
            step.back.append(tool.name)
        if not is_new:
            return
        if self._form == "listed" or tool.name in self.listed or given.name in self._always_listed:
            self.listed[tool.name] = tool
            self.prefix_changers.append(tool)
        elif tool.name in self.deferred:
            # The vendor writes the definition out where the tool was first shown.
            self.deferred[tool.name] = tool
            self.prefix_changers.append(tool)
        else:
            step.shown.append(tool)
            if self._form == "deferred":
                self.deferred[tool.name] = tool

    def _for_wire(self, given: Tool) -> Tool:
        tool = self._fit(given)
        name = self.wire_names.get(given.name) or self._new_name(given.name)
        return tool if name == tool.name else replace(tool, name=name)

    def _new_name(self, given: str) -> str:
        """A digest keeps a changed name apart from its likes, whichever others are present."""
        stem = plain_name(given)[:_LONGEST_STEM]
        stems = (f"{start}{stem}"[:_LONGEST_STEM] for start in ("", "_", "tool_"))
        stem = next(filter(self._valid_name, stems), stem)
        name = digest = given
        while name in self._taken or (name == given and not self._valid_name(given)):
            digest = hashlib.sha256(digest.encode()).hexdigest()
            name = f"{stem}_{digest[:_DIGEST_LENGTH]}"
        self.wire_names[given] = name
        self._taken.add(name)
        return name


def plain_name(name: str) -> str:
    """`name` in the characters and length that every vendor takes."""
    return _NOT_IN_NAMES.sub("_", name)[:_LONGEST_NAME] or "_"
