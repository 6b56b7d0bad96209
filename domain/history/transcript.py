"""Puts entries in an order that the target accepts, with filler turns where it needs them.

A notice, which is a `System` or a `ToolChange`, waits for the first place that can take it and
never moves afterwards. If what comes next may not follow it, a filler turn goes between them.
"""

from collections import deque
from collections.abc import Collection, Sequence

from warmwire.domain.history.entries import Entry, HistoryRules, Note
from warmwire.domain.history.messages import Document, Opaque, Part, Text, Thinking

CONTINUE = "Continue."
BRIDGE = "."

_NOTICES = ("system", "tools")


class Transcript:
    """The entries so far, and the little that decides what may come next."""

    def __init__(self, rules: HistoryRules, note: Note) -> None:
        self.entries: list[Entry] = []
        self._rules = rules
        self._note = note
        self._waiting: deque[Entry] = deque()
        self._after_results = False
        # A reply that the vendor paused, and the starts of its runs that have no result yet.
        self._paused: Entry | None = None
        self._open_runs: dict[str, Part] = {}

    @property
    def is_paused(self) -> bool:
        return self._paused is not None

    def resume(self, last_entry: Entry, after_results: bool) -> None:
        self.entries, self._after_results = [last_entry], after_results

    def at_rest(self) -> tuple[Entry, bool] | None:
        """What `resume` takes, if nothing is pending and it is the assistant's turn."""
        if self._waiting or self._paused or self._last_role() in (None, "assistant"):
            return None
        return self.entries[-1], self._after_results

    def add_result(self, entry: Entry) -> None:
        self.entries.append(entry)
        self._after_results = True

    def add_user(self, entry: Entry) -> None:
        if self._paused:
            self._end_pause()
        if self._needs_bridge(entry):
            self._note("assistant_turn", entry.index, f"the assistant turn {BRIDGE!r} was added")
            self._add_reply(Entry(entry.index, "assistant", [Text(BRIDGE)], is_filler=True))
        self.entries.append(entry)

    def add_assistant(self, entry: Entry, *, has_opaque_parts: bool) -> None:
        starts, ends = self._runs_in(entry.parts) if has_opaque_parts else ({}, {})
        resumes = self._paused and ends.keys() >= self._open_runs.keys()
        if self._paused:
            self._end_pause(finished=ends)
        if not resumes:
            self._make_way(entry.index, for_a_reply=True)
        self._add_reply(entry)
        if starts or ends:
            self._open_runs = {run: start for run, start in starts.items() if run not in ends}
            if self._open_runs or entry.parts[-1] in ends.values():
                self._paused = entry

    def add_notice(self, entry: Entry) -> None:
        self._waiting.append(entry)

    def place_notices(self) -> None:
        """Add the notices that are waiting, as far as they may stand here."""
        while self._waiting and not self._paused and self._may_stand_here(self._waiting[0]):
            entry = self._waiting.popleft()
            if entry.role == "user":
                self.add_user(entry)
            else:
                self.entries.append(entry)

    def finish(self) -> list[Entry]:
        if self.entries and not self._paused:
            self._make_way(self.entries[-1].index)
            self._trim_prefill(self.entries[-1])
        return self.entries

    def _add_reply(self, entry: Entry) -> None:
        self.entries.append(entry)
        self._after_results = False

    def _last_role(self) -> str | None:
        return self.entries[-1].role if self.entries else None

    def _may_stand_here(self, notice: Entry) -> bool:
        if notice.role in _NOTICES and self._rules.system_turns == "after_user":
            return self._last_role() not in (None, "assistant")
        return notice.role != "assistant" or bool(self.entries)

    def _needs_bridge(self, user: Entry) -> bool:
        rules = self._rules
        if rules.system_turns == "after_user" and self._last_role() in _NOTICES:
            return True
        if rules.alternates and self._last_role() == "user":
            return True
        if not self._after_results or rules.after_results == "anything":
            return False
        return rules.after_results == "nothing" or any(type(p) is Document for p in user.parts)

    def _make_way(self, index: int, *, for_a_reply: bool = False) -> None:
        """Add a user turn where the target would refuse to let the assistant speak next."""
        if self._waiting:
            self.place_notices()
        if self.entries:
            needs_user = self._rules.ends_with_user or (self._rules.alternates and for_a_reply)
            needed = needs_user and self.entries[-1].role == "assistant"
        else:
            needed = self._rules.starts_with_user or self._rules.alternates
        if needed or self._waiting:
            self._note("user_turn", index, f"the user turn {CONTINUE!r} was added")
            self.add_user(Entry(index, "user", [Text(CONTINUE)]))
            self.place_notices()

    def _trim_prefill(self, last: Entry) -> None:
        if not (self._rules.trims_prefill and last.role == "assistant"):
            return
        *earlier, end = last.parts
        if isinstance(end, Text) and end.text != end.text.rstrip():
            last.parts = [*earlier, Text(end.text.rstrip(), state=end.state)]
            self._note("whitespace", last.index, "the whitespace that ends the history was trimmed")

    def _runs_in(self, parts: Sequence[Part]) -> tuple[dict[str, Part], dict[str, Part]]:
        """The parts that start a run on the vendor's side, and those that end one, by its id."""
        found: dict[str, dict[str, Part]] = {"start": {}, "end": {}}
        run_edge = self._rules.run_edge
        for part in parts:
            if run_edge and isinstance(part, Opaque) and (edge := run_edge(part)):
                found[edge[0]][edge[1]] = part
        return found["start"], found["end"]

    def _end_pause(self, finished: Collection[str] = ()) -> None:
        """Drop the runs that will never get a result, as the vendor refuses to go past one."""
        paused, self._paused = self._paused, None
        abandoned = [start for run, start in self._open_runs.items() if run not in finished]
        self._open_runs = {}
        if not (paused and abandoned):
            return
        self._note("open_search", paused.index, "a search that was never finished was dropped")
        paused.parts = _without(paused.parts, abandoned)
        if not paused.parts:
            self.entries.remove(paused)


def _without(parts: Sequence[Part], dropped: Sequence[Part]) -> list[Part]:
    """`parts` less `dropped`, and less thinking that would then touch other thinking or end it."""
    kept: list[Part] = []
    after_gap = False
    for part in parts:
        if part in dropped:
            after_gap = True
        elif not (after_gap and kept and type(part) is type(kept[-1]) is Thinking):
            kept.append(part)
            after_gap = False
    while kept and isinstance(kept[-1], Thinking):
        kept.pop()
    return kept
