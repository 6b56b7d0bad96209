"""Makes any history one that the target accepts.

One pass, oldest first. No decision looks past the next user or assistant message, so appending
to a history leaves what was already sent as it was. Entries keep the caller's own indexes.
"""

import hashlib
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import msgspec

from warmwire.domain.messages import (
    Assistant,
    Document,
    Image,
    Message,
    Opaque,
    Part,
    Text,
    Thinking,
    ToolCall,
    ToolResult,
    User,
    parts_of,
)

INTERRUPTED = "The tool call was interrupted and gave no result."
NO_OUTPUT = "(no output)"
CONTINUE = "Continue."

_NOT_IN_NAMES = re.compile(r"[^a-zA-Z0-9_-]")
_LONGEST_NAME = 64
_SAID = (Text, ToolCall)


@dataclass(frozen=True, slots=True, kw_only=True)
class Repair:
    """Something that went out differently from how it was given. It holds no prompt text."""

    kind: str
    path: str
    detail: str

    def __str__(self) -> str:
        return f"{self.path}: {self.detail}"


@dataclass(frozen=True, slots=True, kw_only=True)
class HistoryRules:
    """What a dialect demands of a history. Repair makes every history meet it."""

    call_id: str
    result_media: Literal["always", "on_success", "never"]
    starts_with_user: bool = False
    ends_with_user: bool = False
    signs_empty_text: bool = False
    replays_thinking: bool = True


class Origin(msgspec.Struct, frozen=True):
    """Whose reasoning state the target accepts. With no model, that of any of its models."""

    provider: str
    dialect: str
    model: str | None = None


class Entry(msgspec.Struct):
    """A message that is ready to encode. A result follows its call, in the calls' order."""

    index: int
    role: Literal["user", "assistant", "result"]
    parts: Sequence[Part]
    call: ToolCall | None = None
    is_error: bool = False


def repair_history(
    messages: Sequence[Message], rules: HistoryRules, origin: Origin, tool_names: Collection[str]
) -> tuple[list[Entry], list[Repair]]:
    return _Pass(rules, origin, tool_names).run(messages)


class _Pass:
    def __init__(self, rules: HistoryRules, origin: Origin, tool_names: Collection[str]) -> None:
        self._rules = rules
        self._origin = origin
        self._tool_names = tool_names
        self._valid_id = re.compile(rules.call_id).fullmatch
        self._entries: list[Entry] = []
        self._repairs: list[Repair] = []
        self._used_ids: set[str] = set()
        # The open turn: each call under the id the caller knows it by, and the results so far.
        self._calls: list[tuple[str, int, ToolCall]] = []
        self._results: list[tuple[int, ToolResult]] = []

    def run(self, messages: Sequence[Message]) -> tuple[list[Entry], list[Repair]]:
        for index, message in enumerate(messages):
            if isinstance(message, ToolResult):
                self._results.append((index, message))
                continue
            self._close_turn()
            if isinstance(message, Assistant):
                self._add_assistant(index, message)
            elif isinstance(message, User) and (parts := self._input_parts(index, message)):
                self._entries.append(Entry(index, "user", parts))
        self._close_turn()
        if self._entries:
            self._prompt_if_needed(self._entries[-1].index)
        return self._entries, self._repairs

    def _note(self, kind: str, index: int, detail: str) -> None:
        self._repairs.append(Repair(kind=kind, path=f"messages[{index}]", detail=detail))

    def _input_parts(self, index: int, message: User | ToolResult) -> list[Part]:
        content = message.content
        if isinstance(content, str) and content and not content.isspace():
            return [Text(content)]
        parts: list[Part] = []
        for part in parts_of(message):
            if isinstance(part, Document) and part.media_type != "application/pdf":
                part = Text(part.data.decode("utf-8-sig", "replace"))
            if _is_empty(part):
                self._note("empty_block", index, "an empty block was dropped")
            else:
                parts.append(part)
        return parts

    def _add_assistant(self, index: int, message: Assistant) -> None:
        origin = self._origin
        native = (
            message.provider == origin.provider
            and message.dialect == origin.dialect
            and origin.model in (None, message.model)
        )
        parts = []
        for part in parts_of(message):
            if (kept := self._reply_part(index, part, native)) is not None:
                parts.append(kept)
        while parts and isinstance(parts[-1], Thinking):
            parts.pop()
            self._note("withheld", index, "thinking that nothing follows was withheld")
        if parts:
            self._prompt_if_needed(index)
            self._entries.append(Entry(index, "assistant", parts))

    def _reply_part(self, index: int, part: Part, native: bool) -> Part | None:
        if isinstance(part, _SAID):
            if part.state is not None and not native:
                part = replace(part, state=None)
            if isinstance(part, ToolCall):
                return self._open_call(index, part)
            if not _is_empty(part) or (part.state and self._rules.signs_empty_text):
                return part
            self._note("empty_block", index, "an empty block was dropped")
        elif isinstance(part, Image | Document):
            self._note("withheld", index, "media in an assistant turn was withheld")
        else:
            replayable = isinstance(part, Opaque) or self._rules.replays_thinking
            if native and replayable and part.state is not None:
                return part
            self._note("withheld", index, "reasoning that the target cannot take was withheld")
        return None

    def _open_call(self, index: int, call: ToolCall) -> ToolCall:
        given_id = call.id
        if given_id in self._used_ids or not self._valid_id(given_id):
            call = replace(call, id=self._new_id(given_id, index))
            self._note("call_id", index, f"a refused or repeated call id became {call.id}")
        if not isinstance(call.args, dict):
            call = replace(call, args={})
            self._note("call_args", index, "tool arguments that are not an object became {}")
        if call.name not in self._tool_names:
            name = _NOT_IN_NAMES.sub("_", call.name)[:_LONGEST_NAME] or "_"
            if name != call.name:
                call = replace(call, name=name)
                self._note("call_name", index, "a tool name that vendors refuse was changed")
        self._used_ids.add(call.id)
        self._calls.append((given_id, index, call))
        return call

    def _new_id(self, given_id: str, index: int) -> str:
        # The index keeps an id that repeats every turn from walking an ever longer chain.
        digest = f"{given_id}/{index}" if given_id in self._used_ids else given_id
        while True:
            digest = hashlib.sha256(digest.encode()).hexdigest()
            # The strictest targets take exactly nine letters and digits.
            candidate = long if self._valid_id(long := f"call_{digest[:24]}") else digest[:9]
            if candidate not in self._used_ids:
                return candidate

    def _close_turn(self) -> None:
        if not (self._calls or self._results):
            return
        afterwards: list[Entry] = []
        results = self._results
        for given_id, index, call in self._calls:
            # Results nearly always come in the calls' order, so the first one matches.
            for position, (result_index, result) in enumerate(results):
                if result.call_id == given_id:
                    del results[position]
                    self._add_result(call, result_index, result, afterwards)
                    break
            else:
                self._note("unanswered_call", index, f"call {call.id} was given an error result")
                self._entries.append(Entry(index, "result", [Text(INTERRUPTED)], call, True))
        if results or afterwards:
            afterwards += [self._as_text(index, result) for index, result in results]
            self._entries += sorted(afterwards, key=lambda entry: entry.index)
        self._calls, self._results = [], []

    def _add_result(
        self, call: ToolCall, index: int, result: ToolResult, afterwards: list[Entry]
    ) -> None:
        parts = self._input_parts(index, result)
        takes = self._rules.result_media
        if takes == "never" or (takes == "on_success" and result.is_error):
            media = [part for part in parts if not isinstance(part, Text)]
            if media:
                self._note("result_media", index, "media in a result moved to a user message")
                parts = [part for part in parts if isinstance(part, Text)]
                parts.append(Text("(attachments follow)"))
                label = Text(f"Attachments from tool call {call.id}:")
                afterwards.append(Entry(index, "user", [label, *media]))
        parts = parts or [Text(NO_OUTPUT)]
        self._entries.append(Entry(index, "result", parts, call, result.is_error))

    def _as_text(self, index: int, result: ToolResult) -> Entry:
        self._note("orphan_result", index, "a result with no open call became text")
        label = Text(f"{'Error from' if result.is_error else 'Result of'} an earlier tool call:")
        return Entry(index, "user", [label, *self._input_parts(index, result)])

    def _prompt_if_needed(self, index: int) -> None:
        """Add a user turn where the target would refuse to let the assistant speak next."""
        if self._entries:
            needed = self._rules.ends_with_user and self._entries[-1].role == "assistant"
        else:
            needed = self._rules.starts_with_user
        if needed:
            self._note("user_turn", index, f"the user turn {CONTINUE!r} was added")
            self._entries.append(Entry(index, "user", [Text(CONTINUE)]))


def _is_empty(part: Part) -> bool:
    if isinstance(part, Text):
        return not part.text or part.text.isspace()
    return isinstance(part, Image | Document) and not part.data
