"""The tools of a Responses request: declared, deferred, or added part of the way through."""

from collections.abc import Iterator

from warmwire.adapters.simulator import checks, openai
from warmwire.adapters.simulator.models import Model
from warmwire.adapters.simulator.prompt import PromptBlock
from warmwire.adapters.simulator.shapes import Json, need, objects, reject


class ResponsesTools:
    """The tools that the request has named so far, by the way that each came."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._ordinary: list[str] = []
        self._deferred: list[str] = []
        self._added: list[str] = []

    @property
    def names(self) -> list[str]:
        return [*self._ordinary, *self.namespaced]

    @property
    def namespaced(self) -> list[str]:
        """The tools outside the default namespace. Each is in one that bears its own name."""
        return [*self._added, *self._deferred]

    def declare(self, tools: list[Json]) -> Iterator[PromptBlock]:
        """Take the `tools` field. A deferred tool has no block in the prefix."""
        for index, tool in enumerate(tools):
            name = self._name(tool, f"tools[{index}]")
            if tool.get("defer_loading"):
                self._deferred.append(name)
            else:
                self._ordinary.append(name)
                yield PromptBlock.from_json("tool", "", tool)
        model, searches = self._model, "tool_search" in self._ordinary
        if searches and model.at_openai and not model.searches_tools:
            reject(f"Tool 'tool_search' is not supported with {model.name}.", param="tools")
        if self._deferred and not searches:
            param = "tools.defer_loading"
            reject(f"Invalid Value: '{param}'. Deferred tools require tools.tool_search.", param)

    def add(self, item: Json, where: str) -> Iterator[PromptBlock]:
        """Take an `additional_tools` item."""
        if item.get("role") != "developer":
            reject(f"Invalid value for '{where}.role': expected 'developer'.", f"{where}.role")
        for number, tool in enumerate(objects(need(item, "tools", list, where), f"{where}.tools")):
            at = f"{where}.tools[{number}]"
            if tool.get("prompt_cache_breakpoint") is not None:
                reject(f"Unknown parameter: '{at}.prompt_cache_breakpoint'.", at)
            if (name := self._name(tool, at)) in self._ordinary:
                reject(f"Tool '{name}' is declared in both 'tools' and '{where}.tools'.", at)
            self._added.append(name)
            yield PromptBlock.from_json("additional_tool", "", tool)

    def check_call(self, call: Json, where: str) -> None:
        if call["name"] in self.namespaced and not call.get("namespace"):
            reject(
                f"Missing namespace for function_call '{call['name']}'. It does not exist in the "
                "default namespace.",
                f"{where}.namespace",
            )

    def forced_by(self, choice: str | Json | None) -> str | None:
        """The tool that `tool_choice` makes the model call, if it makes it call one."""
        if not isinstance(choice, dict):
            return checks.forced_tool(None, choice == "required", self.names, self._model)
        older = self._model.before("gpt", 5, 6)
        nameable = [*self._ordinary, *self._deferred] if older else self.names
        if choice.get("type") != "allowed_tools":
            return checks.forced_tool(choice.get("name"), False, nameable, self._model)
        allowed = objects(need(choice, "tools", list, "tool_choice"), "tool_choice.tools")
        names = [tool.get("name") for tool in allowed if tool.get("type") == "function"]
        return openai.forced_among(names, choice.get("mode"), nameable, self._model)

    def _name(self, tool: Json, where: str) -> str:
        kind = need(tool, "type", str, where)
        return openai.function_name(tool, self._model, where) if kind == "function" else kind
