"""JSON Schemas: `rewrites` for vendors that take only a part of them, and typed `output`."""

from warmwire.adapters.codec.schema.output import (
    OUTPUT_TOOL,
    OutputPlan,
    as_object,
    plan_output,
    with_output,
)
from warmwire.adapters.codec.schema.rewrites import (
    LOOSE_KEYWORDS,
    Node,
    fit_schema,
    resolve,
    without_keywords,
)
