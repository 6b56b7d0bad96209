"""Which logs to read when none is named, and which of their calls to report on."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from warmwire.adapters.observe.explain.files import files_under
from warmwire.adapters.observe.logs.formats import FORMATS


class UsualPlace(NamedTuple):
    agent: str
    folder: Path
    logs: list[Path]


def usual_places(environment: Mapping[str, str], home: Path) -> list[UsualPlace]:
    """Each folder in which a known agent would keep its logs, and those that are there."""
    return [
        UsualPlace(
            agent.name,
            folder,
            [file for file in files_under(folder) if any(map(file.match, agent.patterns))],
        )
        for agent in dict.fromkeys(format.agent for format in FORMATS)
        if agent
        for folder in agent.folders(environment, home)
    ]


@dataclass(frozen=True, slots=True, kw_only=True)
class Selection:
    """The calls to report on. One that is left out still leaves its entry in the cache."""

    since: float = 0
    # Whole words of the project's path, in their order.
    project: str = ""
    # Part of a session's id. Its sub-agents come with it.
    session: str = ""

    def takes(self, sent_at: float, project: str, session_id: str) -> bool:
        return (
            sent_at >= self.since
            and (not self.session or _names(self.session, session_id))
            and (not self.project or _words(self.project) in _words(project))
        )


def _names(part: str, session_id: str) -> bool:
    # `conversation-1` is a whole name, and not the start of `conversation-12`.
    if re.fullmatch(r"conversation-\d+", part):
        return part == session_id
    # The report shortens both halves of a sub-agent's name.
    return all(half in session_id for half in part.split("/"))


@lru_cache(1024)
def _words(path: str) -> str:
    """Some agents name a project by its path with dashes, so all separators count as one."""
    return re.sub(r"[\W_]+", "-", f"-{path.casefold()}-")
