"""What refusals have taught a client about one model, and how that changes its requests."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from xxhash import xxh3_64_intdigest

from warmwire.adapters.codec.ask import Ask
from warmwire.adapters.codec.mending.circumstances import circumstances_of
from warmwire.adapters.codec.request import Encoded
from warmwire.adapters.codec.target import Target
from warmwire.domain.history.entries import Repair
from warmwire.domain.history.messages import Assistant, Message, parts_of
from warmwire.domain.models import ModelFacts
from warmwire.domain.request import Request

_MOST_LESSONS = 256
# A lesson adds to these lists, and replaces any other setting.
_LISTS = ("quirks.lacks", "quirks.omits", "quirks.refused_keywords")


@dataclass(frozen=True, slots=True, kw_only=True)
class Lesson:
    """What one refusal taught: facts about the model, or that some replies' reasoning is stale.

    `settings` are named as under `vendors.ID.models.NAME`, such as `quirks.temperature`.
    """

    choice: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)
    stale: tuple[int, ...] = ()
    unmarked: frozenset[str] = frozenset()
    # The circumstances of the refusal, all of which a later request must share.
    when: frozenset[str] = frozenset()
    # Whether the vendor itself named them, so that the settings would be wrong anywhere else.
    is_exception: bool = False
    # What the refusal is evidence about: the model, one session, one block of it, or one call.
    reach: Literal["model", "session", "block", "call"] = "model"
    # Whether to put it to the test again before long, as it is dear or may be a misreading.
    lapses: bool = False

    def applied_to(self, target: Target) -> Target:
        record: dict[str, dict[str, Any]] = {}
        facts = {}
        for name, value in self.settings.items():
            table, dot, key = name.partition(".")
            if name in _LISTS:
                value = tuple(dict.fromkeys((*getattr(target.vendor.quirks, key), *value)))
            if dot:
                record.setdefault(table, {})[key] = value
            else:
                facts[name] = value
        known = replace(target.facts or ModelFacts(), **facts) if facts else target.facts
        return replace(target, vendor=target.vendor.changed(record), facts=known)

    def as_repair(self, target: Target) -> "Mend":
        path, quirks = f"settings.{self.choice}", target.vendor.quirks
        values = {
            name: json.dumps(getattr(quirks, name.partition(".")[2]) if name in _LISTS else value)
            for name, value in self.settings.items()
        }
        if self.reach in ("block", "call") or self.is_exception:
            changes = [f"{name} = {value}" for name, value in values.items()]
            changes += [f"no cache marker on {block}" for block in sorted(self.unmarked)]
            detail = f"changed after a refusal of such a request: {', '.join(changes)}"
            return Mend(kind="mended", path=path, detail=detail, settings=())
        vendor = json.dumps(target.vendor.id) if "." in target.vendor.id else target.vendor.id
        table = f"vendors.{vendor}.models.{json.dumps(target.model)}"
        lines = tuple(f"{table}.{name} = {value}" for name, value in values.items())
        detail = f"changed after a refusal; to make that permanent, set {' and '.join(lines)}"
        return Mend(kind="mended", path=path, detail=detail, settings=lines)

    def joined_with(self, other: "Lesson") -> "Lesson":
        both = self.settings.keys() & other.settings.keys() & set(_LISTS)
        lists = {name: (*self.settings[name], *other.settings[name]) for name in both}
        return replace(
            self,
            settings={**self.settings, **other.settings, **lists},
            when=self.when | other.when,
            is_exception=self.is_exception or other.is_exception,
            lapses=self.lapses or other.lapses,
        )

    def outdates(self, old: "Lesson") -> bool:
        replaced = self.settings.keys() - _LISTS
        return old.settings.keys() <= replaced and self.when <= old.when and not old.unmarked


@dataclass(frozen=True, slots=True, kw_only=True)
class Mend(Repair):
    """A repair that a refusal taught. `settings` are the lines of TOML that make it permanent."""

    settings: tuple[str, ...]


class ModelLessons:
    """All the lessons about one model. It never changes; a new lesson makes a new one."""

    def __init__(self, lessons: tuple[Lesson, ...] = ()) -> None:
        self._all = lessons[-_MOST_LESSONS:]
        self._stale = {digest for lesson in self._all for digest in lesson.stale}
        self._lessons: list[Lesson] = []
        for lesson in self._all:
            self._lessons = [old for old in self._lessons if not lesson.outdates(old)]
            self._lessons += [lesson] if lesson.settings or lesson.unmarked else []
        self._unmarked = frozenset(block for lesson in self._all for block in lesson.unmarked)
        self._conditions = frozenset(name for lesson in self._all for name in lesson.when)
        self._narrowed: dict[frozenset[str], ModelLessons] = {}
        self._taught: tuple[Target, Target] | None = None

    def and_also(self, lesson: Lesson) -> "ModelLessons":
        # Calls that were refused together all bring the same lesson.
        return ModelLessons((*(other for other in self._all if other != lesson), lesson))

    def holding_for(self, ask: Ask) -> "ModelLessons":
        """Those whose conditions `ask` meets."""
        if not self._conditions:
            return self
        met = self._conditions & circumstances_of(ask)
        if met not in self._narrowed:
            self._narrowed[met] = ModelLessons(tuple(one for one in self._all if one.when <= met))
        return self._narrowed[met]

    def applied_to(self, ask: Ask) -> Ask:
        if not self._all:
            return ask
        request, target = self._without_stale_reasoning(ask.request), self._taught_to(ask.target)
        return replace(ask, request=request, target=target, unmarked=ask.unmarked | self._unmarked)

    def _taught_to(self, target: Target) -> Target:
        if not self._lessons:
            return target
        if self._taught is None or self._taught[0] != target:
            taught = target
            for lesson in self._lessons:
                taught = lesson.applied_to(taught)
            self._taught = (target, taught)
        return self._taught[1]

    def _without_stale_reasoning(self, request: Request) -> Request:
        """A reply that has lost its origin is sent as another vendor's is: without its state."""
        if not self._stale:
            return request
        messages = [
            replace(message, dialect=None)
            if isinstance(message, Assistant) and state_digest(message) in self._stale
            else message
            for message in request.history
        ]
        return replace(request, messages=messages)

    def reported_in(self, encoded: Encoded) -> Encoded:
        if not self._lessons:
            return encoded
        mends = [lesson.as_repair(encoded.ask.target) for lesson in self._lessons]
        return replace(encoded, repairs=(*mends, *encoded.repairs))


def state_digest(message: Message) -> int | None:
    """A hash of what the vendor attached to a reply and wants back, if it attached anything."""
    if not (isinstance(message, Assistant) and message.dialect):
        return None
    states = [state for part in parts_of(message) if (state := getattr(part, "state", None))]
    return xxh3_64_intdigest(json.dumps(states, default=repr).encode()) if states else None
