"""Fits a request to one model. Whatever has to give way is reported as a repair."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from warmwire.adapters.codec.ask import Ask
from warmwire.adapters.codec.dialects import Plan, Thought, Tooling
from warmwire.adapters.codec.request.media import fit_media
from warmwire.adapters.codec.request.options import fit_options
from warmwire.adapters.codec.request.rearranging import rearranged
from warmwire.adapters.codec.request.reasoning import can_turn_off, fit_thought
from warmwire.adapters.codec.request.tools import fit_strictness, lay_out
from warmwire.adapters.codec.schema import (
    OUTPUT_TOOL,
    OutputPlan,
    fit_schema,
    plan_output,
    without_keywords,
)
from warmwire.adapters.codec.target import Target
from warmwire.adapters.codec.vendors import Quirks
from warmwire.domain.errors import InvalidRequestError
from warmwire.domain.history.entries import Bookmark, Entry, HistoryRules, Origin, Repair
from warmwire.domain.history.messages import System, ToolChange
from warmwire.domain.history.notices import opening_notices, tool_changes_in
from warmwire.domain.history.repair import HistoryRepair
from warmwire.domain.history.tools import Tool, WebSearch
from warmwire.domain.history.toolset import Toolset
from warmwire.domain.models import ModelFacts, max_output_tokens
from warmwire.domain.request import Request, SystemBlock

FitSchema = Callable[[Tool, Quirks, list[Repair]], Tool]


def make_plan(
    ask: Ask, bookmark: Bookmark | None = None, fit: FitSchema = fit_schema
) -> tuple[Plan, list[Repair]]:
    """From a `bookmark`, the plan holds only the entries after its start."""
    return _Planner(ask, bookmark or Bookmark(start=None, wanted=0), fit).plan()


def system_prompt(request: Request) -> dict[str, SystemBlock]:
    """The blocks to send, by path: those of `system`, then each `System` that opens the history."""
    blocks = {f"system[{i}]": block for i, block in enumerate(request.system_blocks)}
    # Markers are scarce and later blocks win them, so the caller's own choice is left alone.
    cache = not any(block.cache and block.text.strip() for block in blocks.values())
    for index, message in enumerate(opening_notices(request.history)):
        if isinstance(message, System):
            blocks[f"messages[{index}]"] = SystemBlock(message.text, cache=cache)
    return {path: block for path, block in blocks.items() if block.text.strip()}


class _Planner:
    def __init__(self, ask: Ask, bookmark: Bookmark, fit: FitSchema) -> None:
        request, target = ask.request, ask.target
        self._ask = ask
        self._bookmark = bookmark
        self._fit = fit
        self._request = request
        self._target = target
        self._quirks = target.vendor.quirks
        self._facts = target.facts or ModelFacts()
        self._repairs: list[Repair] = []
        self._changes = tool_changes_in(request.history)
        # A change counts even before a tool arrives, so that an arrival moves no setting.
        self._has_tools = bool(request.tools or self._changes)

    def plan(self) -> tuple[Plan, list[Repair]]:
        ask, request, target = self._ask, self._request, self._target
        max_tokens = self._max_tokens()
        thought = fit_thought(
            request.reasoning, target, max_tokens, partial(self._note, "settings.reasoning")
        )
        output = self._output()
        rules = target.vendor.cache
        if request.cache == "long" and rules.markers != "none" and not rules.long_ttl:
            self._note(
                "settings.cache", "the short lifetime is used, as no cache.long_ttl is known"
            )
        choice = self._tool_choice(output.tool, thought)
        if choice not in ("auto", "none") and self._thinking_bars_forcing(thought):
            self._note("settings.reasoning", "turned off, as this model cannot think when forced")
            thought = Thought(mode="off")
        entries, tools, tooling = self._entries_and_tools(thought, output.tool)
        wire_names = {given: wire for wire, given in tooling.names.items()}
        if isinstance(choice, Tool) and choice.name in wire_names:
            choice = Tool(wire_names[choice.name], choice.description, choice.parameters)
        if isinstance(choice, Tool) and self._quirks.forces_by == "required":
            tools, choice = [tool for tool in tools if tool.name == choice.name], "required"
        elif choice == "required" and self._quirks.forces_by == "name" and len(tools) == 1:
            choice = choice if tooling.web_search or tooling.changes else tools[0]
        system, entries = rearranged(list(system_prompt(request).values()), entries, self._quirks)
        plan = Plan(
            vendor=target.vendor,
            model=target.model,
            stream={"always": True, "never": False}.get(self._quirks.streams, ask.stream),
            max_tokens=max_tokens,
            omits_limit=not (request.max_tokens or self._quirks.sends_default_limit),
            **fit_options(self._ask, thought, thinks=self._thinks(thought), note=self._note),
            thought=thought,
            tools=tools,
            tooling=tooling,
            tool_choice=choice,
            output_schema=output.schema,
            strict_output=output.strict,
            system=system,
            entries=entries,
            has_images=fit_media(entries, target, self._repairs, fallback=ask.fallback)
            or self._bookmark.had_images,
            cache=ask.cache,
            previous_reply=ask.previous_reply,
            session_id=request.session_id,
        )
        return plan, self._repairs

    def _note(self, path: str, detail: str, kind: str = "setting") -> None:
        self._repairs.append(Repair(kind=kind, path=path, detail=detail))

    def _thinks(self, thought: Thought) -> bool:
        by_default = self._quirks.thinks_by_default and self._facts.supports_reasoning is not False
        return thought.mode == "on" or (thought.mode == "default" and by_default)

    def _thinking_bars_forcing(self, thought: Thought) -> bool:
        return self._quirks.forced_tools == "without_thinking" and self._thinks(thought)

    def _max_tokens(self) -> int:
        default = max_output_tokens(self._facts, self._quirks.default_max_tokens)
        wanted = self._request.max_tokens or default
        floor = self._target.dialect.min_output_tokens
        fitted = max(min(wanted, self._facts.output_limit or wanted), floor)
        if fitted != wanted:
            self._note("settings.max_tokens", f"became {fitted}, the nearest this model takes")
        return fitted

    def _output(self) -> OutputPlan:
        request, quirks = self._request, self._quirks
        if request.output_schema is None:
            return OutputPlan()
        arrivals = (tool for change in self._changes for tool in change.add)
        if any(tool.name == OUTPUT_TOOL for tool in (*request.tools, *arrivals)):
            raise InvalidRequestError(f"with output_schema, no tool may be named {OUTPUT_TOOL}")
        forced = request.tool_choice not in ("auto", "none")
        clashes = {"always": False, "unforced": forced, "never": self._has_tools}
        if clashes[quirks.output_beside_tools]:
            return plan_output(request.output_schema, "tool")
        output = plan_output(request.output_schema, quirks.output or self._target.dialect.output)
        if output.schema and quirks.refused_keywords:
            return replace(output, schema=without_keywords(output.schema, quirks.refused_keywords))
        return output

    def _tool_choice(self, output_tool: Tool | None, thought: Thought) -> str | Tool:
        choice = self._request.tool_choice
        barred = self._thinking_bars_forcing(thought) and not can_turn_off(self._target)
        can_force = self._quirks.forced_tools != "never" and not barred
        if choice not in ("auto", "none"):
            if not can_force:
                raise InvalidRequestError(
                    f"{self._target.model} cannot be forced to call a tool; use tool_choice='auto'"
                )
            return choice
        if output_tool is None:
            return choice
        if not can_force:
            self._note("settings.output_schema", "offered as a tool that cannot be forced")
            return "auto"
        return "required" if self._has_tools and choice == "auto" else output_tool

    def _entries_and_tools(
        self, thought: Thought, output_tool: Tool | None
    ) -> tuple[list[Entry], list[Tool], Tooling]:
        request, target, quirks = self._request, self._target, self._quirks
        rules = _history_rules(target, thought)
        opening = [tool for tool in (*request.tools, output_tool) if isinstance(tool, Tool)]
        choice = request.tool_choice
        must_list = rules.tool_changes == "appended" and not quirks.chooses_added_tools
        toolset = Toolset(
            sorted(opening, key=lambda tool: tool.name),
            rules,
            self._fit_tool,
            always_listed=[choice.name] if must_list and isinstance(choice, Tool) else (),
        )
        model = target.model if quirks.state_per_model else None
        # No reply comes from a dialect with no name, so then all state is withheld, signatures too.
        origin = Origin(
            target.vendor.id, target.dialect.name if quirks.replays_thinking else "", model
        )
        entries, repairs = HistoryRepair(rules, origin, toolset).run(
            request.history, self._bookmark
        )
        if not (entries or self._bookmark.start):
            raise InvalidRequestError("there is nothing to send: the messages are empty")
        self._repairs += repairs
        tools, tooling = lay_out(
            toolset,
            entries if self._changes else (),
            rules.tool_changes,
            quirks,
            web_search=self._web_search(toolset),
            announced=self._bookmark.had_tool_changes or ToolChange() in self._changes,
        )
        for wire_name, name in tooling.names.items():
            self._note(
                f"tools[{name}]", f"sent as {wire_name}, a name this model takes", "tool_name"
            )
        return entries, tools, tooling

    def _fit_tool(self, given: Tool) -> Tool:
        quirks, dialect = self._quirks, self._target.dialect
        tool = self._fit(given, quirks, self._repairs)
        if not tool.strict:
            return tool
        has_strict = "strict" in dialect.options and "strict" not in quirks.lacks
        mechanism = (quirks.output or dialect.output) if has_strict else "tool"
        return fit_strictness(tool, mechanism, self._repairs)

    def _web_search(self, functions: Toolset) -> WebSearch | None:
        search = next((t for t in self._request.tools if isinstance(t, WebSearch)), None)
        if search is None:
            return None
        target, offered = self._target, self._quirks.web_search
        if offered == "never" or not target.dialect.web_search:
            raise InvalidRequestError(
                f"WebSearch is not offered by {target} over {target.dialect.name}"
            )
        if offered == "alone" and functions.wire_names:
            raise InvalidRequestError(
                f"{target} cannot use WebSearch together with other tools or output_schema"
            )
        if search.name in functions.wire_names:
            raise InvalidRequestError(f"with WebSearch, no tool may be named {search.name}")
        if search.max_uses and target.dialect.web_search == "unlimited":
            self._note(f"tools[{search.name}]", "max_uses was left out, as this model has no limit")
        return search


def _history_rules(target: Target, thought: Thought) -> HistoryRules:
    """The dialect's rules, as far as they hold for this model."""
    rules, quirks = target.dialect.history, target.vendor.quirks
    form = quirks.tool_changes if quirks.tool_changes in target.dialect.tool_changes else "listed"
    # Only with thinking on can the vendor be asked to drop blocks whose prefix changed.
    risks_stale_thinking = quirks.binds_thinking and thought.mode == "off"
    # An inline change is a system turn, so a model that takes the one takes the other.
    takes_system = quirks.system_messages or form == "inline"
    return replace(
        rules,
        call_id=quirks.call_id or rules.call_id,
        tool_name=quirks.tool_name or rules.tool_name,
        result_media=rules.result_media if quirks.result_media else "never",
        after_results=quirks.after_results or rules.after_results,
        alternates=rules.alternates or quirks.alternates,
        ends_with_user=rules.ends_with_user or not quirks.prefill,
        trims_prefill=rules.trims_prefill or quirks.trims_prefill,
        replays_thinking=not risks_stale_thinking,
        binds_thinking=quirks.binds_thinking,
        system_turns=rules.system_turns if takes_system else "never",
        tool_changes=form,
    )
