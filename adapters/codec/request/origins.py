"""Finds what the caller wrote behind a position in a request's body.

A draft's `messages` are the very objects that are in its body, so they are matched by identity,
and no dialect has to keep track of positions.
"""

from collections import deque
from collections.abc import Iterator
from typing import Any

from warmwire.adapters.codec.ask import Ask
from warmwire.adapters.codec.dialects import Plan
from warmwire.adapters.codec.request.markers import add_markers
from warmwire.adapters.codec.request.plan import make_plan

_TOOL_LISTS = ("tools", "functiondeclarations")


def origin_of(ask: Ask, field: str, index: int, part: int | None = None) -> str | None:
    """The caller's path, such as `messages[4]` or `tools[read]`, for a position in the body.

    `field` names one of the body's lists. Where several messages were joined into one, `part` is
    the position in its content; without it, the first of them is given.
    """
    if field != "tools" and field in (ask.request.extra_body or ()):
        return None
    # Only a refusal asks, so the draft is written again rather than kept.
    plan, _ = make_plan(ask)
    draft = ask.target.dialect.encode(plan)
    add_markers(ask, plan, draft)
    name = _plain(field.rpartition(".")[2])
    items = _find(draft.body, name)
    if not (isinstance(items, list) and 0 <= index < len(items)):
        return None
    if name in _TOOL_LISTS:
        return _tool_path(items[index], plan)
    indexes = {
        id(piece): entry.index
        for entry, form in zip(plan.entries, draft.messages, strict=True)
        for piece in (form if isinstance(form, list) else [form])
    }
    message = items[index]
    blocks = [b for value in _children(message) if isinstance(value, list) for b in value]
    for piece in (message, *(blocks[part : part + 1] if part is not None else ()), *blocks):
        if id(piece) in indexes:
            return f"messages[{indexes[id(piece)]}]"
    return "system" if name == "system" or _find(message, "role") == "system" else None


def _tool_path(declaration: Any, plan: Plan) -> str | None:
    # An entry that groups several declarations stands for no one tool.
    if _find(declaration, "functiondeclarations"):
        return None
    name = _find(declaration, "name") or _find(declaration, "type")
    return f"tools[{plan.tooling.given_name(name)}]" if isinstance(name, str) else None


def _find(tree: Any, name: str) -> Any:
    """The value of the shallowest field of that name."""
    pending = deque([tree])
    while pending:
        node = pending.popleft()
        for key in node if isinstance(node, dict) else ():
            if _plain(str(key)) == name:
                return node[key]
        pending.extend(_children(node))
    return None


def _children(node: Any) -> Iterator[Any]:
    return iter(node.values() if isinstance(node, dict) else node if isinstance(node, list) else ())


def _plain(name: str) -> str:
    """Vendors' errors spell a field in snake case or in camel case, whichever it was sent in."""
    return name.replace("_", "").lower()
