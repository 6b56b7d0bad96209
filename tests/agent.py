"""A conversation against the simulated vendor, for tests of the cache."""

from contextlib import asynccontextmanager

import warmwire as ww
from tests.traffic import LONG, READ
from warmwire import testing


class Agent:
    def __init__(self, client, vendor, events, spec):
        self.client, self.vendor, self.events, self.clock = client, vendor, events, vendor.clock
        self.provider = client.provider(spec)
        self.history = [ww.User("Start")]
        self.options = {"system": LONG, "tools": [READ], "session_id": "s"}

    def request(self, **changes):
        return ww.Request(self.history, **self.options | changes)

    async def turn(self, **changes):
        """Send the history, append the reply and a new question, and give the verdict."""
        self.sent = self.request(**changes)
        self.result = await self.provider.execute(self.sent)
        self.history += [self.result.message, ww.User(f"More {len(self.history)}. " * 80)]
        return self.result.cache

    async def summary(self):
        return await self.client.sessions.summary("s")


@asynccontextmanager
async def agent(spec="anthropic/claude-sonnet-5", *, cache=None, **settings):
    vendor, events = testing.SimulatedVendor(cache=cache), testing.EventLog()
    async with testing.connect(ww.Settings(**settings), transport=vendor, events=events) as client:
        yield Agent(client, vendor, events, spec)
