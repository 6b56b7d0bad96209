"""What LiteLLM adds to a reply in the Chat Completions format."""

from warmwire.adapters.codec.dialects import Json
from warmwire.adapters.codec.foreign.histories.anthropic import reply_part
from warmwire.adapters.codec.foreign.histories.values import NoEquivalent, other_fields
from warmwire.domain.history.messages import Part

FIELDS = ("thinking_blocks", "provider_specific_fields", "reasoning_items")
_VENDORS_OWN = "provider_specific_fields"


def lifted(message: Json) -> Json:
    """The reply with each field in one place, as LiteLLM repeats some among the vendor's own."""
    own = other_fields(message.get(_VENDORS_OWN) or {})
    for name in ("thinking_blocks", "reasoning_content", "reasoning_details", "refusal"):
        if name in own and message.get(name) in (None, own[name]):
            message = message | {name: own.pop(name)}
    return message | {_VENDORS_OWN: own}


def thinking_blocks(message: Json) -> list[Part]:
    """Claude's thinking, which LiteLLM keeps as Anthropic wrote it."""
    blocks = message.get("thinking_blocks") or ()
    for block in blocks:
        if block["type"] not in ("thinking", "redacted_thinking"):
            raise NoEquivalent(f"a {block['type']!r} block among the thinking")
    return [reply_part(block) for block in blocks]


def extras(message: Json) -> Json | None:
    return {name: message[name] for name in FIELDS[1:] if message.get(name)} or None
