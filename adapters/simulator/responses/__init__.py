"""OpenAI Responses: `read` checks a request and its `tools` into a prompt; `write` replies."""
