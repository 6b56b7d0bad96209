"""Rewrites of JSON Schemas, for vendors that take only some of the language."""

import json
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import Any

import msgspec

from warmwire.adapters.codec.vendors import Quirks
from warmwire.domain.history.entries import Repair
from warmwire.domain.history.tools import Tool

Node = dict[str, Any]

_HOLD_BY_NAME = ("properties", "patternProperties", "$defs", "definitions")
_HOLD_DIRECTLY = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not")
_DEFINITIONS = ("$defs", "definitions")
_COMBINERS = ("anyOf", "oneOf", "allOf")
_UNCLOSABLE = {"oneOf", "allOf", "not", "patternProperties", "prefixItems"}
_TYPED = {"type", "$ref", "anyOf", "enum", "const"}
_FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid")
_NEVER_ENFORCED = frozenset({"uniqueItems"})
_BOUNDS = _NEVER_ENFORCED.union(
    ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    ("minLength", "maxLength", "minItems", "maxItems"),
)
# Without these a schema still has the same shape: they only validate or annotate.
LOOSE_KEYWORDS = _BOUNDS.union(
    ("pattern", "format", "minProperties", "maxProperties", "propertyNames", "patternProperties"),
    ("additionalProperties", "unevaluatedProperties", "dependentRequired", "contains", "not"),
    ("default", "examples", "title", "deprecated", "readOnly", "writeOnly", "discriminator"),
    ("contentEncoding", "contentMediaType", "$schema", "$id", "$comment"),
)
_NOT_WORTH_TELLING = ("title", "additionalProperties", "discriminator", "$schema", "$id")
_LOOKAROUND_OR_BACKREFERENCE = re.compile(r"\(\?<?[=!]|\(\?P=|\\[1-9]")
# References that fan out can grow a schema exponentially when they are inlined.
_MOST_INLINED = 10_000
_MOST_UNIONS, _MOST_OPTIONAL = 16, 24


class _CannotInline(Exception):
    pass


def fit_schema(tool: Tool, quirks: Quirks, repairs: list[Repair]) -> Tool:
    """`tool` with a schema that the model takes. What had to give way joins `repairs`."""
    schema = resolve(tool.parameters, tool.parameters)
    if "type" not in schema and schema.keys() <= {"properties", "required"}:
        schema = {"type": "object", "properties": {}} | schema

    def note(detail: str) -> None:
        path = f"tools[{tool.name}].parameters"
        repairs.append(Repair(kind="tool_schema", path=path, detail=detail))

    if quirks.tool_schemas in ("inlined", "basic"):
        schema = inline_references(schema) or schema
    if quirks.tool_schemas != "any" and (plain := as_plain_object(schema)) is not schema:
        note("its root became a plain object")
        schema = plain
    fitted = schema
    if quirks.tool_schemas == "basic":
        schema = _with_basic_types(schema)
    elif quirks.refused_keywords:
        schema = without_keywords(schema, quirks.refused_keywords)
    if schema != fitted:
        note("keywords that this model refuses were left out, or told in a description")
    if quirks.tool_schemas in ("spelt_out", "basic"):
        schema = spelt_out(schema)
    return tool if schema is tool.parameters else replace(tool, parameters=schema)


def without_keywords(node: Node, keywords: Collection[str]) -> Node:
    """A schema without `keywords` at any depth. A property of the same name stays."""
    told = {key: node[key] for key in node if key in keywords and key not in _NOT_WORTH_TELLING}
    rest = _without(node, frozenset(keywords))
    return _telling(_map_children(rest, lambda child: without_keywords(child, keywords)), told)


def _with_basic_types(node: Node) -> Node:
    """A schema in the words that the simplest hosts know: no `const`, `oneOf` or null type,
    no keyword that only validates, and nothing required that is not defined.
    """
    node = _without(node, LOOSE_KEYWORDS)
    node = {("anyOf" if key == "oneOf" else key): value for key, value in node.items()}
    if isinstance(required := node.get("required"), list):
        node["required"] = [name for name in required if name in node.get("properties", ())]
    if "const" in node:
        node = _without(node, ("const",)) | {"enum": [node["const"]]}
    if isinstance(types := node.get("type"), list):
        node = _without(node, ("type",)) | {"anyOf": [{"type": name} for name in types]}
    for combiner in ("anyOf", "allOf"):
        ways = [way for way in node.get(combiner, ()) if way != {"type": "null"}]
        if len(ways) == 1 and isinstance(ways[0], dict):
            return _with_basic_types(ways[0] | _without(node, (combiner,)))
        node |= {combiner: ways} if ways else {}
    return _map_children(node, _with_basic_types)


def _telling(node: Node, told: Node) -> Node:
    """`node` with keywords that it has lost put in its description, for the model to read."""
    description = f"{node.get('description', '')} {json.dumps(told)}".strip()
    return node | {"description": description} if told else node


def resolve(node: Node, root: Node) -> Node:
    """`node` with its local `$ref` followed one step. Any other reference stays."""
    reference = node.get("$ref")
    if not isinstance(reference, str) or not reference.startswith("#"):
        return node
    target: Any = root
    for step in reference.split("/")[1:]:
        key = step.replace("~1", "/").replace("~0", "~")
        target = target.get(key) if isinstance(target, dict) else None
    if not isinstance(target, dict):
        return node
    return target | {key: value for key, value in node.items() if key != "$ref"}


def inline_references(schema: Node) -> Node | None:
    """`schema` with no `$ref` left, or `None` if it is recursive or would grow too large."""
    budget = iter(range(_MOST_INLINED))

    def inline(node: Node, inside: tuple[str, ...]) -> Node:
        if "$ref" not in node:
            return _map_children(node, lambda child: inline(child, inside))
        if node["$ref"] in inside or next(budget, None) is None:
            raise _CannotInline
        return inline(resolve(node, schema), (*inside, node["$ref"]))

    try:
        return inline(_without(schema, _DEFINITIONS), ())
    except _CannotInline:
        return None


def as_plain_object(schema: Node) -> Node:
    """`schema` with an object at its root. Root alternatives are pooled, which loosens it."""
    if schema.get("type") == "object" and not any(key in schema for key in _COMBINERS):
        return schema
    root = resolve(schema, schema)
    pooled: dict[str, list[Any]] = {}
    alternatives = (branch for key in _COMBINERS for branch in root.get(key) or ())
    branches = [resolve(branch, schema) for branch in alternatives if isinstance(branch, dict)]
    for branch in (root, *branches):
        for name, option in (branch.get("properties") or {}).items():
            if option not in pooled.setdefault(name, []):
                pooled[name].append(option)
    properties = {
        name: ways[0] if len(ways) == 1 else {"anyOf": ways} for name, ways in pooled.items()
    }
    return _without(root, _COMBINERS) | {"type": "object", "properties": properties}


def closed(schema: Node, *, keep_bounds: bool) -> Node | None:
    """`schema` as vendors enforce it: objects closed to other keys, and references bare.

    `None` if that would change its meaning. What has to be taken out is told in a description.
    """
    for node in _walk(schema):
        is_map = _is_object(node) and node.get("additionalProperties", "properties" not in node)
        if is_map or node.keys() & _UNCLOSABLE or not node.keys() & _TYPED:
            return None
        if _LOOKAROUND_OR_BACKREFERENCE.search(str(node.get("pattern", ""))):
            return None

    def close(node: Node) -> Node:
        if "$ref" in node and len(node) > 1:
            node = {"anyOf": [{"$ref": node["$ref"]}]} | _without(node, ("$ref", "default"))
        told = {
            key: value
            for key, value in node.items()
            if key in (_NEVER_ENFORCED if keep_bounds else _BOUNDS)
            or (key == "format" and value not in _FORMATS)
        }
        node = _telling(_map_children(_without(node, tuple(told)), close), told)
        return node | {"additionalProperties": False} if _is_object(node) else node

    return close(schema)


def spelt_out(schema: Node) -> Node:
    """The same schema, with the `properties` and `items` that JSON Schema lets one leave out."""

    def spell(node: Node) -> Node:
        return _map_children(node, spell) | _left_unsaid(node)

    root = schema if "properties" in schema else schema | {"properties": {}}
    msgspec.json.encode(root)  # A schema that holds itself is refused here, not walked for ever.
    return spell(root) if any(map(_left_unsaid, _walk(root))) else root


def _left_unsaid(node: Node) -> Node:
    if _has_type(node, "array") and "items" not in node:
        return {"items": {}}
    says_nothing = "properties" not in node and "additionalProperties" not in node
    return {"properties": {}} if says_nothing and _has_type(node, "object") else {}


def suits_strict_mode(schema: Node) -> bool:
    """Whether every property is required, every array typed, and every reference a definition."""
    return all(
        not _optional(node)
        and not _left_unsaid(node)
        and re.fullmatch(r"#(/(\$defs|definitions)/[^/]+)?", str(node.get("$ref", "#")))
        for node in _walk(schema)
    )


def within_claudes_limits(schema: Node) -> bool:
    # Claude refuses a recursive schema, which is one whose references cannot be inlined.
    if (whole := inline_references(schema)) is None:
        return False
    unions = sum("anyOf" in node or isinstance(node.get("type"), list) for node in _walk(whole))
    optional = sum(len(_optional(node)) for node in _walk(whole))
    return unions <= _MOST_UNIONS and optional <= _MOST_OPTIONAL


def _optional(node: Node) -> set[str]:
    return set(node.get("properties", ())) - set(node.get("required", ()))


def boxed(schema: Node, key: str) -> Node:
    """An object schema whose one property, `key`, fits `schema`."""

    def moved(node: Node) -> Node:
        root, *steps = str(node.get("$ref")).split("/")
        moves = root == "#" and not (steps and steps[0] in _DEFINITIONS)
        here = {"$ref": "/".join(("#", "properties", key, *steps))} if moves else {}
        return _map_children(node, moved) | here

    schema = moved(schema)
    return {
        "type": "object",
        "properties": {key: _without(schema, _DEFINITIONS)},
        "required": [key],
        **{name: schema[name] for name in _DEFINITIONS if name in schema},
    }


def _has_type(node: Node, name: str) -> bool:
    declared = node.get("type")
    return name in declared if isinstance(declared, list) else declared == name


def _is_object(node: Node) -> bool:
    return node.get("type") == "object" or "properties" in node


def _without(node: Node, keys: tuple[str, ...] | frozenset[str]) -> Node:
    return {key: value for key, value in node.items() if key not in keys}


def _map_children(node: Node, change: Callable[[Node], Node]) -> Node:
    def visit(value: Any) -> Any:
        if isinstance(value, list):
            return [visit(item) for item in value]
        return change(value) if isinstance(value, dict) else value

    mapped = dict(node)
    for key, value in node.items():
        if key in _HOLD_BY_NAME and isinstance(value, dict):
            mapped[key] = {name: visit(child) for name, child in value.items()}
        elif key in _HOLD_DIRECTLY:
            mapped[key] = visit(value)
    return mapped


def _walk(node: Node) -> Iterator[Node]:
    pending: list[Any] = [node]
    while pending:
        current = pending.pop()
        if isinstance(current, list):
            pending += current
        elif isinstance(current, dict):
            yield current
            for key, value in current.items():
                if key in _HOLD_BY_NAME and isinstance(value, dict):
                    pending += value.values()
                elif key in _HOLD_DIRECTLY:
                    pending.append(value)
