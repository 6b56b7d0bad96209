"""Fits a request to one model. Whatever has to give way is reported as a repair."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from warmwire.adapters.codec import schemas
from warmwire.adapters.codec.dialects.dialect import Plan, Thought
from warmwire.adapters.codec.output import OUTPUT_TOOL, plan_output
from warmwire.adapters.codec.reasoning import fit_thought
from warmwire.adapters.codec.target import Target
from warmwire.domain.errors import InvalidRequestError
from warmwire.domain.messages import Document, Image
from warmwire.domain.models import OUTPUT_CAP, ModelFacts
from warmwire.domain.repair import Entry, HistoryRules, Origin, Repair, repair_history
from warmwire.domain.request import CacheMode, Request, Tool


def make_plan(
    request: Request, target: Target, *, stream: bool, default_cache: CacheMode
) -> tuple[Plan, list[Repair]]:
    return _Planner(request, target).plan(stream, request.cache or default_cache)


class _Planner:
    def __init__(self, request: Request, target: Target) -> None:
        self._request = request
        self._target = target
        self._quirks = target.vendor.quirks
        self._facts = target.facts or ModelFacts()
        self._repairs: list[Repair] = []

    def plan(self, stream: bool, cache: CacheMode) -> tuple[Plan, list[Repair]]:
        request, target = self._request, self._target
        max_tokens = self._max_tokens()
        thought = fit_thought(
            request.reasoning, target, max_tokens, partial(self._note, "settings.reasoning")
        )
        output = plan_output(request.output_schema, self._quirks.output or target.dialect.output)
        if request.output_schema is not None and any(t.name == OUTPUT_TOOL for t in request.tools):
            raise InvalidRequestError(f"with output_schema, no tool may be named {OUTPUT_TOOL}")
        rules = target.vendor.cache
        if request.cache == "long" and rules.markers != "none" and not rules.long_ttl:
            self._note(
                "settings.cache", "the short lifetime is used, as no cache.long_ttl is known"
            )
        tools = [tool for tool in (*request.tools, output.tool) if isinstance(tool, Tool)]
        tool_choice = self._tool_choice(output.tool)
        forced = tool_choice not in ("auto", "none")
        if forced and self._quirks.forced_tools == "without_thinking" and self._thinks(thought):
            self._note("settings.reasoning", "turned off, as this model cannot think when forced")
            thought = Thought(mode="off")
        entries = self._entries(thought)
        plan = Plan(
            vendor=target.vendor,
            model=target.model,
            stream=stream,
            max_tokens=max_tokens,
            temperature=self._temperature(thought),
            thought=thought,
            tools=[self._fitted(tool) for tool in sorted(tools, key=lambda tool: tool.name)],
            tool_choice=tool_choice,
            output_schema=output.schema,
            strict_output=output.strict,
            system=[block for block in request.system_blocks if block.text.strip()],
            entries=entries,
            has_images=self._check_media(entries),
            cache=cache,
            session_id=request.session_id,
        )
        return plan, self._repairs

    def _note(self, path: str, detail: str) -> None:
        kind = "tool_schema" if path.startswith("tools") else "setting"
        self._repairs.append(Repair(kind=kind, path=path, detail=detail))

    def _thinks(self, thought: Thought) -> bool:
        return thought.mode == "on" or (
            thought.mode == "default" and self._quirks.thinks_by_default
        )

    def _max_tokens(self) -> int:
        default = self._quirks.default_max_tokens or OUTPUT_CAP
        wanted = self._request.max_tokens or min(default, self._facts.output_limit or default)
        floor = self._target.dialect.min_output_tokens
        fitted = max(min(wanted, self._facts.output_limit or wanted), floor)
        if fitted != wanted:
            self._note("settings.max_tokens", f"became {fitted}, the nearest this model takes")
        return fitted

    def _temperature(self, thought: Thought) -> float | None:
        allowed = "never" if self._facts.supports_temperature is False else self._quirks.temperature
        refused = allowed == "never" or (allowed == "without_thinking" and self._thinks(thought))
        if refused and self._request.temperature is not None:
            self._note("settings.temperature", "left out, as this model refuses it here")
            return None
        return self._request.temperature

    def _tool_choice(self, output_tool: Tool | None) -> str | Tool:
        choice = self._request.tool_choice
        can_force = self._quirks.forced_tools != "never"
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
        return "required" if self._request.tools and choice == "auto" else output_tool

    def _fitted(self, tool: Tool) -> Tool:
        schema = schemas.resolve(tool.parameters, tool.parameters)
        if "type" not in schema and schema.keys() <= {"properties", "required"}:
            schema = {"type": "object", "properties": {}} | schema
        if self._quirks.tool_schemas == "inlined":
            schema = schemas.inline_references(schema) or schema
        if self._quirks.tool_schemas != "any":
            plain = schemas.as_plain_object(schema)
            if plain is not schema:
                self._note(f"tools[{tool.name}].parameters", "its root became a plain object")
                schema = plain
        return tool if schema is tool.parameters else Tool(tool.name, tool.description, schema)

    def _entries(self, thought: Thought) -> list[Entry]:
        target = self._target
        model = target.model if self._quirks.state_per_model else None
        entries, repairs = repair_history(
            self._request.history,
            self._history_rules(thought),
            Origin(target.vendor.id, target.dialect.name, model),
            {tool.name for tool in self._request.tools},
        )
        if not entries:
            raise InvalidRequestError("there is nothing to send: the messages are empty")
        self._repairs += repairs
        return entries

    def _history_rules(self, thought: Thought) -> HistoryRules:
        rules, quirks = self._target.dialect.history, self._quirks
        return replace(
            rules,
            call_id=quirks.call_id or rules.call_id,
            result_media=rules.result_media if quirks.result_media else "never",
            ends_with_user=rules.ends_with_user or not quirks.prefill,
            # Only with thinking on can the vendor be asked to drop blocks whose prefix changed.
            replays_thinking=quirks.replays_thinking
            and not (quirks.binds_thinking and thought.mode == "off"),
        )

    def _check_media(self, entries: Sequence[Entry]) -> bool:
        """Refuse media that the model does not take, and say whether there are images."""
        places = {type(part): entry.index for entry in entries for part in entry.parts}
        if Image in places and not self._facts.supports_images:
            raise self._unsupported("images", places[Image])
        if Document in places and self._facts.supports_pdfs is False:
            raise self._unsupported("pdfs", places[Document])
        return Image in places

    def _unsupported(self, media: str, index: int) -> InvalidRequestError:
        target = self._target
        return InvalidRequestError(
            f"messages[{index}] holds {media}, which {target.model} is not known to take. If it "
            f"does, declare it in settings: "
            f'vendors.{target.vendor.id}.models."{target.model}".supports_{media} = true'
        )
