import gc
import os
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from warmwire.cli import bench, chat, check, demo, explain, listings, watch
from warmwire.cli.display import note
from warmwire.domain.errors import ConfigError, ProviderError

_INTERRUPTED = 130

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(demo.demo)
app.command()(chat.chat)
app.command()(check.check)
app.command()(listings.providers)
app.command()(listings.models)
app.command()(explain.explain)
app.command(context_settings=watch.PASSES_OPTIONS_ON)(watch.watch)
app.command()(bench.bench)


@app.callback(invoke_without_command=True)
def root(
    context: typer.Context,
    show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """One provider port for LLM agents, with a prompt cache that explains its misses."""
    if show_version:
        print(f"warmwire {version('warmwire')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


def main() -> None:
    """Every failure is one line on stderr and a non-zero exit."""
    gc.freeze()  # What was imported stays, so no collection need look through it again.
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        status = app(prog_name="warmwire", standalone_mode=False)
    except (KeyboardInterrupt, typer.Abort):
        status = _INTERRUPTED
    except BrokenPipeError:
        # The reader has gone, as `head` does; Python would complain again when it flushes.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 1
    except Exception as error:
        note(f"warmwire: {_describe(error)}")
        status = getattr(error, "exit_code", 1)
    sys.exit(status)


def _describe(error: Exception) -> str:
    if hasattr(error, "format_message"):  # A usage error.
        return str(error.format_message())
    if isinstance(error, ProviderError) and (error.status or 0) >= 400:
        return f"{error} (HTTP {error.status})"
    expected = isinstance(error, ProviderError | ConfigError | AssertionError | OSError)
    return str(error) if expected else f"{type(error).__name__}: {error}"
