"""A host that is declared by URL, and refuses whichever bodies its rules object to."""

import json
from contextlib import asynccontextmanager

import warmwire as ww
from tests.traffic import READ, Canned, Tape, as_json, stream_of
from warmwire import testing

CHAT, RESPONSES, MESSAGES, GEMINI = (
    "openai-chat",
    "openai-responses",
    "anthropic-messages",
    "gemini",
)
_SPEAKS_LIKE = {CHAT: "deepseek", RESPONSES: "openai", MESSAGES: "anthropic", GEMINI: "gemini"}
_EVENTS = {"content-type": "text/event-stream"}
# A tool loop that another model began.
LOOP = [
    ww.User("Hi"),
    ww.Assistant([ww.ToolCall("call_1", READ.name, {})], provider="other", model="m"),
    ww.ToolResult("call_1", "x"),
]


def no(message, status=400, **fields):
    return as_json({"error": {"message": message, **fields}}, status)


def has(text):
    return lambda body: text in json.dumps(body, separators=(",", ":"))


class Host:
    """Each rule is a test of the body, and the response to a body that fails it."""

    def __init__(self, *rules, dialect=CHAT, says="{}", spec="host/m", **record):
        self.bodies, self.events, self.clock = [], testing.EventLog(), testing.FakeClock()
        self._rules, self._spec = rules, spec
        self._good = Canned(stream_of(_SPEAKS_LIKE[dialect], says), headers=_EVENTS)
        record |= {"dialect": dialect, "base_url": "http://127.0.0.1:9/v1"}
        self._settings = ww.Settings(vendors={"host": record})

    @asynccontextmanager
    async def send(self, request):
        self.bodies.append(body := json.loads(request.body))
        refusals = (response for objects, response in self._rules if objects(body))
        async with Tape(next(refusals, self._good)).send(request) as response:
            yield response

    @asynccontextmanager
    async def provider(self):
        edges = {"transport": self, "events": self.events, "clock": self.clock}
        async with testing.connect(self._settings, **edges) as client:
            yield client.provider(self._spec)

    async def sends(self, *requests):
        """How many sends each request takes, made in turn by one client."""
        async with self.provider() as provider:
            return [(await provider.stream(r).collect()).attempts for r in requests]
