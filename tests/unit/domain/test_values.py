import ast
import sys
from pathlib import Path

import pytest

import warmwire as ww
from tests.traffic import READ


def test_in_a_sum_a_count_is_unknown_only_if_both_sides_are():
    summed = ww.Usage(input_tokens=1, output_tokens=2) + ww.Usage(input_tokens=3)
    assert summed == ww.Usage(input_tokens=4, output_tokens=2)


def test_a_request_is_not_changed_by_appending_to_its_history():
    history = [ww.User("Hi")]
    request = ww.Request(history)
    history.append(ww.Assistant("Hello"))
    assert len(request.messages) == 1


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda: ww.Request([{"role": "user"}]), r"messages\[0\] is a dict"),
        (lambda: ww.Request("Hi", tools=[READ, READ]), "named 'read'"),
        (lambda: ww.Request("Hi", tool_choice=READ), "not among the tools"),
        (lambda: ww.Request("Hi", reasoning="hard"), "reasoning must be"),
        (lambda: ww.Request("Hi", reasoning=True), "reasoning must be"),
        (lambda: ww.Request("Hi", cache="1h"), "cache must be"),
        (lambda: ww.Request("Hi", max_tokens=0), "max_tokens"),
        (lambda: ww.ToolResult("t", {"a": 1}), "not dict"),
        (lambda: ww.User([ww.Thinking("Hm")]), "cannot hold a Thinking"),
        (lambda: ww.Request("Hi", temperature="hot"), "temperature"),
        (lambda: ww.Request("Hi", output_schema=list[int]), "RootModel"),
        (lambda: ww.Tool("t", None, {}), "description"),
        (lambda: ww.Image(b"<svg/>", "image/svg+xml"), "JPEG, PNG"),
        (lambda: ww.Image("aGk=", "image/png"), "bytes"),
    ],
)
def test_a_mistake_is_named_where_it_is_made(make, named):
    with pytest.raises((TypeError, ValueError), match=named):
        make()


@pytest.mark.parametrize(
    ("schema", "given", "expected"),
    [
        ({"type": "integer"}, "5", 5),
        ({"type": "integer"}, "5.5", "5.5"),
        ({"type": "number"}, "NaN", "NaN"),
        ({"type": "boolean"}, "True", True),
        ({"type": "boolean"}, "1", "1"),
        ({"type": "array", "items": {"$ref": "#/$defs/N"}}, '["1", 2]', [1, 2]),
        ({"anyOf": [{"type": "null"}, {"properties": {"n": {"enum": [1]}}}]}, {"n": "1"}, {"n": 1}),
        ({"type": ["string", "integer"]}, "5", "5"),
        ({"$ref": "#/properties/x"}, "5", "5"),
    ],
)
def test_coercion_follows_the_schema_and_never_guesses(schema, given, expected):
    root = {"type": "object", "properties": {"x": schema}, "$defs": {"N": {"type": "integer"}}}
    coerced = ww.coerce_args({"x": given, "other": "1"}, root)
    assert repr(coerced) == repr({"x": expected, "other": "1"})


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("{", "not valid JSON"),
        ("[]", '"format"'),
        ('{"format": "warmwire.messages", "version": 99}', "upgrade"),
        (
            '{"format": "warmwire.messages", "version": 1, "messages": [{"type": "Text"}]}',
            r"messages\[0\]",
        ),
        (
            '{"format": "warmwire.messages", "version": 1, "messages": '
            '[{"type": "User", "content": [{"type": "Text", "text": 1}]}]}',
            r"messages\[0\].content\[0\]",
        ),
    ],
)
def test_a_broken_history_is_refused_with_its_cause(text, named):
    with pytest.raises(ValueError, match=named):
        ww.load_messages(text)


def test_the_domain_imports_only_the_standard_library_and_msgspec():
    imported = set()
    for path in (Path(__file__).parents[3] / "domain").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.partition(".")[0])
    assert imported - sys.stdlib_module_names == {"msgspec", "warmwire"}
    assert not imported & {"asyncio", "time", "socket", "pathlib", "logging", "random"}
