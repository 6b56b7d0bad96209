"""`warmwire explain`: its arguments, then an `overview` with its `picture`, or a `listing`."""

import os
import re
import time
from collections.abc import Iterable, Sequence
from contextlib import closing, redirect_stdout
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, TextIO

import typer

from warmwire.adapters.observe.explain.files import LogFiles, no_progress
from warmwire.adapters.observe.explain.findings import Findings
from warmwire.adapters.observe.explain.selection import Selection, UsualPlace, usual_places
from warmwire.adapters.observe.logs.call import LoggedCall
from warmwire.adapters.observe.logs.formats import FORMAT_NAMES
from warmwire.cli import display
from warmwire.cli.explain import listing, overview, what_to_do
from warmwire.cli.options import AsJson, EnvFile, load_env_file
from warmwire.containers.live import Container
from warmwire.containers.observe import explained
from warmwire.domain.errors import ConfigError
from warmwire.domain.text import counted

_SECONDS = {"h": 3600, "d": 86_400, "w": 604_800}
_PATHS = "Files and folders. With none, the usual places of the known agents."
_SINCE = "Only calls from this date or time in UTC, or from this long ago: 2026-05-01, 12h, 7d, 2w."
_PROJECT = "Only calls made in a folder of this name or path, or below it."
_SESSION = "Only the session with this in its id, and its sub-agents, with every turn."


def explain(
    paths: Annotated[list[Path] | None, typer.Argument(metavar="[PATH]...", help=_PATHS)] = None,
    since: Annotated[str, typer.Option(metavar="WHEN", help=_SINCE)] = "",
    project: Annotated[str, typer.Option(metavar="NAME", help=_PROJECT)] = "",
    session: Annotated[str, typer.Option(metavar="ID", help=_SESSION)] = "",
    turns: Annotated[bool, typer.Option("--turns", help="List every turn.")] = False,
    as_json: AsJson = False,
    env_file: EnvFile = None,
) -> None:
    load_env_file(env_file)
    if project.partition(os.sep)[0] in (".", ".."):
        project = os.path.abspath(project)
    selection = Selection(since=_moment(since) if since else 0, project=project, session=session)
    turns = turns or bool(session)
    with explained(
        Container(),
        paths or _usual_logs(),
        display.progress,
        selection=selection,
        named=bool(paths),
        keep_turns=turns or as_json,
    ) as findings:
        if not findings.totals.conversations and selection != Selection():
            given = {"--since": since, "--project": project, "--session": session}
            asked = " ".join(f"{option} {value}" for option, value in given.items() if value)
            raise ConfigError(f"{asked} matches none of {counted(findings.logs.count, 'call')}")
        if as_json:
            listing.print_json(findings)
        else:
            _print(
                findings, turns=turns, hints=["Add --turns, or --session ID, to list the turns."]
            )


explain.__doc__ = f"""Say what a log's model calls cost, where the cache missed, and what to do.

Reads {FORMAT_NAMES}.
"""


def print_report(
    calls: Iterable[LoggedCall], stream: TextIO, *, title: str, turns: bool = False
) -> None:
    """The report on calls that are already at hand. Meanwhile, `sys.stdout` is `stream`."""
    with (
        closing(LogFiles()) as logs,
        closing(Findings(logs, keep_turns=turns)) as findings,
        redirect_stdout(stream),
    ):
        logs.take_all(calls, title)
        findings.judge(no_progress)
        if logs.count:
            _print(findings, turns=turns, title=title)
        else:
            display.say(f"{title}: no model calls")


def _print(findings: Findings, *, turns: bool, title: str = "", hints: Sequence[str] = ()) -> None:
    unasked = all(format.lists_turns for _, format in findings.logs.files)
    overview.print_overview(findings, title=title, notes=() if turns or unasked else hints)
    if turns or unasked:
        listing.print_turns(findings, fold_single_calls=not unasked)
    what_to_do.print_advice(findings.totals)


def _usual_logs() -> list[Path]:
    places = usual_places(os.environ, Path.home())
    for place in places:
        display.note(_looked_in(place))
    if logs := [log for place in places for log in place.logs]:
        return logs
    raise ConfigError("no logs are in the usual places; name a file or a folder")


def _looked_in(place: UsualPlace) -> str:
    folder, home = place.folder, Path.home()
    short = Path("~", folder.relative_to(home)) if folder.is_relative_to(home) else folder
    found = counted(len(place.logs), "file") if place.logs else "nothing"
    return f"Looked for {place.agent} in {short}: {found}"


def _moment(text: str) -> float:
    if ago := re.fullmatch(r"([0-9]{1,6}) ?([hdw])", text.strip().lower()):
        return time.time() - int(ago[1]) * _SECONDS[ago[2]]
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise ConfigError(
            f"--since is {text!r}; give a date such as 2026-05-01, or an age such as 12h, 7d or 2w"
        ) from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
