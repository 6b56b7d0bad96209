"""What Responses and Chat Completions write and read in the same way."""

from decimal import Decimal

from warmwire.adapters.codec.dialects.dialect import Plan
from warmwire.adapters.codec.dialects.reply import BilledRun, Reply
from warmwire.adapters.codec.dialects.shared.counts import long_writes_in, usage_of
from warmwire.adapters.codec.dialects.shared.fields import Json, data_url, given, session_key
from warmwire.domain.history.messages import Document
from warmwire.domain.usage import Usage, count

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


def read_usage(reply: Reply, usage: Json) -> None:
    """Take a reply's counts, and the bill if the host gives one."""
    reply.usage = usage_of(usage, reads_include_writes=reply.quirks.reads_include_writes)
    reply.long_writes = long_writes_in(usage)
    if ticks := count(usage.get("cost_in_usd_ticks")):
        reply.billed = Decimal(ticks) / _TICKS_IN_A_DOLLAR
    if reply.quirks.reports_cost and count(usage.get("cost")) is not None:
        # With the caller's own upstream key, `cost` is only the gateway's fee.
        details = (usage.get("is_byok") and usage.get("cost_details")) or {}
        upstream = details.get("upstream_inference_cost") or 0
        if usage.get("is_byok") and not upstream:
            # Tokens are priced from the list, and a run of unknown size makes that a lower bound.
            reply.billed, reply.extra_steps = None, [BilledRun(Usage())]
        else:
            reply.billed = max(Decimal(str(usage["cost"])) + Decimal(str(upstream)), Decimal(0))


def read_annotations(reply: Reply, annotations: list[Json], text: str) -> None:
    """Note the pages that `text` cites. Chat nests the fields that Responses has at the top."""
    for annotation in annotations:
        if annotation.get("type") == "url_citation":
            cited = annotation.get("url_citation") or annotation
            span = text[count(cited.get("start_index")) or 0 : count(cited.get("end_index")) or 0]
            reply.cite(cited.get("url"), cited.get("title"), span)
