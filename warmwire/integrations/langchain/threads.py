"""Names the session of a call in a LangGraph thread.

A session is one growing history, and a thread may hold several: a router's, an agent's, and those
of its sub-agents. The first node to call a model has the `thread_id` itself. Every other
conversation has a name under it, from its node and its first message.
"""

import hashlib
import threading
from collections.abc import Sequence
from weakref import WeakKeyDictionary

from cachetools import LRUCache
from langchain_core.runnables import RunnableConfig, ensure_config

import warmwire as ww

_THREADS_KEPT = 10_000
# By client and not by model, as an application may make a model for each node or each call.
_first_nodes: WeakKeyDictionary[object, LRUCache[str, Sequence[str]]] = WeakKeyDictionary()
_lock = threading.Lock()


def place_in(config: RunnableConfig | None) -> list[str]:
    """The `thread_id`, and then the nodes from the outermost graph inwards. Empty if no thread."""
    configurable = ensure_config(config).get("configurable", {})
    if (thread := configurable.get("thread_id")) is None:
        return []
    # A namespace is `node:task|node:task`, and a task's id is new at each step.
    steps = (configurable.get("checkpoint_ns") or "").split("|")
    return [str(thread), *(step.partition(":")[0] for step in steps if ":" in step)]


def session_at(place: Sequence[str], client: object, request: ww.Request) -> str | None:
    if not place:
        return None
    thread, *nodes = place
    # The node of a middleware is named `Class.hook`.
    may_lead = len(nodes) < 2 and not any("." in node for node in nodes)
    if request.output_schema is not None and not request.tools:
        nodes.append("typed")  # Often a question on the side, from the node that also chats.
    if may_lead:
        with _lock:
            first = _first_nodes.setdefault(client, LRUCache(_THREADS_KEPT))
            if first.setdefault(thread, nodes) == nodes:
                return thread
    opening = hashlib.sha256(ww.dump_messages(request.history[:1]).encode()).hexdigest()
    return "/".join([thread, *nodes, opening[:8]])
