"""The schema that a vendor is shown for typed output."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from warmwire.adapters.vendors.record import OutputMechanism
from warmwire.domain import schemas
from warmwire.domain.errors import InvalidRequestError
from warmwire.domain.request import Schema, Tool, json_schema

OUTPUT_TOOL = "final_output"
# Vendors want an object at the root, so any other value travels under this key.
BOX = "value"


@dataclass(frozen=True, slots=True)
class OutputPlan:
    schema: dict[str, Any] | None = None
    strict: bool = False
    tool: Tool | None = None


def plan_output(wanted: Schema | None, mechanism: OutputMechanism) -> OutputPlan:
    if wanted is None:
        return OutputPlan()
    if isinstance(wanted, Mapping):
        _check_schema(wanted)
    schema = as_object(wanted)
    if mechanism == "strict":
        closed = schemas.closed(schema, keep_bounds=True)
        if closed and schemas.requires_everything(closed):
            return OutputPlan(closed, strict=True)
    if mechanism in ("native", "strict"):
        return OutputPlan(schema)
    # Claude refuses a recursive schema, which is one whose references cannot be inlined.
    if mechanism == "closed" and schemas.inline_references(schema) is not None:
        closed = schemas.closed(schema, keep_bounds=False)
        if closed:
            return OutputPlan(closed)
    return OutputPlan(tool=Tool(OUTPUT_TOOL, "Give your final answer by calling this.", schema))


def as_object(wanted: Schema) -> dict[str, Any]:
    given = json_schema(wanted)
    return object_root(given) or schemas.boxed(given, BOX)


def object_root(wanted: Schema) -> dict[str, Any] | None:
    schema = json_schema(wanted)
    root = schemas.resolve(schema, schema)
    return root if root.get("type") == "object" else None


def _check_schema(schema: Mapping[str, Any]) -> None:
    import jsonschema  # Slow to import, and only typed output needs it.

    try:
        jsonschema.validators.validator_for(schema).check_schema(dict(schema))
    except jsonschema.SchemaError as error:
        raise InvalidRequestError(
            f"output_schema is not a valid JSON Schema at {error.json_path}: {error.message}"
        ) from None
