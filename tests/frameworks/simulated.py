"""A blocking client over a simulated vendor, and what it was sent."""

import json
from contextlib import contextmanager

import warmwire as ww
from warmwire import sync, testing

CLAUDE, GPT, DEEPSEEK = "anthropic/claude-sonnet-5", "openai/gpt-5.5", "deepseek/deepseek-v4-pro"
RULES = "You know the weather, and answer briefly. " * 200
THOUGHT = "I should look it up."
LOOP = [[ww.Thinking(THOUGHT), ww.ToolCall("call_1", "weather", {"city": "Oslo"})], "Sunny."]


@contextmanager
def blocking_client(vendor, **overrides):
    fakes = {"keys": testing.FakeKeyStore(), "catalog": testing.FakeCatalog(), **overrides}
    with sync.connect(ww.Settings(), transport=vendor, clock=vendor.clock, **fakes) as client:
        yield client


def sent(vendor, index=-1):
    return json.loads(vendor.requests[index].body)


def weather(city: str) -> str:
    """The weather in a city."""
    return f"Sunny in {city}."
