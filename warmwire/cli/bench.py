import asyncio
import re
import statistics
import time
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec
import typer

import warmwire as ww
from warmwire.adapters.codec.vendors import Vendor
from warmwire.adapters.recording import file
from warmwire.adapters.recording.replay import Playback, catalog_of
from warmwire.cli.display import print_json, say
from warmwire.cli.options import AsJson
from warmwire.containers.settings import IsolatedSettings


@dataclass(slots=True)
class _Round:
    """CPU seconds in all, and those from the first delta of each turn to its end."""

    total: float = 0.0
    after_first_delta: float = 0.0
    deltas: int = 0
    chunks: int = 0


class _CuedTransport:
    """A transport that plays whichever response it was last handed."""

    playback: Playback

    def send(self, request: ww.HttpRequest) -> AbstractAsyncContextManager[ww.HttpResponse]:
        return self.playback.send(request)


def bench(
    recording: Annotated[Path, typer.Argument(metavar="FILE")],
    rounds: Annotated[int, typer.Option(min=1, help="Replays to take the median of.")] = 20,
    as_json: AsJson = False,
) -> None:
    """Replay a recording, and report this layer's own CPU for each chunk and each turn."""
    exchanges = [exchange for exchange in file.read(recording) if not exchange.refresh]
    if not exchanges:
        raise ww.ConfigError(f"{recording} holds no exchange")
    # The first round pays for imports and warm-up, and is not counted.
    _, *measured = [asyncio.run(_replay(exchanges)) for _ in range(rounds + 1)]
    per_turn = statistics.median(r.total for r in measured) / len(exchanges) * 1e6
    per_chunk = statistics.median(r.after_first_delta for r in measured) * 1e6
    deltas, chunks = measured[0].deltas, measured[0].chunks
    if as_json:
        print_json(
            {
                "turns": len(exchanges),
                "chunks": chunks,
                "rounds": rounds,
                "cpu_us_per_turn": round(per_turn, 1),
                "cpu_us_per_chunk": round(per_chunk / deltas, 2) if deltas else None,
            }
        )
        return
    say(f"Turns: {len(exchanges)}; chunks: {chunks:,}; replays: {rounds}. Medians, with no HTTP.")
    say(f"CPU per turn:  {per_turn:,.0f} µs")
    say(f"CPU per chunk: {f'{per_chunk / deltas:,.2f} µs' if deltas else 'no reply was streamed'}")


async def _replay(exchanges: list[file.RecordedExchange]) -> _Round:
    cue, measured = _CuedTransport(), _Round()
    # The other commands start sooner without the simulator.
    from warmwire.containers.fake import FakeContainer

    container = FakeContainer(
        transport=cue,
        catalog=catalog_of(exchanges),
        settings=IsolatedSettings(max_attempts=1, tracing=False),
    )
    container.extra_vendors.add_args(*_vendors(exchanges))
    client = container.client()
    for exchange in exchanges:
        provider = client.provider(exchange.vendor.id, fallback=())
        request, cue.playback = exchange.load_request(), Playback(exchange.response)
        await provider.prepare(request)  # A long-lived client has met the model before.
        started = time.process_time()
        with suppress(ww.ProviderError):
            if exchange.stream:
                await _read(provider.stream(request), measured)
            else:
                await provider.execute(request)
        measured.total += time.process_time() - started
    await container.aclose()
    return measured


async def _read(stream: ww.Stream, measured: _Round) -> None:
    started, deltas = 0.0, 0
    async for chunk in stream:
        measured.chunks += 1
        if isinstance(chunk, ww.TextDelta | ww.ThinkingDelta | ww.ToolCallDelta):
            started, deltas = started or time.process_time(), deltas + 1
    if deltas:
        measured.after_first_delta += time.process_time() - started
        measured.deltas += deltas


def _vendors(exchanges: list[file.RecordedExchange]) -> list[Vendor]:
    """Each vendor as recorded, with what held for each of its models."""
    by_model = {(e.vendor.id, e.model): e.vendor for e in exchanges}
    return [
        msgspec.structs.replace(
            vendor,
            generations=tuple(
                (f"^{re.escape(model)}$", msgspec.to_builtins(record))
                for (owner, model), record in by_model.items()
                if owner == vendor.id
            ),
        )
        for vendor in by_model.values()
    ]
