"""The parts of JSON Schema that the vendors refuse, in a tool's parameters or in strict mode."""

import re
from collections.abc import Iterator, Sequence

from warmwire.adapters.simulator.models import Model
from warmwire.adapters.simulator.shapes import Json, reject

_BOUNDS = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength"}
_COMBINERS = ("anyOf", "oneOf", "allOf")
_DEFINITIONS = ("$defs", "definitions")
_LOOKAROUND = re.compile(r"\(\?<?[=!]")
_TO_A_DEFINITION = re.compile(r"#(/(\$defs|definitions)/[^/]+)?")
_MOST_UNIONS, _MOST_OPTIONAL = 16, 24


def check_parameters(schema: object, model: Model, where: str) -> None:
    """What OpenAI and DeepSeek ask of every function's parameters, strict or not."""
    if not (isinstance(schema, dict) and (model.at_openai or model.family == "deepseek")):
        return
    for problem in _parameter_problems(schema, model):
        reject(f"Invalid schema for {where}: {problem}", where, "invalid_function_parameters")


def check_strict(schema: object, model: Model, where: str) -> None:
    code = "invalid_function_parameters" if where.startswith("tools") else "invalid_json_schema"
    for node in _subschemas(schema):
        for problem in _strict_problems(node, model):
            reject(f"Invalid schema for {where}: {problem}", where, code)


def check_complexity(schemas: Sequence[object]) -> None:
    """Claude's limits on all the strict schemas of one request. What a `$ref` holds is free."""
    unions, optional = [], []
    for node in (node for schema in schemas for node in _subschemas(schema, definitions=())):
        properties = node.get("properties")
        for name, child in properties.items() if isinstance(properties, dict) else ():
            if isinstance(child, dict) and _is_union(child):
                unions.append(name)
            if not _requires(node, name):
                optional.append(name)
    for names, most, what in (
        (unions, _MOST_UNIONS, "parameters with union types"),
        (optional, _MOST_OPTIONAL, "optional parameters"),
    ):
        if len(names) > most:
            reject(f"Schemas contains too many {what} ({len(names)}). The limit is {most}.")


def _parameter_problems(schema: Json, model: Model) -> Iterator[str]:
    if schema.keys() & set(_COMBINERS):
        yield "it must have type 'object' and not have 'oneOf'/'anyOf'/'allOf' at the top level."
    if not model.at_openai:
        return
    if schema.get("type") == "object" and "properties" not in schema:
        yield "object schema missing properties."
    if any(map(_lacks_items, _subschemas(schema))):
        yield "array schema missing items."


def _strict_problems(node: Json, model: Model) -> Iterator[str]:
    if node.get("type") == "object" and node.get("additionalProperties") is not False:
        yield "'additionalProperties' is required to be supplied and to be false."
    if model.family == "claude" and (bounds := sorted(_BOUNDS & node.keys())):
        yield f"properties {', '.join(bounds)} are not supported."
    if not model.at_openai:
        return
    properties = node.get("properties")
    for name in properties if isinstance(properties, dict) else ():
        if not _requires(node, name):
            yield f"'required' must include every property. Missing '{name}'."
    if _lacks_items(node):
        yield "array schema missing items."
    if _LOOKAROUND.search(str(node.get("pattern", ""))):
        yield "regex lookaround is not supported."
    if not _TO_A_DEFINITION.fullmatch(str(node.get("$ref", "#"))):
        yield "reference can only point to definitions defined at the top level of the schema."


def _requires(node: Json, name: str) -> bool:
    required = node.get("required")
    return isinstance(required, list) and name in required


def _is_union(node: Json) -> bool:
    return "anyOf" in node or isinstance(node.get("type"), list)


def _lacks_items(node: Json) -> bool:
    return node.get("type") == "array" and "items" not in node


def _subschemas(schema: object, definitions: Sequence[str] = _DEFINITIONS) -> Iterator[Json]:
    if not isinstance(schema, dict):
        return
    yield schema
    yield from _subschemas(schema.get("items"), definitions)
    for key in ("properties", *definitions, *_COMBINERS):
        group = schema.get(key)
        if isinstance(group, dict | list):
            for child in group.values() if isinstance(group, dict) else group:
                yield from _subschemas(child, definitions)
