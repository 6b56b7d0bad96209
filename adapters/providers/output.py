"""The check of a reply against the request's `output_schema`."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from warmwire.adapters.dialects.limits import parse_json
from warmwire.adapters.encoding.output import BOX, object_root
from warmwire.domain.errors import InvalidOutputError, MalformedResponseError
from warmwire.domain.messages import Text, parts_of
from warmwire.domain.request import Schema
from warmwire.domain.result import Result
from warmwire.domain.text import one_line


def with_output(result: Result, schema: Schema | None) -> Result:
    """`result` with its validated value. A turn that calls tools has none yet."""
    if schema is None or result.tool_calls or result.output is not None:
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
        texts = [part.text for part in parts_of(result.message) if isinstance(part, Text)]
        return parse_json(texts[-1] if texts else "")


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
