"""`warmwire explain`: reads logs, runs their calls through the ledger, and says what it found."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from warmwire.cli.explain import listing, overview
from warmwire.cli.explain.findings import Findings
from warmwire.cli.explain.sources import Sources
from warmwire.cli.options import AsJson, EnvFile, load_env_file


def explain(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files and folders.")],
    turns: Annotated[bool, typer.Option("--turns", help="List every turn.")] = False,
    as_json: AsJson = False,
    env_file: EnvFile = None,
) -> None:
    """Say what the model calls in a log cost, where the cache missed, and why.

    Reads Claude Code transcripts, claude-trace logs, HAR files and warmwire recordings.
    """
    load_env_file(env_file)
    with closing(Sources()) as sources, closing(Findings()) as findings:
        sources.read(paths)
        findings.judge(sources)
        if as_json:
            listing.print_json(sources, findings)
            return
        turns = turns or sources.are_recordings
        overview.print_overview(sources, findings, turns_follow=turns)
        if turns:
            listing.print_turns(findings, fold_single_calls=not sources.are_recordings)
