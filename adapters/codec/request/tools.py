"""Fits a request's tools to one model: where each is declared, strictness, and web search."""

from collections.abc import Sequence
from dataclasses import replace

from warmwire.adapters.codec.dialects import Tooling
from warmwire.adapters.codec.schema import plan_output
from warmwire.adapters.codec.vendors import OutputMechanism, Quirks
from warmwire.domain.history.entries import Entry, Repair, ToolForm
from warmwire.domain.history.tools import Tool, WebSearch
from warmwire.domain.history.toolset import Toolset

_NO_ARGUMENTS = {"type": "object", "properties": {}}
# Claude's prompt gains a preamble with its first tool, and on some models with its first deferred
# one. These stand in until real ones arrive, so that the preamble is cached from the start.
_PLACEHOLDER = Tool("placeholder_tool", "Does nothing. Never call it.", _NO_ARGUMENTS)
_DEFERRED_PLACEHOLDER = Tool("placeholder_deferred_tool", "Does nothing.", _NO_ARGUMENTS)


def lay_out(
    tools: Toolset,
    entries: Sequence[Entry],
    form: ToolForm,
    quirks: Quirks,
    *,
    web_search: WebSearch | None,
    announced: bool,
) -> tuple[list[Tool], Tooling]:
    """The tools list, and the rest, once repair has taken `tools` through the history."""
    listed, deferred = list(tools.listed.values()), list(tools.deferred.values())
    changers = list(tools.prefix_changers)
    changes = announced or bool(deferred) or any(entry.change for entry in entries)
    if changes and form in ("deferred", "inline") and not (listed or web_search):
        listed.append(_PLACEHOLDER)
        changers.append(_PLACEHOLDER)
    if changes and form == "deferred":
        deferred.insert(0, _DEFERRED_PLACEHOLDER)
        changers.append(_DEFERRED_PLACEHOLDER)
    return listed, Tooling(
        web_search=web_search,
        deferred=deferred,
        allowed=_allowed(tools, quirks) if tools.gone else None,
        changes=changes,
        names={wire: given for given, wire in tools.wire_names.items() if wire != given},
        opening=tools.opening,
        prefix_changers=changers,
    )


def _allowed(tools: Toolset, quirks: Quirks) -> list[str] | None:
    names = sorted(set(tools.wire_names.values()) - tools.gone)
    return names if quirks.chooses_added_tools or tools.listed.keys() >= set(names) else None


def fit_strictness(tool: Tool, mechanism: OutputMechanism, repairs: list[Repair]) -> Tool:
    """A strict tool as the model enforces one, which is the way that it enforces typed output."""
    output = plan_output(tool.parameters, mechanism)
    if output.schema and (output.strict or mechanism != "strict"):
        return replace(tool, parameters=output.schema)
    why = (
        "has no strict tools"
        if mechanism == "tool"
        else "enforces only a schema whose objects are closed and whose properties are all required"
    )
    detail = f"sent as not strict, as this model {why}"
    repairs.append(Repair(kind="tool_schema", path=f"tools[{tool.name}]", detail=detail))
    return replace(tool, strict=False)
