"""Wire formats. A dialect turns values into bytes and back, and does no I/O."""

from warmwire.adapters.codec.dialects import (
    anthropic_messages,
    bedrock_converse,
    gemini,
    openai_chat,
    openai_responses,
)

DIALECTS = {
    module.DIALECT.name: module.DIALECT
    for module in (anthropic_messages, openai_responses, openai_chat, gemini, bedrock_converse)
}
