"""What a model can be offered to call."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol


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
    """A function that the model may call. `parameters` is a JSON Schema or a pydantic model.

    With `strict`, a vendor that can is asked to hold the model's arguments to that schema.

    A name that a vendor refuses is changed on the way out, and changed back in the reply.
    """

    name: str
    description: str
    parameters: dict[str, Any]
    strict: bool = False

    def __init__(
        self, name: str, description: str, parameters: Schema, *, strict: bool = False
    ) -> None:
        if not (isinstance(name, str) and name and isinstance(description, str)):
            raise TypeError("a Tool needs a name, and a description that is a string")
        object.__setattr__(self, "name", name)
        object.__setattr__(self, "description", description)
        object.__setattr__(self, "parameters", json_schema(parameters))
        object.__setattr__(self, "strict", bool(strict))


@dataclass(frozen=True, slots=True)
class WebSearch:
    """The vendor's own web search, which goes in `tools`. The vendor runs it and cites its sources.

    `max_uses` is the most searches that one request may make.
    """

    name: ClassVar[str] = "web_search"
    max_uses: int | None = None

    def __post_init__(self) -> None:
        if self.max_uses is not None and not (type(self.max_uses) is int and self.max_uses > 0):
            raise ValueError(f"max_uses must be a positive integer, not {self.max_uses!r}")


def check_names_differ(tools: Iterable[Tool | WebSearch]) -> None:
    for name, count in Counter(tool.name for tool in tools).items():
        if count > 1:
            raise ValueError(f"{count} tools are named {name!r}; names must differ")
