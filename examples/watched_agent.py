"""A program on the anthropic SDK that breaks its own cache with the time. It needs no key.

warmwire watch examples/watched_agent.py
"""

import anthropic
from anthropic.types import MessageParam

from warmwire.testing import SimulatedVendor

RULES = "You are a patient tutor of arithmetic. " * 400

with SimulatedVendor(["56.", "28."]).listen() as url:
    client = anthropic.Anthropic(base_url=url, api_key="simulated")
    messages: list[MessageParam] = []
    for minute, question in enumerate(("What is 7 times 8?", "And half of that?")):
        messages.append({"role": "user", "content": question})
        system = f"It is 10:0{minute}. {RULES}"
        reply = client.messages.create(
            model="claude-sonnet-5",
            max_tokens=100,
            system=[{"type": "text", "text": system, "cache_control": {"type": "ephemeral"}}],
            messages=messages,
        )
        messages.append({"role": "assistant", "content": reply.content})
