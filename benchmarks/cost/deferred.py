"""Deferred tools, which the simulator does not model and pydantic-ai uses for late arrivals."""

import json


def inline_deferred_tools(raw: bytes) -> bytes:
    """Take a deferred tool out of the cached tool list, and charge it where it is referred to."""
    if b'"defer_loading"' not in raw:
        return raw
    body = json.loads(raw)
    deferred = {tool["name"]: tool for tool in body["tools"] if tool.pop("defer_loading", False)}
    body["tools"] = [tool for tool in body["tools"] if tool["name"] not in deferred]
    blocks = (block for message in body["messages"] for block in message["content"])
    for result in (block for block in blocks if block["type"] == "tool_result"):
        for part in result["content"]:
            if part["type"] == "tool_reference":
                definition = json.dumps(deferred[part.pop("tool_name")], separators=(",", ":"))
                part.update(type="text", text=definition)
    return json.dumps(body).encode()
