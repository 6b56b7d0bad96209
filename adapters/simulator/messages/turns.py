"""The order of a conversation: calls and their results, system messages, and its end."""

from collections.abc import Collection, Sequence
from itertools import groupby

from warmwire.adapters.simulator.checks import identifier
from warmwire.adapters.simulator.messages.settings import InputMessage
from warmwire.adapters.simulator.models import Model
from warmwire.adapters.simulator.shapes import Json, need, parts, reject

_CLEAR_AT_BETA = "mid-conversation-system-clear-at-2026-08-21"
_EFFORT_BETA = "mid-conversation-output-config-2026-07-01"
_SYSTEM_BLOCKS = ("text", "tool_addition", "tool_removal")


def check_turns(messages: Sequence[InputMessage], model: Model, betas: Collection[str]) -> None:
    _check_pairing(messages)
    if model.family != "claude":
        return
    for index, message in enumerate(messages):
        if message.role == "system":
            _check_system(message, model, betas, f"messages.{index}")
    # Neighbours of one role count as one turn. A bare change of effort may stand anywhere.
    placed = [(index, each) for index, each in enumerate(messages) if not each.only_sets_effort]
    turns = [list(turn) for _, turn in groupby(placed, key=lambda pair: pair[1].role)]
    roles = [None, *(turn[0][1].role for turn in turns), None]
    blocks = [[b for _, each in turn for b in parts(each.content, "content")] for turn in turns]
    for number, turn in enumerate(turns):
        where, (before, role, after) = f"messages.{turn[0][0]}", roles[number : number + 3]
        if role == "system" and (before != "user" or after == "user"):
            reject(
                f"{where}: role 'system' must follow a 'user' message, and must either precede "
                "an 'assistant' message or end the array"
            )
        if role == "assistant" and after:
            _check_not_abandoned(blocks[number], blocks[number + 1], where)
    if roles[-2] == "assistant":
        _check_prefill(blocks[-1], model)


def _check_system(message: InputMessage, model: Model, betas: Collection[str], where: str) -> None:
    if not (model.honours_system_messages or model.ignores_system_messages):
        reject(f"{where}: role 'system' is not supported on this model")
    blocks = parts(message.content, f"{where}.content")
    if any(block.get("type") not in _SYSTEM_BLOCKS for block in blocks):
        reject(f"{where}.content: a system message holds only text and tool changes")
    for field, beta in (("clear_at", _CLEAR_AT_BETA), ("output_config", _EFFORT_BETA)):
        if getattr(message, field) is not None and beta not in betas:
            reject(f"{where}.{field}: Extra inputs are not permitted")
    lasting = (block["type"] != "text" or block.get("cache_control") for block in blocks)
    if message.clear_at == "next_user_message" and any(lasting):
        reject(f"{where}: a message with `clear_at` holds only text, without cache_control")


def _check_not_abandoned(turn: Sequence[Json], following: Sequence[Json], where: str) -> None:
    """A server's call may stay open only while the caller answers calls of its own."""
    if any(block.get("type") == "tool_result" for block in following):
        return
    answered = [block.get("tool_use_id") for block in turn]
    for block in turn:
        if block.get("type") == "server_tool_use" and block.get("id") not in answered:
            name = block.get("name")
            reject(
                f"{where}: `{name}` tool use with id `{block.get('id')}` was found without a "
                f"corresponding `{name}_tool_result` block"
            )


def _check_prefill(turn: Sequence[Json], model: Model) -> None:
    paused = any(block.get("type") == "server_tool_use" for block in turn)
    if not paused and model.since("claude", 4, 6):
        reject("This model does not support assistant message prefill. End with a user message.")
    if turn and str(turn[-1].get("text"))[-1:].isspace() and not paused:
        reject("messages: final assistant content cannot end with trailing whitespace")


def _check_pairing(messages: Sequence[InputMessage]) -> None:
    """Every `tool_use` is answered at the very start of the next turn, and nothing else is."""
    seen: set[str] = set()
    waiting: set[str] = set()
    # The API merges neighbours of one role before it looks.
    for role, turn in groupby(enumerate(messages), key=lambda pair: pair[1].role):
        calls: set[str] = set()
        for index, message in turn:
            for number, block in enumerate(parts(message.content, "content")):
                where = f"messages.{index}.content.{number}"
                if block.get("type") == "tool_result":
                    call_id = need(block, "tool_use_id", str, where)
                    if role != "user" or call_id not in waiting:
                        reject(
                            f"{where}: unexpected `tool_use_id` found in `tool_result` blocks: "
                            f"{call_id}. Each must answer one `tool_use` in the previous message."
                        )
                    waiting.remove(call_id)
                    continue
                _require_answered(waiting)
                if block.get("type") == "tool_use":
                    call_id = identifier(block, "id", where)
                    if role != "assistant":
                        reject(f"{where}: `tool_use` blocks can only be in `assistant` messages")
                    if call_id in seen:
                        reject(f"{where}: `tool_use` ids must be unique")
                    seen.add(call_id)
                    calls.add(call_id)
        _require_answered(waiting)
        waiting = calls
    _require_answered(waiting)


def _require_answered(waiting: set[str]) -> None:
    if waiting:
        reject(
            "`tool_use` ids were found without `tool_result` blocks immediately after: "
            + ", ".join(sorted(waiting))
        )
