"""A reply on its way into a framework's history, and back out of it.

Frameworks hold text and tool calls. So that signed thinking and the vendor's other state come back
too, the whole reply rides along in warmwire's stored format, as one string that nothing merges.
"""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from itertools import takewhile
from typing import Any, Self

import warmwire as ww
from warmwire import convert
from warmwire.domain.history.messages import Part, parts_of

STORED = "warmwire"
# A framework keeps what it has been streamed, so a reply cannot start again.
_OPTIONS = {field.name for field in fields(ww.Request)} - {"messages", "system", "restart"}


@dataclass(frozen=True, slots=True)
class UnusableCall:
    """A tool call whose arguments are cut off, or are no JSON object."""

    id: str
    name: str
    text: str
    reason: str

    @property
    def marked(self) -> str:
        """The arguments behind a word, so that no forgiving parser finds an object to run."""
        return f"invalid: {self.text}"


@dataclass(frozen=True, slots=True)
class FrameworkReply:
    """A result, with the faults of the model's that frameworks deal with themselves."""

    result: ww.Result
    unusable: Sequence[UnusableCall] = ()

    @classmethod
    def despite(cls, error: ww.ProviderError) -> Self | None:
        """The reply that came with the error, if only its output or its calls were at fault."""
        if isinstance(error, ww.InvalidOutputError) and error.partial:
            return cls(error.partial)
        if not (isinstance(error, ww.MalformedToolArgsError) and error.partial):
            return None
        faults = (error, *error.others)
        calls = [
            UnusableCall(fault.call_id, fault.name, fault.text or "", fault.message)
            for fault in faults
            if fault.call_id and fault.name
        ]
        return cls(error.partial, calls) if len(calls) == len(faults) else None

    @property
    def text(self) -> str:
        """The text. Typed output is given as plain JSON, whatever the model wrapped it in."""
        text, output = self.result.text, self.result.output
        if not isinstance(output, dict | list):
            return text
        with suppress(ValueError):
            if json.loads(text) == output:
                return text
        return json.dumps(output, ensure_ascii=False)

    @property
    def stored(self) -> str:
        message = self.result.message
        stand_ins = [ww.ToolCall(call.id, call.name, {}) for call in self.unusable]
        return ww.dump_messages([replace(message, content=[*parts_of(message), *stand_ins])])

    def facts(self, session_id: str | None) -> dict[str, Any]:
        """What warmwire knows of the call, in plain JSON values and with no prompt text."""
        result, cache = self.result, self.result.cache
        return {
            "provider": result.provider,
            "model_name": result.model,
            "stop_reason": result.stop_reason,
            "request_id": result.request_id,
            "session_id": session_id,
            "cost": None if result.cost is None else float(result.cost),
            "cost_is_partial": result.cost_is_partial,
            "citations": [{"url": c.url, "title": c.title} for c in result.citations],
            "cache": {
                "status": cache.status,
                "cause": cache.cause,
                "alarm": cache.alarm,
                "path": cache.path,
                "lost_tokens": cache.lost_tokens,
                "lost_cost": None if cache.lost_cost is None else float(cache.lost_cost),
                "verdict": str(cache),
            },
        }


def restored(stored: str, text: str, calls: Sequence[ww.ToolCall]) -> ww.Assistant:
    """The stored reply, with any edit that the application has made to its text or its calls."""
    [reply] = ww.load_messages(stored)
    if not isinstance(reply, ww.Assistant):
        raise ValueError(f"the field {STORED!r} holds no reply")
    same_text = text == "".join(p.text for p in parts_of(reply) if isinstance(p, ww.Text))
    new_text: list[Part] = [] if same_text or not text else [ww.Text(text)]
    shown = list(calls)
    parts: list[Part] = []
    for part in parts_of(reply):
        if isinstance(part, ww.Text | ww.ToolCall):
            parts, new_text = parts + new_text, []
        if isinstance(part, ww.ToolCall):
            if call := next((call for call in shown if call.id == part.id), None):
                shown.remove(call)
                # Equal arguments stay in the model's order, which some databases do not keep.
                args = part.args if call.args == part.args else call.args
                parts.append(replace(part, name=call.name, args=args))
        elif same_text or not isinstance(part, ww.Text):
            parts.append(part)
    return replace(reply, content=[*parts, *new_text, *shown])


def converted(index: int, dicts: Sequence[Any]) -> list[ww.Message]:
    """`convert.from_openai`, for a piece of a history that starts at `index`."""
    try:
        return convert.from_openai(dicts)
    except ValueError as error:
        raise ValueError(f"messages[{index}]: {str(error).partition(': ')[2]}") from None


def request_of(history: Sequence[ww.Message], options: Mapping[str, Any]) -> ww.Request:
    """A request whose system prompt is the `System` messages that open the history."""
    if unknown := options.keys() - _OPTIONS:
        raise TypeError(
            f"warmwire has no option {min(unknown)!r}; put a vendor's own field in extra_body"
        )
    opening = takewhile(lambda message: isinstance(message, ww.System), history)
    system = [message.text for message in opening if isinstance(message, ww.System)]
    return ww.Request(history[len(system) :], system=system, **options)


def choice_of(choice: str, tools: Sequence[ww.Tool | ww.WebSearch]) -> str | ww.Tool:
    """A `tool_choice`, from one of its three words or a tool's name."""
    if choice in ("auto", "none", "required"):
        return choice
    for tool in tools:
        if isinstance(tool, ww.Tool) and tool.name == choice:
            return tool
    raise ValueError(f"tool_choice is {choice!r}, which is not among the tools")
