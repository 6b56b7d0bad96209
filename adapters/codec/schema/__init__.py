"""JSON Schemas: `rewrites` for vendors that take only a part of them, and typed `output`."""

from warmwire.adapters.codec.schema.output import (
    OUTPUT_TOOL,
    OutputPlan,
    as_object,
    plan_output,
    with_output,
)
from warmwire.adapters.codec.schema.rewrites import (
    Node,
    as_plain_object,
    inline_references,
    resolve,
    spelt_out,
)

__all__ = [
    "OUTPUT_TOOL",
    "Node",
    "OutputPlan",
    "as_object",
    "as_plain_object",
    "inline_references",
    "plan_output",
    "resolve",
    "spelt_out",
    "with_output",
]
