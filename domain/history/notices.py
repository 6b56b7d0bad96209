"""Words a `System` or a `ToolChange` as entries, in the best form that the target has."""

from collections.abc import Callable, Sequence
from itertools import takewhile

from warmwire.domain.history.entries import Entry, HistoryRules
from warmwire.domain.history.messages import Message, System, Text, ToolCall, ToolChange
from warmwire.domain.history.toolset import ToolNews

SEARCH_TOOL = "search_tools"


def opening_notices(messages: Sequence[Message]) -> list[Message]:
    """The notices before anyone has spoken. A `System` among them joins the system prompt."""
    return list(takewhile(lambda message: isinstance(message, System | ToolChange), messages))


def tool_changes_in(messages: Sequence[Message]) -> list[ToolChange]:
    # Most histories hold none, and their types tell that far sooner than a loop would.
    if not any(issubclass(kind, ToolChange) for kind in set(map(type, messages))):
        return []
    return [message for message in messages if isinstance(message, ToolChange)]


def entry_for_instruction(index: int, text: str, rules: HistoryRules) -> Entry:
    if rules.system_turns == "never":
        return Entry(index, "user", [Text(f"<system>{text}</system>")])
    return Entry(index, "system", [Text(text)])


def entries_for_change(
    index: int, step: ToolNews, rules: HistoryRules, new_id: Callable[[str, int], str]
) -> list[Entry]:
    if rules.tool_changes == "inline":
        change = ToolChange(step.shown, step.gone)
        return [Entry(index, "tools", (), change=change)] if step.shown or step.gone else []
    entries = []
    if step.shown and rules.tool_changes == "deferred":
        # A deferred tool is shown by a result that refers to it, and a result needs a call.
        call = ToolCall(new_id(f"{SEARCH_TOOL}/{index}", index), SEARCH_TOOL, {})
        entries.append(Entry(index, "assistant", [call], is_filler=True))
        entries.append(Entry(index, "result", (), call, change=ToolChange(step.shown)))
    elif step.shown:
        entries.append(Entry(index, "tools", (), change=ToolChange(step.shown)))
    news = (
        ("These tools are no longer available, so do not call them", step.gone),
        ("These tools are available again", step.back),
    )
    if text := " ".join(f"{words}: {', '.join(names)}." for words, names in news if names):
        entries.append(entry_for_instruction(index, text, rules))
    return entries
