"""The fields that Responses and Chat Completions write in the same way."""

from warmwire.adapters.codec.dialects.dialect import Plan
from warmwire.adapters.codec.dialects.fields import Json, data_url, given, session_key
from warmwire.domain.history.messages import Document


def cache_fields(plan: Plan) -> Json:
    fields: Json = {}
    name = plan.vendor.quirks.session_field
    if name and plan.session_id and plan.cache != "off":
        fields[name] = session_key(plan.session_id)
    if plan.vendor.cache.markers == "breakpoint":
        # Explicit mode frees the slot of the implicit breakpoint, and with no markers means "off".
        fields["prompt_cache_options"] = given(mode="explicit", ttl=plan.ttl)
    return fields


def effort(plan: Plan) -> str | None:
    omitted = plan.vendor.quirks.reasoning_off == "omit"
    return "none" if plan.thought.mode == "off" and not omitted else plan.thought.effort


def file_fields(document: Document) -> Json:
    return {"filename": document.name or "document.pdf", "file_data": data_url(document)}


def output_format(plan: Plan) -> Json:
    return {"name": "output", "schema": plan.output_schema, "strict": plan.strict_output}
