"""A chat model for LangChain and LangGraph. It needs the `langchain` extra.

`model` is the class, `messages` translates, `threads` names the session, and `errors` gives each
failure LangChain's type as well as warmwire's.
"""

from warmwire.integrations._extras import require

require("langchain_core", "langchain")

from warmwire.integrations.langchain.model import ChatWarmwire  # noqa: E402

__all__ = ["ChatWarmwire"]
