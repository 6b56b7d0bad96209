"""Builds the tap and `explain` on a container's settings, catalogue, clock and events."""

import asyncio
from collections.abc import Coroutine, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from warmwire.adapters.catalog.models_dev import ModelsDevCatalog
from warmwire.adapters.codec.dialects import Dialect
from warmwire.adapters.codec.target import Target, priced_at
from warmwire.adapters.observe.hooks.client import ClientHooks
from warmwire.adapters.observe.hooks.guard import HostGuard
from warmwire.adapters.observe.hooks.listener import CallListener
from warmwire.adapters.observe.targets import ForeignTargets
from warmwire.containers.live import Container
from warmwire.domain.models import ModelFacts

if TYPE_CHECKING:
    from warmwire.adapters.observe.explain.files import ShowProgress
    from warmwire.adapters.observe.explain.findings import Findings
    from warmwire.adapters.observe.explain.selection import Selection


def tap_hooks(container: Container, *, mark: bool = False) -> ClientHooks:
    """A tap's working parts, on a container that is theirs alone and needs no closing."""
    container._catalog_transport.override(None)
    guard, facts = HostGuard(), container._facts()
    targets = ForeignTargets(container.vendors(), lambda *model: _at_once(facts.model(*model)))
    events = guard.around(container.events())
    listener = CallListener(targets, container.clock(), events, container._default_cache())
    return ClientHooks(listener, guard, mark=mark)


@contextmanager
def explained(
    container: Container,
    paths: Sequence[Path],
    progress: "ShowProgress | None" = None,
    *,
    selection: "Selection | None" = None,
    named: bool = True,
    keep_turns: bool = True,
) -> Iterator["Findings"]:
    """What the logs at `paths` come to. It runs its own event loop, and closes the container."""
    # A program that only taps need not load the log readers.
    from warmwire.adapters.observe.explain.files import LogFiles, no_progress
    from warmwire.adapters.observe.explain.findings import Findings
    from warmwire.adapters.observe.logs.counts import Pricer

    runner = asyncio.Runner()
    facts_of = lru_cache(1024)(lambda *model: runner.run(_awaited_facts(container, *model)))
    # Made on first use, as a recording needs neither the settings nor the catalogue.
    targets = cache(lambda: ForeignTargets(container.vendors(), facts_of))

    def find_target(url: str, dialect: Dialect, model: str, sent_at: float) -> Target:
        return priced_at(targets().at(url, dialect, model), sent_at)

    with (
        runner,
        closing(LogFiles()) as logs,
        closing(Findings(logs, selection, keep_turns=keep_turns)) as findings,
    ):
        try:
            logs.read(paths, find_target, progress or no_progress, named=named)
            findings.judge(progress or no_progress, Pricer(find_target))
        finally:
            runner.run(_close(container))
        if facts_of.cache_info().currsize:
            findings.why_no_catalogue = _why_no_catalogue(container)
        yield findings


def _at_once(work: Coroutine[Any, Any, ModelFacts | None]) -> ModelFacts | None:
    """The value of a coroutine that waits for nothing, with or without an event loop running."""
    try:
        work.send(None)
    except StopIteration as done:
        return done.value  # type: ignore[no-any-return]
    work.close()
    raise RuntimeError("the catalogue tried to wait")


async def _awaited_facts(container: Container, vendor: str, model: str) -> ModelFacts | None:
    if isinstance(source := container.catalog(), ModelsDevCatalog):
        # Unlike a call, a report can wait for the catalogue to arrive.
        await source.names(vendor)
    return await container._facts().model(vendor, model)


async def _close(container: Container) -> None:
    await container.aclose()


def _why_no_catalogue(container: Container) -> str | None:
    if not isinstance(source := container.catalog(), ModelsDevCatalog) or source.has_copy:
        return None
    offline = container.settings().offline
    return "the setting `offline` is on" if offline else "a newer one could not be fetched"
