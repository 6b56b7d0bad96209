"""Mends tool arguments that a model wrote as strings."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import msgspec

from warmwire.adapters.codec.dialects import arguments_text
from warmwire.adapters.codec.limits import parse_json
from warmwire.adapters.codec.response.arguments import ToolSchemas
from warmwire.adapters.codec.schema import Node, as_object, resolve
from warmwire.domain.errors import ProviderError
from warmwire.domain.history.messages import Part, Text, ToolCall
from warmwire.domain.history.tools import Schema, json_schema

_JSON_TYPES = {
    bool: {"boolean"},
    int: {"integer", "number"},
    float: {"number"},
    str: {"string"},
    list: {"array"},
    dict: {"object"},
    type(None): {"null"},
}


def coerce_args(args: dict[str, Any], schema: Schema) -> dict[str, Any]:
    """A copy of `args` with strings parsed where `schema` allows no string and the result fits."""
    root = json_schema(schema)
    coerced: dict[str, Any] = _coerce(args, [root], root)
    return coerced


def coerce_part(part: Part, output_schema: Schema | None, schemas: ToolSchemas) -> Part:
    """A part of a reply, with its arguments or typed output mended."""
    if isinstance(part, ToolCall):
        return replace(part, args=coerce_args(part.args, schemas.of(part.name)))
    if isinstance(part, Text) and output_schema is not None:
        # By now, the call to the output tool has become text.
        with suppress(ValueError, ProviderError):
            args = parse_json(part.text)
            if (mended := coerce_args(args, as_object(output_schema))) != args:
                return Text(arguments_text(mended))
    return part


def _coerce(value: Any, nodes: list[Any], root: Node) -> Any:
    options = [option for node in nodes for option in _alternatives(node, root, ())]
    if isinstance(value, str):
        value = _parse(value, {name for option in options for name in _types(option)})
    if isinstance(value, dict):
        return {
            key: _coerce(item, [_property(option, key) for option in options], root)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_coerce(item, [option.get("items") for option in options], root) for item in value]
    return value


def _parse(text: str, allowed: set[str]) -> Any:
    if not allowed or "string" in allowed:
        return text
    try:
        parsed = msgspec.json.decode(text.lower() if text in ("True", "False") else text)
    except (ValueError, RecursionError):
        return text
    if isinstance(parsed, float) and parsed.is_integer() and "number" not in allowed:
        parsed = int(parsed)
    return parsed if _JSON_TYPES[type(parsed)] & allowed else text


def _alternatives(node: Any, root: Node, inside: tuple[str, ...]) -> Iterator[Node]:
    if not isinstance(node, dict) or node.get("$ref") in inside:
        return
    if "$ref" in node:
        yield from _alternatives(resolve(node, root), root, (*inside, node["$ref"]))
        return
    yield node
    for key in ("anyOf", "oneOf", "allOf"):
        for branch in node.get(key) or ():
            yield from _alternatives(branch, root, inside)


def _types(node: Node) -> set[str]:
    declared = node.get("type") or ()
    literals = [*(node.get("enum") or ()), *([node["const"]] if "const" in node else [])]
    implied = {name for literal in literals for name in _JSON_TYPES.get(type(literal), ())}
    return implied | ({declared} if isinstance(declared, str) else set(declared))


def _property(node: Node, key: str) -> Any:
    return (node.get("properties") or {}).get(key, node.get("additionalProperties"))
