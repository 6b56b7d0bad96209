from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

import warmwire as ww
from warmwire.adapters.calls.explain import PastSend
from warmwire.adapters.calls.explain import explain as judge_all
from warmwire.adapters.recording import file
from warmwire.adapters.recording.replay import decoded
from warmwire.cli import display
from warmwire.cli.options import AsJson
from warmwire.domain.cache.ledger import ending_of

_NO_ADVICE = "No lifetime advice: that takes a known lifetime and price, and a cacheable prompt."
# Requests that name no session are read as one conversation.
_UNNAMED = "(no session_id)"


class _Turn:
    def __init__(self, number: int, exchange: file.Exchange) -> None:
        encoded, outcome = decoded(exchange)
        self.number, self.exchange, self.outcome = number, exchange, outcome
        self.past = PastSend(
            session_id=exchange.request["session_id"] or _UNNAMED,
            send=encoded.as_send(str(number), exchange.sent_at),
            ending=ending_of("done", outcome)
            if isinstance(outcome, ww.Result)
            else ending_of("failed", outcome.partial),
            ended_at=exchange.sent_at + exchange.response.ended_at,
            declared=exchange.declared,
        )

    def row(self) -> list[Any]:
        if isinstance(self.outcome, ww.ProviderError):
            return [str(self.number), *"----", "", f"failed: {self.outcome.kind}"]
        result = replace(self.outcome, cache=self.past.report or self.outcome.cache)
        return display.turn_row(self.number, result, "keep-warm" if self.exchange.refresh else None)

    def as_json(self) -> dict[str, Any]:
        outcome, exchange, session_id = self.outcome, self.exchange, self.past.session_id
        head = {"session_id": session_id, "provider": exchange.vendor.id, "model": exchange.model}
        if isinstance(outcome, ww.ProviderError):
            return head | {"error": outcome.kind}
        return head | {"usage": outcome.usage, "cost": outcome.cost, "cache": self.past.report}


def explain(
    recording: Annotated[Path, typer.Argument(metavar="FILE")], as_json: AsJson = False
) -> None:
    """Give the cache verdict for each turn of a recording, and advice on lifetimes."""
    turns = [_Turn(number, e) for number, e in enumerate(file.read(recording), start=1)]
    if not turns:
        raise ww.ConfigError(f"{recording} holds no exchange")
    summaries = judge_all([turn.past for turn in turns])
    if as_json:
        display.print_json({"turns": [turn.as_json() for turn in turns], "sessions": summaries})
        return
    for session_id, summary in summaries.items():
        own = [turn for turn in turns if turn.past.session_id == session_id]
        display.say(f"Session {session_id}", "bold")
        display.print_table(display.TURN_COLUMNS, (turn.row() for turn in own))
        for turn in own:
            if isinstance(turn.outcome, ww.ProviderError):
                display.say(f"Turn {turn.number}: {turn.outcome}")
            elif turn.past.report and turn.past.report.status == "miss":
                display.explain_miss(turn.number, turn.past.report)
        display.say(str(summary))
        display.say(str(summary.advice or _NO_ADVICE))
