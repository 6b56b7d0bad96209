"""A coding agent that keeps logs: where they are, and what its user can do about the bill."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Remedy = Literal[
    "long",  # Cache for the long lifetime.
    "short",  # Cache for the short one.
    "keep_warm",  # Refresh the cache during a pause.
    "pause",  # Do not come back to a long conversation after its cache has expired.
    "switch",  # Do not switch models in mid-conversation.
    "steady",  # Do not change the tools, instructions or settings in mid-conversation.
    "summarise",  # Summarise sooner. `{tokens}` in its words is the size at which to do so.
]


@dataclass(frozen=True, slots=True, kw_only=True)
class Agent:
    """`folders` gives the usual places of its logs, from the environment and the home folder.

    The logs in them are the files, at any depth, whose path ends as one of the `patterns` does.
    `advice` holds a sentence for each remedy that is open to its user. No other is suggested.
    """

    name: str
    folders: Callable[[Mapping[str, str], Path], Iterable[Path]] = lambda environment, home: ()
    patterns: tuple[str, ...] = ("*.jsonl",)
    advice: Mapping[Remedy, str] = field(default_factory=dict, hash=False)
    # Other words for those remedies that its sub-agents have a setting of their own for.
    subagent_advice: Mapping[Remedy, str] = field(default_factory=dict, hash=False)
