"""Describes a Python function as a `Tool`. pydantic writes the schema of its arguments."""

import inspect
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace, UnionType
from typing import Annotated, Any, ClassVar, Union, get_args, get_origin, get_type_hints

from pydantic import Field, PydanticUndefinedAnnotation, PydanticUserError, create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaWarningKind

from warmwire.domain.history.tools import Tool

_BY_NAME = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)

# An argument's type and its default, as `create_model` takes them.
_Argument = tuple[Any, Any]


def tool(function: Callable[..., Any], *, strict: bool = False) -> Tool:
    """A `Tool` made from a function's name, docstring and signature. You still call the function.

    An argument is described by `Annotated[int, "text"]` or by `Field(description="text")`.
    Arguments that a `functools.partial` has bound are hidden from the model. A function that
    cannot be described raises `TypeError`.
    """
    named = function.func if isinstance(function, partial) else function
    if not (inspect.isroutine(named) and named.__name__.isidentifier()):
        raise TypeError(
            "tool() takes a function or a method that has a name; "
            "for anything else, write Tool(name, description, parameters)"
        )
    bound = function.keywords if isinstance(function, partial) else {}
    arguments = {
        name: _argument(parameter, named)
        for name, parameter in inspect.signature(function).parameters.items()
        if name not in bound
    }
    return Tool(named.__name__, inspect.getdoc(named) or "", _schema(arguments), strict=strict)


def _argument(parameter: inspect.Parameter, function: Callable[..., Any]) -> _Argument:
    def refusal(reason: str) -> TypeError:
        return TypeError(f"the argument {parameter.name!r} of {function.__name__}() {reason}")

    if parameter.kind not in _BY_NAME:
        raise refusal(f"is {parameter.kind.description}, but a model passes each one by its name")
    if parameter.annotation is parameter.empty:
        raise refusal("needs a type annotation")
    try:
        kind = _resolved(parameter, function)
    except (NameError, AttributeError, SyntaxError) as error:
        raise refusal(f"has a type that its module does not define: {error}") from None
    if description := _description(kind):
        kind = Annotated[kind, Field(description=description)]
    argument = (kind, ... if parameter.default is parameter.empty else parameter.default)
    try:
        _schema({parameter.name: argument})
    except (PydanticUserError, PydanticUndefinedAnnotation) as error:
        shown = inspect.formatannotation(parameter.annotation)
        raise refusal(
            f"has the type {shown}, for which there is no JSON Schema; "
            "change it, or bind the argument with functools.partial"
        ) from error
    return argument


def _resolved(parameter: inspect.Parameter, function: Callable[..., Any]) -> Any:
    """One annotation alone, as the others may name types that only a type checker imports."""
    holder = SimpleNamespace(__annotations__={parameter.name: parameter.annotation})
    names = getattr(inspect.unwrap(function), "__globals__", {})
    return get_type_hints(holder, names, include_extras=True)[parameter.name]


def _description(kind: Any) -> str | None:
    """The text in `Annotated[…, "text"]`, which may be one side of a union."""
    if get_origin(kind) in (Union, UnionType):
        return next(filter(None, map(_description, get_args(kind))), None)
    notes = get_args(kind)[1:] if get_origin(kind) is Annotated else ()
    return next((note for note in reversed(notes) if isinstance(note, str)), None)


def _schema(arguments: dict[str, _Argument]) -> dict[str, Any]:
    # Names go in as aliases, because a model's field cannot be called `_id` or `model_config`.
    fields: dict[str, Any] = {
        f"argument_{index}": (Annotated[kind, Field(alias=name)], default)
        for index, (name, (kind, default)) in enumerate(arguments.items())
    }
    model = create_model("Arguments", **fields)
    schema: dict[str, Any] = model.model_json_schema(schema_generator=_Untitled)
    del schema["title"]
    return schema


class _Untitled(GenerateJsonSchema):
    """Leaves out the titles, which repeat each name at the price of tokens."""

    ignored_warning_kinds: ClassVar[set[JsonSchemaWarningKind]] = {  # type: ignore[misc]
        "skipped-choice",
        "non-serializable-default",
    }

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False
