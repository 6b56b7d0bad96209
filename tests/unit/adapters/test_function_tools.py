import sqlite3
from collections.abc import Callable
from functools import partial, wraps
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field

import warmwire as ww
from tests.traffic import body_of
from warmwire import tool


class Span(BaseModel):
    first: int
    last: int


async def search(
    query: Annotated[str, "What to look for."],
    order: Literal["new", "old"] = "new",
    *,
    limit: Annotated[int, Field(ge=1, description="The most hits.")] = 10,
    folder: str = Field(description="Where to look."),
    author: Annotated[str, "Who wrote it."] | None = None,
) -> list[str]:
    """Search the notes.

    Hits come best first.
    """


def test_a_tool_has_the_functions_name_docstring_and_described_arguments():
    assert tool(search) == ww.Tool(
        "search",
        "Search the notes.\n\nHits come best first.",
        {
            "type": "object",
            "required": ["query", "folder"],
            "properties": {
                "query": {"type": "string", "description": "What to look for."},
                "order": {"type": "string", "enum": ["new", "old"], "default": "new"},
                "limit": {
                    "type": "integer",
                    "minimum": 1,
                    "default": 10,
                    "description": "The most hits.",
                },
                "folder": {"type": "string", "description": "Where to look."},
                "author": {
                    "anyOf": [{"type": "string"}, {"type": "null"}],
                    "default": None,
                    "description": "Who wrote it.",
                },
            },
        },
    )


async def test_it_is_sent_like_any_other_tool():
    (sent,) = (await body_of("anthropic", tools=[tool(search)]))["tools"]
    assert list(sent["input_schema"]["properties"]) == [
        "query",
        "order",
        "limit",
        "folder",
        "author",
    ]


def test_annotations_in_quotes_are_read_through_a_decorator_and_the_return_type_is_not():
    def read(lines: "list[Span]") -> "OnlyForTheTypeChecker": ...  # noqa: F821

    schema = tool(wraps(read)(lambda *args, **kwargs: None)).parameters
    assert schema["properties"]["lines"]["items"] == {"$ref": "#/$defs/Span"}
    assert schema["$defs"]["Span"]["required"] == ["first", "last"]


@pytest.mark.filterwarnings("error")
def test_any_name_and_any_default_will_do():
    unset = object()

    def odd(_id: int, model_config: str, title: str, schema: str, json: str = unset): ...

    properties = tool(odd).parameters["properties"]
    assert list(properties) == ["_id", "model_config", "title", "schema", "json"]
    assert properties["json"] == {"type": "string"}


def test_self_and_bound_arguments_are_hidden_from_the_model():
    class Notes:
        def count(self): ...

    def query(database: sqlite3.Connection, sql: str, password: str): ...

    assert tool(Notes().count).parameters == {"type": "object", "properties": {}}
    bound = tool(partial(query, None, password="secret"))
    assert (bound.name, bound.parameters["properties"]) == ("query", {"sql": {"type": "string"}})


def untyped(path): ...
def many(*paths: str): ...
def options(**flags: bool): ...
def by_position(path: str, /): ...
def connected(name: str, database: sqlite3.Connection): ...
def calling(then: Callable[[], None]): ...
def unresolved(path: "Missing"): ...  # noqa: F821


@pytest.mark.parametrize(
    ("function", "complaint"),
    [
        (untyped, r"'path' of untyped\(\) needs a type annotation"),
        (many, "'paths' .* variadic positional"),
        (options, "'flags' .* variadic keyword"),
        (by_position, "'path' .* positional-only"),
        (connected, "'database' .* sqlite3.Connection, for which there is no JSON Schema"),
        (calling, "'then' .* no JSON Schema"),
        (unresolved, "'path' .* 'Missing' is not defined"),
        (lambda: None, "that has a name"),
        (Span, r"write Tool\(name"),
        ("search", "takes a function"),
    ],
)
def test_what_cannot_be_described_is_refused_by_name(function, complaint):
    with pytest.raises(TypeError, match=complaint):
        tool(function)
