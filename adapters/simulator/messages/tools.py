"""The tools of a Messages request: those it declares, and those that come and go in its history.

An ordinary tool opens the cached prefix. A deferred one stays outside it, and enters the prompt
at the place where the conversation reveals it.
"""

from collections.abc import Collection

from warmwire.adapters.simulator import checks
from warmwire.adapters.simulator.models import Model
from warmwire.adapters.simulator.prompt import PromptBlock
from warmwire.adapters.simulator.schemas import check_strict
from warmwire.adapters.simulator.shapes import Json, need, objects, reject

_CHANGES_BETA = "mid-conversation-tool-changes-2026-07-01"
_INLINE_BETA = "inline-tools-2026-09-15"
_WITHDRAWN_BETA = "tool-search-tool-2025-11-19"
_NEWER_SEARCHES = ("web_search_20260209", "web_search_20260318")


class MessagesTools:
    """Every tool that the request has defined so far, and which of them the model may call."""

    def __init__(self, model: Model, betas: Collection[str]) -> None:
        if _WITHDRAWN_BETA in betas:
            reject(f"Unexpected value(s) `{_WITHDRAWN_BETA}` for the `anthropic-beta` header.")
        self._model = model
        self._betas = betas
        self._defined: dict[str, Json] = {}
        self._deferred: set[str] = set()
        self._offered: dict[str, None] = {}
        self._has_ordinary = self._has_inline = False

    @property
    def offered(self) -> list[str]:
        return list(self._offered)

    @property
    def preamble(self) -> PromptBlock:
        """The vendor's own words about tools, which change with the first tool of a new sort."""
        return PromptBlock.settings(bool(self._deferred), self._has_ordinary or self._has_inline)

    def declare(self, tool: Json, where: str) -> PromptBlock | None:
        """Take one entry of `tools`. A deferred one has no block in the prefix."""
        name = str(tool.get("name", where))
        if name in self._defined:
            reject("tools: Tool names must be unique.")
        self._define(name, tool, where)
        if tool.get("defer_loading") and self._model.family == "claude":
            self._defer(name, tool, where)
            return None
        self._has_ordinary = True
        self._offered[name] = None
        return PromptBlock.from_json("tool", "", self._defined[name])

    def check_declared(self) -> None:
        if self._deferred and not self._has_ordinary:
            reject("At least one tool must have defer_loading=false. All tools cannot be deferred.")

    def reveal(self, name: str, where: str) -> PromptBlock:
        """A reference to a tool, which the vendor expands to its definition if it was deferred."""
        self._require_defined(name, where)
        self._offered[name] = None
        shown = self._defined[name] if name in self._deferred else {"name": name}
        return PromptBlock.from_json("tool_reference", "", shown)

    def found_by_search(self, result: Json, where: str) -> list[PromptBlock]:
        references = objects(need(result, "content", dict, where).get("tool_references"), where)
        return [self.reveal(need(each, "tool_name", str, where), where) for each in references]

    def change(self, block: Json, where: str) -> PromptBlock:
        """Apply a `tool_addition` or a `tool_removal`."""
        kind, tool = block["type"], need(block, "tool", dict, where)
        self._require_beta(kind, where, _CHANGES_BETA, _INLINE_BETA)
        if not self._model.honours_system_messages:
            reject(f"{where}: `{kind}` blocks are not supported for this model")
        where = f"{where}.tool"
        if kind == "tool_addition" and tool.get("type") == "tool_definition":
            return self._inline(need(tool, "definition", dict, where), f"{where}.definition")
        if tool.get("type") != "tool_reference":
            reject(f"{where}.type: Input should be 'tool_reference'")
        name = need(tool, "name", str, where)
        if kind == "tool_addition":
            return self.reveal(name, where)
        self._require_defined(name, where)
        self._offered.pop(name, None)
        return PromptBlock.of(kind, "", name)

    def _inline(self, definition: Json, where: str) -> PromptBlock:
        self._require_beta("tool_definition", where, _INLINE_BETA)
        name = need(definition, "name", str, where)
        self._define(name, definition, where)
        self._has_inline = True
        self._offered[name] = None
        return PromptBlock.from_json("tool_addition", "", self._defined[name])

    def _define(self, name: str, tool: Json, where: str) -> None:
        if tool.get("type") in (None, "custom"):
            _check_custom(tool, self._model, where)
            tool = {**tool, "type": None}
        elif tool["type"] in _NEWER_SEARCHES and self._model.before("claude", 4, 6):
            reject(f"'{self._model.name}' does not support tool types: {tool['type']}.")
        self._defined[name] = {**tool, "defer_loading": None}

    def _defer(self, name: str, tool: Json, where: str) -> None:
        if self._model.before("claude", 4, 5):
            reject(f"{where}.defer_loading: '{self._model.name}' does not support deferred tools")
        if tool.get("cache_control") is not None:
            reject(f"{where}: a tool cannot have both defer_loading=true and cache_control set")
        self._deferred.add(name)

    def _require_defined(self, name: str, where: str) -> None:
        if name not in self._defined:
            reject(
                f"{where}: Tool reference '{name}' not found in available tools",
                code="tool_reference_unresolved",
            )

    def _require_beta(self, kind: str, where: str, *betas: str) -> None:
        if not any(beta in self._betas for beta in betas):
            reject(f"{where}: `{kind}` requires the `anthropic-beta` header {betas[0]}")


def _check_custom(tool: Json, model: Model, where: str) -> None:
    checks.identifier(tool, "name", where)
    schema = need(tool, "input_schema", dict, where)
    if schema.get("type") != "object":
        reject(f"{where}.input_schema.type: Input should be 'object'")
    if schema.keys() & {"anyOf", "oneOf", "allOf"}:
        reject(f"{where}.input_schema: oneOf, allOf and anyOf cannot be at the top level")
    if tool.get("strict"):
        checks.allow(model, "strict", f"{where}.strict")
        check_strict(schema, model, f"{where}.input_schema")
