"""Every `tool_use` is answered at the very start of the next turn, and nothing else is."""

from collections.abc import Sequence
from itertools import groupby

from warmwire.adapters.simulator.checks import identifier
from warmwire.adapters.simulator.messages.settings import InputMessage
from warmwire.adapters.simulator.shapes import need, parts, reject


def check_pairing(messages: Sequence[InputMessage]) -> None:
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
