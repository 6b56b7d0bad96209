"""A thinking block's signature covers its text, and names the conversation that led to it."""

import hashlib
from collections.abc import Iterable

from warmwire.adapters.simulator.models import Model
from warmwire.adapters.simulator.prompt import PromptBlock, seal


class ConversationHash:
    """A running hash of the tools, the system prompt and the messages, thinking aside."""

    def __init__(self, blocks: Iterable[PromptBlock] = ()) -> None:
        self._digest = hashlib.sha256()
        self.extend(blocks)

    def extend(self, blocks: Iterable[PromptBlock]) -> None:
        for block in blocks:
            if block.kind not in ("settings", "thinking"):
                block.feed(self._digest)

    @property
    def name(self) -> str:
        return self._digest.hexdigest()[:16]


def sign(thinking: str, conversation: str, model: Model) -> str:
    return seal(thinking, model) + conversation
