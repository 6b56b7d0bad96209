import asyncio
from pathlib import Path
from typing import Annotated, Any

import typer

import warmwire as ww
from warmwire.adapters.recording import file
from warmwire.cli import display
from warmwire.cli.options import AsJson
from warmwire.containers.review import Turn, review

_NO_ADVICE = "No lifetime advice: that takes a known lifetime and price, and a cacheable prompt."


def explain(
    recording: Annotated[Path, typer.Argument(metavar="FILE")], as_json: AsJson = False
) -> None:
    """Give the cache verdict for each turn of a recording, and advice on lifetimes."""
    turns, summaries = asyncio.run(review(file.read(recording)))
    if not turns:
        raise ww.ConfigError(f"{recording} holds no exchange")
    if as_json:
        display.print_json({"turns": [_as_json(turn) for turn in turns], "sessions": summaries})
        return
    for session_id, summary in summaries.items():
        own = [(n, turn) for n, turn in enumerate(turns, start=1) if turn.session_id == session_id]
        display.say(f"Session {session_id}", "bold")
        display.print_table(display.TURN_COLUMNS, (_row(number, turn) for number, turn in own))
        for number, turn in own:
            if isinstance(turn.outcome, ww.ProviderError):
                display.say(f"Turn {number}: {turn.outcome}")
            elif turn.outcome and turn.outcome.cache.status == "miss":
                display.explain_miss(number, turn.outcome.cache)
        display.say(str(summary))
        display.say(str(summary.advice or _NO_ADVICE))


def _row(number: int, turn: Turn) -> list[Any]:
    if isinstance(turn.outcome, ww.Result):
        return display.turn_row(
            number, turn.outcome, "keep-warm" if turn.recorded.refresh else None
        )
    return [str(number), *"----", "", f"failed: {turn.outcome and turn.outcome.kind}"]


def _as_json(turn: Turn) -> dict[str, Any]:
    outcome, recorded = turn.outcome, turn.recorded
    head = {"session_id": turn.session_id, "provider": recorded.vendor.id, "model": recorded.model}
    if isinstance(outcome, ww.Result):
        cache = None if recorded.refresh else outcome.cache
        return head | {"usage": outcome.usage, "cost": outcome.cost, "cache": cache}
    return head | {"error": outcome and outcome.kind}
