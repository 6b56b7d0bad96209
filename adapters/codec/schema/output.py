"""Typed output: the schema that a vendor is shown, and the check of its reply against the whole."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from warmwire.adapters.codec.limits import parse_json
from warmwire.adapters.codec.schema import rewrites
from warmwire.adapters.codec.vendors import OutputMechanism
from warmwire.domain.errors import InvalidOutputError, InvalidRequestError, MalformedResponseError
from warmwire.domain.history.messages import Text, parts_of
from warmwire.domain.history.tools import Schema, Tool, json_schema
from warmwire.domain.result import Result
from warmwire.domain.text import one_line

OUTPUT_TOOL = "final_output"
# Vendors want an object at the root, so any other value travels under this key.
BOX = "value"


@dataclass(frozen=True, slots=True)
class OutputPlan:
    """How typed output is asked for: by the vendor's own `schema` field, or through a `tool`."""

    schema: dict[str, Any] | None = None
    strict: bool = False
    tool: Tool | None = None


def plan_output(wanted: Schema, mechanism: OutputMechanism) -> OutputPlan:
    if isinstance(wanted, Mapping):
        _check_schema(wanted)
    schema = as_object(wanted)
    if mechanism == "strict":
        closed = rewrites.closed(schema, keep_bounds=True)
        if closed and rewrites.suits_strict_mode(closed):
            return OutputPlan(closed, strict=True)
        return OutputPlan(rewrites.spelt_out(schema))
    if mechanism == "native":
        return OutputPlan(schema)
    if mechanism == "closed" and rewrites.within_claudes_limits(schema):
        closed = rewrites.closed(schema, keep_bounds=False)
        if closed:
            return OutputPlan(closed)
    return OutputPlan(tool=Tool(OUTPUT_TOOL, "Give your final answer by calling this.", schema))


def as_object(wanted: Schema) -> dict[str, Any]:
    given = json_schema(wanted)
    return object_root(given) or rewrites.boxed(given, BOX)


def object_root(wanted: Schema) -> dict[str, Any] | None:
    schema = json_schema(wanted)
    root = rewrites.resolve(schema, schema)
    return root if root.get("type") == "object" else None


def _check_schema(schema: Mapping[str, Any]) -> None:
    import jsonschema  # Slow to import, and only typed output needs it.

    try:
        jsonschema.validators.validator_for(schema).check_schema(dict(schema))
    except jsonschema.SchemaError as error:
        raise InvalidRequestError(
            f"output_schema is not a valid JSON Schema at {error.json_path}: {error.message}"
        ) from None


def with_output(result: Result, schema: Schema | None) -> Result:
    """`result` with its validated value. A turn that calls tools, or is paused, has none yet."""
    unfinished = result.tool_calls or result.stop_reason == "paused"
    if schema is None or unfinished or result.output is not None:
        return result
    try:
        value = _value_in(result)
        if not object_root(schema) and isinstance(value, dict) and value.keys() == {BOX}:
            value = value[BOX]
        return replace(result, output=_validated(value, schema))
    except (ValueError, RecursionError, MalformedResponseError) as error:
        fault = _describe(error)
    stop = "" if result.stop_reason == "stop" else f" (it stopped with {result.stop_reason})"
    invalid = InvalidOutputError(
        f"the reply does not fit output_schema{stop}: {one_line(fault, 300)}", partial=result
    )
    invalid.provider, invalid.attempts = result.provider, result.attempts
    raise invalid


def _value_in(result: Result) -> Any:
    try:
        return parse_json(result.text)
    except ValueError:
        # A model may say something before it calls the output tool, which gives a block of its own.
        # Or it may close a `<think>` that its server's template opened.
        texts = [part.text for part in parts_of(result.message) if isinstance(part, Text)]
        return parse_json(texts[-1].rpartition("</think>")[2] if texts else "")


def _validated(value: Any, schema: Schema) -> Any:
    if not isinstance(schema, Mapping):
        return schema.model_validate_json(json.dumps(value))
    import jsonschema
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    # An empty registry keeps a remote `$ref` from being fetched.
    validator = jsonschema.validators.validator_for(schema)(schema, registry=Registry())
    try:
        error = jsonschema.exceptions.best_match(validator.iter_errors(value))
    except Unresolvable as missing:
        raise ValueError(f"the schema's $ref {missing.ref} is not local") from None
    if error:
        raise ValueError(f"{error.json_path}: {error.message}")
    return value


def _describe(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"it is not JSON ({error})"
    if hasattr(error, "errors"):
        faults = ((".".join(map(str, e["loc"])) or "$", e["msg"]) for e in error.errors())
        return "; ".join(f"{path}: {message}" for path, message in faults)
    return str(error)
