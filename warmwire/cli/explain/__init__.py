"""`warmwire explain`: its arguments, then an `overview` with its `picture`, or a `listing`."""

from pathlib import Path
from typing import Annotated

import typer

from warmwire.adapters.observe.logs.formats import FORMAT_NAMES
from warmwire.cli import display
from warmwire.cli.explain import listing, overview
from warmwire.cli.options import AsJson, EnvFile, load_env_file
from warmwire.containers.live import Container
from warmwire.containers.observe import explained


def explain(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files and folders.")],
    turns: Annotated[bool, typer.Option("--turns", help="List every turn.")] = False,
    as_json: AsJson = False,
    env_file: EnvFile = None,
) -> None:
    load_env_file(env_file)
    with explained(Container(), paths, display.progress) as findings:
        if as_json:
            listing.print_json(findings)
            return
        unasked = all(format.lists_turns for format in findings.logs.files.values())
        overview.print_overview(findings, turns_follow=turns or unasked)
        if turns or unasked:
            listing.print_turns(findings, fold_single_calls=not unasked)


explain.__doc__ = f"""Say what the model calls in a log cost, where the cache missed, and why.

Reads {FORMAT_NAMES}.
"""
