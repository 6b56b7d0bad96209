"""What the caller asks for."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, get_args

from warmwire.domain.history.messages import Message, ToolChange, User
from warmwire.domain.history.tools import Schema, Tool, WebSearch, check_names_differ, json_schema

Effort = Literal["minimal", "low", "medium", "high", "xhigh", "max"]
Reasoning = Literal["off"] | Effort | int
CacheMode = Literal["off", "short", "long"]
Tier = Literal["standard", "flex", "priority"]
EFFORTS: tuple[str, ...] = get_args(Effort)

_CONVERT_HINT = ". To use dicts, pass them through warmwire.convert.from_openai or from_anthropic."
_OPTION_TYPES: dict[str, Any] = {
    "model": str,
    "session_id": str,
    "keep_warm": bool,
    "restart": bool,
    "timeout": int | float,
    "temperature": int | float,
    "top_p": int | float,
    "seed": int,
    "parallel_tool_calls": bool,
    "extra_body": Mapping,
    "vendor_extra_body": Mapping,
    "extra_headers": Mapping,
}


@dataclass(frozen=True, slots=True)
class SystemBlock:
    """One part of a system prompt. With `cache`, it asks for a cache marker after it."""

    text: str
    cache: bool = field(default=False, kw_only=True)


@dataclass(frozen=True, slots=True)
class Request:
    """What is asked of a model for one turn. It is frozen, and copies the lists it is given.

    An option that a model lacks or refuses, such as `temperature` or `seed`, is left out and
    reported as a `Repair`. A reply is still cut at `stop`, but may then hold parallel calls.

    Attributes:
        messages: The history, or one string.
        model: Overrides the provider's model. With neither, the vendor's default is used, with a
            warning unless `quiet_model_fallback` is set.
        system: A string, or a list of strings and `SystemBlock`s.
        tools: The tools on offer at the start of the history.
        tool_choice: `"auto"`, `"none"`, `"required"`, or a `Tool`.
        max_tokens: Includes thinking. The default is the model's limit, up to 32,000.
        reasoning: `"off"`, `"minimal"`, `"low"`, `"medium"`, `"high"`, `"xhigh"`, `"max"`, or a
            token budget. The model gets the nearest that it takes.
        output_schema: A pydantic model or a JSON Schema, for `Result.output`.
        cache: `"off"`, `"short"` or `"long"`. The default follows the setting `cache_ttl`.
        tier: `"flex"`, `"priority"` or `"standard"`. Like `keep_warm`, it overrides the setting.
        session_id: Names one line of conversation, for its verdicts and totals. A sub-agent or a
            side call needs its own.
        timeout: Seconds for the whole call, with its waits, its fallbacks and a stream's reader.
        restart: Whether a stream that breaks after output starts again, with a `Restarted` chunk.
        extra_body: Merged into the wire request, for the first vendor only. Yours win, but a
            `tools` list is added to the request's.
        vendor_extra_body: An `extra_body` for each vendor by its id, be it a fallback or the first.
    """

    messages: str | Sequence[Message]
    _: KW_ONLY
    model: str | None = None
    system: str | Sequence[str | SystemBlock] = ()
    tools: Sequence[Tool | WebSearch] = ()
    tool_choice: Literal["auto", "none", "required"] | Tool = "auto"
    max_tokens: int | None = None
    temperature: float | None = None
    top_p: float | None = None
    stop: str | Sequence[str] = ()
    seed: int | None = None
    parallel_tool_calls: bool | None = None
    reasoning: Reasoning | None = None
    output_schema: Schema | None = None
    cache: CacheMode | None = None
    tier: Tier | None = None
    session_id: str | None = None
    keep_warm: bool | None = None
    timeout: float | None = None
    restart: bool = False
    quiet_model_fallback: bool = False
    extra_body: Mapping[str, Any] | None = None
    vendor_extra_body: Mapping[str, Mapping[str, Any]] | None = None
    extra_headers: Mapping[str, str] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        messages = (User(self.messages),) if isinstance(self.messages, str) else self.messages
        if isinstance(messages, Mapping):
            raise TypeError(f"messages is a dict; expected a list of messages{_CONVERT_HINT}")
        object.__setattr__(self, "messages", tuple(messages))
        object.__setattr__(self, "tools", tuple(self.tools or ()))
        object.__setattr__(self, "tool_choice", self.tool_choice or "auto")
        stop = (self.stop,) if isinstance(self.stop, str) else self.stop
        object.__setattr__(self, "stop", tuple(stop or ()))
        if not isinstance(self.system, str):
            object.__setattr__(self, "system", tuple(self.system or ()))
        _check_types("messages", self.messages, Message)
        _check_types("tools", self.tools, Tool | WebSearch)
        _check_types("system", self.system_blocks, SystemBlock)
        _check_types("stop", self.stop, str)
        self._check_tools()
        self._check_options()

    @property
    def history(self) -> Sequence[Message]:
        """`messages`, always as a sequence."""
        assert not isinstance(self.messages, str)
        return self.messages

    @property
    def system_blocks(self) -> Sequence[SystemBlock]:
        """`system` as blocks. A plain string asks to be cached."""
        blocks = (self.system,) if isinstance(self.system, str) else self.system
        return [SystemBlock(b, cache=True) if isinstance(b, str) else b for b in blocks]

    @property
    def current_tools(self) -> dict[str, Tool]:
        """The functions on offer at the end of the history, after each `ToolChange`, by name."""
        tools = {tool.name: tool for tool in self.tools if isinstance(tool, Tool)}
        for message in self.history:
            if isinstance(message, ToolChange):
                for name in message.remove:
                    tools.pop(name, None)
                tools |= {tool.name: tool for tool in message.add}
        return tools

    @property
    def _searches(self) -> bool:
        return any(isinstance(tool, WebSearch) for tool in self.tools)

    def _check_tools(self) -> None:
        check_names_differ(self.tools)
        if self._searches and any(
            isinstance(message, ToolChange) and WebSearch.name in message.remove
            for message in self.history
        ):
            raise ValueError("a WebSearch cannot leave in a ToolChange; set Request.tools")
        choice = self.tool_choice
        if isinstance(choice, Tool):
            if choice.name not in self.current_tools:
                raise ValueError(f"tool_choice is {choice.name!r}, which is not among the tools")
        elif choice not in ("auto", "none", "required"):
            raise ValueError(
                f"tool_choice must be 'auto', 'none', 'required' or a Tool, not {choice!r}"
            )
        elif choice == "required" and not (self.current_tools or self._searches):
            raise ValueError("tool_choice='required' needs at least one tool")

    def _check_options(self) -> None:
        if self.reasoning not in (None, "off", *EFFORTS) and not _positive(self.reasoning):
            raise ValueError(
                f"reasoning must be 'off', one of {', '.join(EFFORTS)}, "
                f"or a positive token budget, not {self.reasoning!r}"
            )
        if self.cache not in (None, *get_args(CacheMode)):
            raise ValueError(f"cache must be 'off', 'short' or 'long', not {self.cache!r}")
        if self.tier not in (None, *get_args(Tier)):
            raise ValueError(f"tier must be 'standard', 'flex' or 'priority', not {self.tier!r}")
        if self.max_tokens is not None and not _positive(self.max_tokens):
            raise ValueError(f"max_tokens must be a positive integer, not {self.max_tokens!r}")
        for name, allowed in _OPTION_TYPES.items():
            if not isinstance(value := getattr(self, name), allowed | None):
                raise TypeError(f"{name} cannot be a {type(value).__name__}")
        if self.temperature is not None and not 0 <= self.temperature < math.inf:
            raise ValueError(f"temperature must be 0 or more, not {self.temperature}")
        if self.top_p is not None and not 0 <= self.top_p <= 1:
            raise ValueError(f"top_p must be from 0 to 1, not {self.top_p}")
        if not all(isinstance(body, Mapping) for body in (self.vendor_extra_body or {}).values()):
            raise TypeError('vendor_extra_body maps vendors to fields: {"openai": {"user": "u"}}')
        if "" in self.stop:
            raise ValueError("stop cannot hold an empty string")
        if self.timeout is not None and (self.timeout is True or not 0 < self.timeout < math.inf):
            raise ValueError(f"timeout must be a positive number of seconds, not {self.timeout}")
        if self.output_schema is not None and not hasattr(self.output_schema, "model_json_schema"):
            json_schema(self.output_schema)


def _positive(value: object) -> bool:
    return type(value) is int and value > 0


def _check_types(name: str, values: Sequence[object], allowed: Any) -> None:
    if all(issubclass(kind, allowed) for kind in set(map(type, values))):
        return
    for index, value in enumerate(values):
        if not isinstance(value, allowed):
            expected = " or ".join(kind.__name__ for kind in get_args(allowed) or (allowed,))
            is_foreign = isinstance(value, Mapping) or hasattr(value, "model_dump")
            hint = _CONVERT_HINT if name == "messages" and is_foreign else ""
            raise TypeError(
                f"{name}[{index}] is a {type(value).__name__}; expected {expected}{hint}"
            )
