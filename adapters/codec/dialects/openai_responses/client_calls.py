"""The items, other than function calls, that wait for the client's answer.

Each is offered as a `ToolCall`, whose arguments are the fields that the model wrote. It goes back
as the item it was if its result fits that item's form of answer, and otherwise as a function call.
"""

import re
from collections.abc import Sequence

from warmwire.adapters.codec.dialects.reply import Block
from warmwire.adapters.codec.dialects.shared.fields import ERROR_PREFIX, Json, data_url, joined_text
from warmwire.domain.history.entries import Entry
from warmwire.domain.history.messages import Image, Text, ToolCall

# The key of a call's state that holds the item's other fields.
ITEM = "item"

_CUSTOM, _APPROVAL = "custom_tool_call", "mcp_approval_request"
_FOR_THE_CLIENT = (_CUSTOM, "apply_patch_call", "shell_call", "local_shell_call", "computer_call")
_KEPT = ("type", "id", "status", "namespace", "caller", "execution", "environment", "async")
# xAI reports the searches that it runs itself as calls to custom tools.
_is_x_search = re.compile("x_(?:(?:user|keyword|semantic)_search|thread_fetch)").fullmatch


def offer_waiting_items(blocks: Sequence[Block]) -> list[Block]:
    """Make a call of each opaque block that waits for the client, and give those blocks."""
    items = {block: block.state for block in blocks if block.kind == "opaque" and block.state}
    answered = {item.get("call_id") for item in items.values() if item["type"].endswith("_output")}
    waiting = [
        block
        for block, item in items.items()
        if _waits(item, ends_reply=block is blocks[-1]) and _id_of(item) not in answered
    ]
    for block in waiting:
        item, kind = items[block], items[block]["type"]
        ours = (*_KEPT, "call_id", "created_by", *(["name"] if kind == _CUSTOM else []))
        block.kind, block.id = "call", _id_of(item)
        block.name = item["name"] if kind == _CUSTOM else kind.removesuffix("_call")
        block.args = {name: value for name, value in item.items() if name not in ours}
        block.state = {ITEM: {name: item[name] for name in _KEPT if item.get(name)}}
    return waiting


def exchange_of(result: Entry, output: object) -> tuple[Json, Json] | None:
    """The item that a result answers, and that answer. `output` is its form for a function."""
    call = result.call
    if not (call and call.state and (kept := call.state.get(ITEM))):
        return None
    kind, item = kept["type"], kept | call.args
    if kind == _APPROVAL:
        return item | {"id": call.id}, _approval(call, result)
    # A computer's answer would have to acknowledge its safety checks, which only a person may do.
    if item.get("pending_safety_checks") or (fields := _answer(kind, result, output)) is None:
        return None
    item |= {"call_id": call.id} | ({"name": call.name} if kind == _CUSTOM else {})
    return item, {"type": f"{kind}_output", "call_id": call.id, **fields}


def _id_of(item: Json) -> str:
    return item.get("call_id") or item.get("id") or ""


def _waits(item: Json, *, ends_reply: bool) -> bool:
    kind = item["type"]
    place = item.get("execution") or (item.get("environment") or {}).get("type")
    if kind == _APPROVAL:
        return True
    if not kind.endswith("_call") or place not in (None, "client", "local"):
        return False
    if place or kind in _FOR_THE_CLIENT:
        return not _is_x_search(item.get("name") or "")
    # A kind that we do not know: had the vendor run it, the model would have gone on.
    return ends_reply and bool(item.get("call_id"))


def _approval(call: ToolCall, result: Entry) -> Json:
    """Only the one word approves, so a loop that does not know this call cannot do so by chance."""
    said = joined_text(result.parts)
    approves = said == "approve" and not result.is_error
    answer = {"type": "mcp_approval_response", "approval_request_id": call.id, "approve": approves}
    return answer if approves else answer | {"reason": said}


def _answer(kind: str, result: Entry, output: object) -> Json | None:
    parts, failed = result.parts, result.is_error
    if kind == _CUSTOM:
        return {"output": output}
    if kind == "computer_call" and len(parts) == 1 and isinstance(parts[0], Image) and not failed:
        return {"output": {"type": "computer_screenshot", "image_url": data_url(parts[0])}}
    if not all(isinstance(part, Text) for part in parts):
        return None
    text = joined_text(parts)
    streams = {"stdout": "", "stderr": text} if failed else {"stdout": text, "stderr": ""}
    answers: dict[str, Json] = {
        "apply_patch_call": {"status": "failed" if failed else "completed", "output": text},
        "shell_call": {
            "output": [streams | {"outcome": {"type": "exit", "exit_code": int(failed)}}]
        },
        "local_shell_call": {"output": ERROR_PREFIX + text if failed else text},
    }
    return answers.get(kind)
