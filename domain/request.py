"""What the caller asks for."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, Protocol, get_args

from warmwire.domain.messages import Message, User

Effort = Literal["minimal", "low", "medium", "high", "xhigh", "max"]
Reasoning = Literal["off"] | Effort | int
CacheMode = Literal["off", "short", "long"]
EFFORTS: tuple[str, ...] = get_args(Effort)

_OPTION_TYPES: dict[str, Any] = {
    "model": str,
    "session_id": str,
    "temperature": int | float,
    "extra_body": Mapping,
    "extra_headers": Mapping,
}


class SchemaModel(Protocol):
    """A pydantic model class, as far as this ring needs to know it."""

    def model_json_schema(self) -> dict[str, Any]: ...

    def model_validate_json(self, json_data: str) -> Any: ...


Schema = Mapping[str, Any] | SchemaModel


def json_schema(schema: Schema) -> dict[str, Any]:
    if isinstance(schema, Mapping):
        return dict(schema)
    if not hasattr(schema, "model_json_schema"):
        raise TypeError(
            f"expected a JSON Schema or a pydantic model, not {schema!r}; "
            "for a list, use pydantic.RootModel"
        )
    return schema.model_json_schema()


@dataclass(frozen=True, slots=True, init=False)
class Tool:
    """A function that the model may call. `parameters` is a JSON Schema or a pydantic model."""

    name: str
    description: str
    parameters: dict[str, Any]

    def __init__(self, name: str, description: str, parameters: Schema) -> None:
        if not (isinstance(name, str) and name and isinstance(description, str)):
            raise TypeError("a Tool needs a name, and a description that is a string")
        object.__setattr__(self, "name", name)
        object.__setattr__(self, "description", description)
        object.__setattr__(self, "parameters", json_schema(parameters))


@dataclass(frozen=True, slots=True)
class SystemBlock:
    """One part of a system prompt. With `cache`, it asks for a cache marker after it."""

    text: str
    cache: bool = field(default=False, kw_only=True)


@dataclass(frozen=True, slots=True)
class Request:
    """What is asked of a model for one turn.

    It copies the sequences it is given, so the caller may go on appending.
    """

    messages: str | Sequence[Message]
    _: KW_ONLY
    model: str | None = None
    system: str | Sequence[str | SystemBlock] = ()
    tools: Sequence[Tool] = ()
    tool_choice: Literal["auto", "none", "required"] | Tool = "auto"
    max_tokens: int | None = None
    temperature: float | None = None
    reasoning: Reasoning | None = None
    output_schema: Schema | None = None
    cache: CacheMode | None = None
    session_id: str | None = None
    quiet_model_fallback: bool = False
    extra_body: Mapping[str, Any] | None = None
    extra_headers: Mapping[str, str] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        messages = (User(self.messages),) if isinstance(self.messages, str) else self.messages
        object.__setattr__(self, "messages", tuple(messages))
        object.__setattr__(self, "tools", tuple(self.tools or ()))
        object.__setattr__(self, "tool_choice", self.tool_choice or "auto")
        if not isinstance(self.system, str):
            object.__setattr__(self, "system", tuple(self.system or ()))
        _check_types("messages", self.messages, Message)
        _check_types("tools", self.tools, Tool)
        _check_types("system", self.system_blocks, SystemBlock)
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

    def _check_tools(self) -> None:
        names = Counter(tool.name for tool in self.tools)
        for name, count in names.items():
            if count > 1:
                raise ValueError(f"{count} tools are named {name!r}; names must differ")
        choice = self.tool_choice
        if isinstance(choice, Tool):
            if choice.name not in names:
                raise ValueError(f"tool_choice is {choice.name!r}, which is not among the tools")
        elif choice not in ("auto", "none", "required"):
            raise ValueError(
                f"tool_choice must be 'auto', 'none', 'required' or a Tool, not {choice!r}"
            )
        elif choice == "required" and not names:
            raise ValueError("tool_choice='required' needs at least one tool")

    def _check_options(self) -> None:
        if self.reasoning not in (None, "off", *EFFORTS) and not _positive(self.reasoning):
            raise ValueError(
                f"reasoning must be 'off', one of {', '.join(EFFORTS)}, "
                f"or a positive token budget, not {self.reasoning!r}"
            )
        if self.cache not in (None, *get_args(CacheMode)):
            raise ValueError(f"cache must be 'off', 'short' or 'long', not {self.cache!r}")
        if self.max_tokens is not None and not _positive(self.max_tokens):
            raise ValueError(f"max_tokens must be a positive integer, not {self.max_tokens!r}")
        for name, allowed in _OPTION_TYPES.items():
            if not isinstance(value := getattr(self, name), allowed | None):
                raise TypeError(f"{name} cannot be a {type(value).__name__}")
        if self.temperature is not None and not 0 <= self.temperature < math.inf:
            raise ValueError(f"temperature must be 0 or more, not {self.temperature}")
        if self.output_schema is not None and not hasattr(self.output_schema, "model_json_schema"):
            json_schema(self.output_schema)


def _positive(value: object) -> bool:
    return type(value) is int and value > 0


def _check_types(name: str, values: Sequence[object], allowed: Any) -> None:
    for index, value in enumerate(values):
        if not isinstance(value, allowed):
            expected = " or ".join(kind.__name__ for kind in get_args(allowed) or (allowed,))
            raise TypeError(f"{name}[{index}] is a {type(value).__name__}; expected {expected}")
