from warmwire.adapters.dialects import (
    anthropic_messages,
    bedrock_converse,
    gemini,
    openai_chat,
    openai_responses,
)

DIALECTS = (
    anthropic_messages.DIALECT,
    openai_responses.DIALECT,
    openai_chat.DIALECT,
    gemini.DIALECT,
    bedrock_converse.DIALECT,
)
