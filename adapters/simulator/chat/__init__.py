"""Chat Completions, as OpenAI, DeepSeek, OpenRouter and DashScope serve it."""
