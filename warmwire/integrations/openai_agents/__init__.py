"""A model for the OpenAI Agents SDK. It needs the `openai-agents` extra.

`model` is the class, `requests` reads what the SDK asks for, and `responses` writes the answer.
"""

from warmwire.integrations._extras import require

require("agents", "openai-agents")

from warmwire.integrations.openai_agents.model import WarmwireModel  # noqa: E402

__all__ = ["WarmwireModel"]
