"""How Claude is told to think, which is the same on Messages and on Bedrock."""

from warmwire.adapters.codec.dialects.dialect import Plan
from warmwire.adapters.codec.dialects.shared.fields import Json, given

BINDING_BETA = "thinking-binding-controls-2026-08-01"


def thinking_fields(plan: Plan) -> Json:
    thought, quirks = plan.thought, plan.vendor.quirks
    if thought.mode == "off":
        kind = "between_tools" if quirks.reasoning_off == "between_tools" else "disabled"
        return {} if quirks.reasoning_off == "omit" else {"thinking": {"type": kind}}
    if thought.budget:
        return {"thinking": {"type": "enabled", "budget_tokens": thought.budget}}
    if thought.mode == "default" and not drops_stale_thinking(plan):
        return {}
    if quirks.reasoning_style == "toggle":
        return {"thinking": {"type": "adaptive"}}
    # Without `display`, newer models return thinking with no text.
    display = "summarized" if quirks.reasoning_summary else None
    fields: Json = {"thinking": given(type="adaptive", display=display)}
    if drops_stale_thinking(plan):
        fields["thinking"]["block_binding"] = {"prefix_mismatch_behavior": "drop_block"}
    if thought.effort:
        fields["output_config"] = {"effort": thought.effort}
    return fields


def drops_stale_thinking(plan: Plan) -> bool:
    """Whether to have thinking dropped, not refused, once the prefix it is bound to has changed."""
    return plan.vendor.quirks.binds_thinking and plan.thought.mode != "off"
