from warmwire.adapters.vendors.hosts import AZURE, BEDROCK, GROQ, LLAMACPP, OLLAMA, OPENROUTER
from warmwire.adapters.vendors.makers import (
    ALIBABA,
    ANTHROPIC,
    DEEPSEEK,
    GEMINI,
    MINIMAX,
    MISTRAL,
    OPENAI,
    XAI,
    ZAI,
)

VENDORS = (
    *(ANTHROPIC, OPENAI, GEMINI, DEEPSEEK, MINIMAX, ZAI, ALIBABA, MISTRAL, XAI),
    *(OPENROUTER, BEDROCK, AZURE, GROQ, OLLAMA, LLAMACPP),
)
