"""Tells when a vendor may charge for a tool of its own, other than a counted web search."""

from collections.abc import Mapping
from typing import Any

from warmwire.adapters.codec.ask import Expectation
from warmwire.adapters.codec.dialects import Reply

# Tools that the caller runs, that cost only their tokens, or whose searches are counted.
_WITHOUT_FEE = (
    *("function", "custom", "computer", "apply_patch", "local_shell", "shell_call", "toolspec"),
    *("mcp", "tool_search", "advisor", "web_fetch", "urlcontext", "codeexecution", "cachepoint"),
)
_COUNTED = ("web_search", "googlesearch")
_SEARCH_SWITCHES = ("web_search_options", "enable_search", "search_parameters")


def may_have_tool_fees(reply: Reply, expected: Expectation) -> bool:
    if reply.envelope.get("citations") or reply.envelope.get("search_results"):
        return not reply.searches
    runs = (_tool_run(b.state) for b in reply.blocks if b.kind == "opaque" and b.state)
    if any(name and not name.startswith(_WITHOUT_FEE + _COUNTED) for name in runs):
        return True
    asked, dialect = expected.extra_body, expected.target.dialect
    if not asked or dialect.shows_tool_runs:
        return False
    if any(asked.get(switch) not in (None, False) for switch in _SEARCH_SWITCHES):
        return True
    free = _WITHOUT_FEE + (_COUNTED if dialect.counts_searches else ())
    tools = asked.get("tools")
    return isinstance(tools, list | tuple) and any(
        not name.startswith(free) for tool in tools for name in _kinds_of(tool)
    )


def _tool_run(item: Mapping[str, Any]) -> str | None:
    """The tool that this part of a reply says the vendor ran."""
    kind = str(item.get("type"))
    if kind == "server_tool_use":
        return str(item.get("name"))
    if isinstance(use := item.get("toolUse"), Mapping):
        return str(use.get("name"))
    # A shell is the caller's, unless the reply holds its output too.
    if kind == "shell_call_output":
        return "hosted_shell"
    return kind if kind.endswith("_call") else None


def _kinds_of(tool: object) -> list[str]:
    """Chat gives a tool a `type`, and Gemini names each kind in a key."""
    if not isinstance(tool, Mapping):
        return []
    if "type" in tool:
        return [str(tool["type"])]
    return [str(key).lower().replace("_", "") for key in tool]
