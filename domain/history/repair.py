"""Makes any history one that the target accepts.

One pass, oldest first. No decision looks past the next user or assistant message, so appending
to a history leaves what was already sent as it was. Entries keep the caller's own indexes.
This module mends what is in each message; `Transcript` minds their order.
"""

import hashlib
import math
import re
from collections.abc import Sequence
from dataclasses import replace

from warmwire.domain.errors import InvalidRequestError
from warmwire.domain.history.entries import (
    Bookmark,
    Checkpoint,
    Entry,
    HistoryRules,
    Origin,
    Repair,
)
from warmwire.domain.history.media import as_shown, true_type
from warmwire.domain.history.messages import (
    Assistant,
    Document,
    Image,
    Message,
    Opaque,
    Part,
    System,
    Text,
    Thinking,
    ToolCall,
    ToolChange,
    ToolResult,
    User,
    parts_of,
    speaker_label,
)
from warmwire.domain.history.notices import (
    entries_for_change,
    entry_for_instruction,
    opening_notices,
)
from warmwire.domain.history.summaries import as_summarised
from warmwire.domain.history.toolset import Toolset, plain_name
from warmwire.domain.history.transcript import Transcript

INTERRUPTED = "The tool call was interrupted and gave no result."
NO_OUTPUT = "(no output)"

_SAID = (Text, ToolCall)
_CONTAINERS = (dict, list, tuple)
_ALWAYS_FINITE = frozenset({str, int, bool})


class HistoryRepair:
    """One pass over a history. `tools` starts as the opening set, and follows its changes."""

    def __init__(self, rules: HistoryRules, origin: Origin, tools: Toolset) -> None:
        self._rules = rules
        self._origin = origin
        self._tools = tools
        self._valid_id = re.compile(rules.call_id).fullmatch
        self._transcript = Transcript(rules, self._note)
        self._repairs: list[Repair] = []
        self._used_ids: set[str] = set()
        self._last_digests: dict[str, str] = {}
        self._changes: list[int] = []
        # Notices that came during a paused turn, which has to go on with the same tools.
        self._held: list[tuple[int, System | ToolChange]] = []
        # The open turn: each call under the id the caller knows it by, and the results so far.
        self._calls: list[tuple[str, int, ToolCall]] = []
        self._results: list[tuple[int, ToolResult]] = []

    def run(
        self, messages: Sequence[Message], bookmark: Bookmark
    ) -> tuple[list[Entry], list[Repair]]:
        """The entries after the bookmark's start, and all the repairs."""
        opening, first, known = len(opening_notices(messages)), 0, 0
        if bookmark.start:
            self._resume(bookmark.start, messages)
            first, known = bookmark.start.index, len(self._transcript.entries)
        for index, message in as_summarised(messages, lambda _: self._rules.binds_thinking, first):
            if isinstance(message, ToolResult):
                self._results.append((index, message))
            elif isinstance(message, Assistant):
                self._close_turn()
                if index == bookmark.wanted:
                    bookmark.reached = self._checkpoint(index)
                    bookmark.entries_before = len(self._transcript.entries) - known
                self._add_assistant(index, message)
            elif isinstance(message, User):
                self._close_turn()
                self._add_user(index, message)
            elif isinstance(message, ToolChange) or (
                index >= opening and isinstance(message, System)
            ):
                self._add_notice(index, message)
        self._close_turn()
        for index, _ in self._held:
            self._note("delayed", index, "it will be sent once the paused turn is over")
        return self._transcript.finish()[known:], self._repairs

    def _checkpoint(self, index: int) -> Checkpoint | None:
        if not (rest := self._transcript.at_rest()):
            return None
        return Checkpoint(
            index=index,
            last_entry=rest[0],
            after_results=rest[1],
            used_ids=frozenset(self._used_ids),
            last_digests=dict(self._last_digests),
            changes=tuple(self._changes),
            repairs=tuple(self._repairs),
        )

    def _resume(self, start: Checkpoint, messages: Sequence[Message]) -> None:
        self._transcript.resume(start.last_entry, start.after_results)
        self._used_ids, self._last_digests = set(start.used_ids), dict(start.last_digests)
        self._changes, self._repairs = list(start.changes), list(start.repairs)
        for change in (messages[index] for index in start.changes):
            assert isinstance(change, ToolChange)
            self._tools.apply(change)

    def _note(self, kind: str, index: int, detail: str) -> None:
        self._repairs.append(Repair(kind=kind, path=f"messages[{index}]", detail=detail))

    def _add_user(self, index: int, message: User) -> None:
        if parts := self._input_parts(index, message):
            if message.name:
                parts.insert(0, Text(speaker_label(message.name)))
            self._transcript.add_user(Entry(index, "user", parts))
            self._release_notices()
            self._transcript.place_notices()

    def _add_notice(self, index: int, message: System | ToolChange) -> None:
        self._held.append((index, message))
        self._release_notices()
        # Nothing may come between a call and its result.
        if not self._calls:
            self._close_turn()
            self._transcript.place_notices()

    def _release_notices(self) -> None:
        while self._held and not self._transcript.is_paused:
            self._queue_notice(*self._held.pop(0))

    def _queue_notice(self, index: int, message: System | ToolChange) -> None:
        entries = []
        if isinstance(message, ToolChange):
            if not self._tools.wire_names.keys() >= set(message.remove):
                self._note("unknown_tool", index, "a tool that was never offered cannot leave")
            step = self._tools.apply(message)
            self._changes.append(index)
            entries = entries_for_change(index, step, self._rules, self._new_id)
        elif message.text.strip():
            entries = [entry_for_instruction(index, message.text, self._rules)]
        else:
            self._note("empty_block", index, "an empty block was dropped")
        for entry in entries:
            self._transcript.add_notice(entry)

    def _input_parts(self, index: int, message: User | ToolResult) -> list[Part]:
        content = message.content
        if isinstance(content, str) and content and not content.isspace():
            return [Text(content)]
        parts: list[Part] = []
        for part in parts_of(message):
            if isinstance(part, Document):
                try:
                    part = as_shown(part)
                except ValueError as error:
                    raise InvalidRequestError(f"messages[{index}]: {error}") from None
            elif isinstance(part, Image) and (actual := true_type(part)) != part.media_type:
                self._note("media_type", index, f"an image labelled {part.media_type} is {actual}")
                part = Image(part.data, actual)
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
        if message.name or message.extras:
            self._note("withheld", index, "another library's fields on a reply were withheld")
        parts = []
        for part in parts_of(message):
            if (kept := self._reply_part(index, part, native)) is not None:
                parts.append(kept)
        while parts and isinstance(parts[-1], Thinking):
            parts.pop()
            self._note("withheld", index, "thinking that nothing follows was withheld")
        if parts:
            opaque = native and Opaque in map(type, parts)
            self._transcript.add_assistant(
                Entry(index, "assistant", parts), has_opaque_parts=opaque
            )
            self._release_notices()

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
        elif not _is_finite(call.args):
            self._note("call_args", index, "NaN or infinity in tool arguments became null")
        name = self._tools.wire_names.get(call.name) or plain_name(call.name)
        if name != call.name:
            if call.name not in self._tools.wire_names:
                self._note("call_name", index, "a tool name that vendors refuse was changed")
            call = replace(call, name=name)
        self._used_ids.add(call.id)
        self._calls.append((given_id, index, call))
        return call

    def _new_id(self, given_id: str, index: int) -> str:
        # Ids come from a chain of digests. It goes on where it stopped, and a repeated id gets a
        # chain for each message, so that none is walked twice.
        seed = f"{given_id}/{index}" if given_id in self._used_ids else given_id
        digest = self._last_digests.get(seed, seed)
        while True:
            digest = self._last_digests[seed] = hashlib.sha256(digest.encode()).hexdigest()
            # The strictest targets take exactly nine letters and digits.
            candidate = long if self._valid_id(long := f"call_{digest[:24]}") else digest[:9]
            if candidate not in self._used_ids:
                self._used_ids.add(candidate)
                return candidate

    def _close_turn(self) -> None:
        if not (self._calls or self._results):
            return
        calls, results = self._calls, self._results
        self._calls, self._results = [], []
        afterwards: list[Entry] = []
        if [given_id for given_id, _, _ in calls] == [result.call_id for _, result in results]:
            for (_, _, call), (index, result) in zip(calls, results, strict=True):
                self._add_result(call, index, result, afterwards)
        else:
            self._match_results(calls, results, afterwards)
        for entry in afterwards:
            self._transcript.add_user(entry)
        self._release_notices()
        self._transcript.place_notices()

    def _match_results(
        self,
        calls: Sequence[tuple[str, int, ToolCall]],
        results: Sequence[tuple[int, ToolResult]],
        afterwards: list[Entry],
    ) -> None:
        """For a turn whose results are out of order, missing or left over."""
        # Reversed, so that of several results with one id, `pop` gives the earliest.
        unclaimed: dict[str, list[tuple[int, ToolResult]]] = {}
        for item in reversed(results):
            unclaimed.setdefault(item[1].call_id, []).append(item)
        for given_id, index, call in calls:
            if answers := unclaimed.get(given_id):
                self._add_result(call, *answers.pop(), afterwards)
            else:
                self._note("unanswered_call", index, f"call {call.id} was given an error result")
                self._transcript.add_result(Entry(index, "result", [Text(INTERRUPTED)], call, True))
        orphans = sorted(item for answers in unclaimed.values() for item in answers)
        afterwards += [self._as_text(index, result) for index, result in orphans]
        afterwards.sort(key=lambda entry: entry.index)

    def _add_result(
        self, call: ToolCall, index: int, result: ToolResult, afterwards: list[Entry]
    ) -> None:
        parts = self._input_parts(index, result)
        if not isinstance(result.content, str) and (
            moved := [part for part in parts if not self._stays_in(result, part)]
        ):
            self._note("result_media", index, "media in a result moved to a user message")
            parts = [part for part in parts if self._stays_in(result, part)]
            parts.append(Text("(attachments follow)"))
            label = Text(f"Attachments from tool call {call.id}:")
            afterwards.append(Entry(index, "user", [label, *moved]))
        parts = parts or [Text(NO_OUTPUT)]
        self._transcript.add_result(Entry(index, "result", parts, call, result.is_error))

    def _stays_in(self, result: ToolResult, part: Part) -> bool:
        if not isinstance(part, Image | Document):
            return True
        if isinstance(part, Image) and part.url:
            return False  # Fewer vendors fetch a URL in a result than in a user's message.
        takes = self._rules.result_media
        takes_media = takes == "always" or (takes == "on_success" and not result.is_error)
        return takes_media and part.media_type not in self._rules.types_refused_in_results

    def _as_text(self, index: int, result: ToolResult) -> Entry:
        self._note("orphan_result", index, "a result with no open call became text")
        label = Text(f"{'Error from' if result.is_error else 'Result of'} an earlier tool call:")
        return Entry(index, "user", [label, *self._input_parts(index, result)])


def _is_empty(part: Part) -> bool:
    if isinstance(part, Text):
        return not part.text or part.text.isspace()
    if isinstance(part, Image):
        return not (part.data or part.url)
    return isinstance(part, Document) and not part.data


def _is_finite(value: object) -> bool:
    """Whether JSON can hold every number in `value`."""
    if not isinstance(value, _CONTAINERS):
        return not isinstance(value, float) or math.isfinite(value)
    for item in value.values() if isinstance(value, dict) else value:
        if type(item) not in _ALWAYS_FINITE and not _is_finite(item):
            return False
    return True
