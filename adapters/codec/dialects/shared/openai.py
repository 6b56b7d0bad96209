"""What Responses and Chat Completions write and read in the same way."""

from decimal import Decimal

from warmwire.adapters.codec.dialects.dialect import Plan
from warmwire.adapters.codec.dialects.reply import Reply
from warmwire.adapters.codec.dialects.shared.fields import Json, data_url, given, session_key
from warmwire.domain.history.messages import Document
from warmwire.domain.usage import count, reconcile, total

_TICKS_IN_A_DOLLAR = 10**10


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


def read_usage(reply: Reply, usage: Json, input_name: str, output_name: str) -> None:
    inputs = usage.get(f"{input_name}_details") or {}
    outputs = usage.get(f"{output_name}_details") or {}
    input_tokens, output = usage.get(input_name), usage.get(output_name)
    reasoning = count(outputs.get("reasoning_tokens"))
    # Some hosts leave reasoning out of the output count, and only the total gives that away.
    if reasoning and count(usage.get("total_tokens")) == total(input_tokens, output, reasoning):
        output = total(output, reasoning)
    read, write = _cache_counts(usage, inputs)
    was_read, written = count(read), count(write)
    # Some hosts write a cache, read it for the same request, and count those tokens twice.
    if was_read and written and was_read >= written:
        all_input = count(input_tokens)
        if reply.quirks.reads_include_writes or (all_input and was_read + written > all_input):
            read = was_read - written
    reply.usage = reconcile(
        inclusive_input=input_tokens, read=read, write=write, output=output, reasoning=reasoning
    )
    by_lifetime = inputs.get("cache_write_tokens_details") or {}
    if total(*by_lifetime.values()):
        reply.long_writes = count(by_lifetime.get("ttl_12h_tokens")) or 0
    if ticks := count(usage.get("cost_in_usd_ticks")):
        reply.billed = Decimal(ticks) / _TICKS_IN_A_DOLLAR
    if reply.quirks.reports_cost and count(usage.get("cost")) is not None:
        # With the caller's own upstream key, `cost` is only the gateway's fee.
        details = (usage.get("is_byok") and usage.get("cost_details")) or {}
        upstream = details.get("upstream_inference_cost") or 0
        reply.billed = max(Decimal(str(usage["cost"])) + Decimal(str(upstream)), Decimal(0))


def read_annotations(reply: Reply, annotations: list[Json], text: str) -> None:
    """Note the pages that `text` cites. Chat nests the fields that Responses has at the top."""
    for annotation in annotations:
        if annotation.get("type") == "url_citation":
            cited = annotation.get("url_citation") or annotation
            span = text[count(cited.get("start_index")) or 0 : count(cited.get("end_index")) or 0]
            reply.cite(cited.get("url"), cited.get("title"), span)


def _cache_counts(usage: Json, inputs: Json) -> tuple[object, object]:
    read = _first_count(
        usage.get("prompt_cache_hit_tokens"),
        inputs.get("cached_tokens"),
        usage.get("num_cached_tokens"),
        usage.get("cached_tokens"),
    )
    write = _first_count(
        inputs.get("cache_write_tokens"),
        inputs.get("cache_creation_input_tokens"),
        usage.get("cache_creation_input_tokens"),
    )
    return read, write


def _first_count(*values: object) -> object:
    """The first that can be read, or else the first that was given at all."""
    given = [value for value in values if value is not None]
    return min(given, key=lambda value: count(value) is None, default=None)
