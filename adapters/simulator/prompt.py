"""A request as the vendor sees it, whatever the dialect: a row of blocks and what was asked."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import msgspec

from warmwire.adapters.simulator.models import Model
from warmwire.adapters.simulator.shapes import Json

# There is no tokenizer here: every count is an estimate from these three numbers.
BYTES_PER_TOKEN = 3.5
MEDIA_TOKENS = 1500
REPLY_CUE_TOKENS = 3

MINUTE, HOUR = 60, 3600
Mode = Literal["markers", "breakpoints", "automatic", "off"]

_MEDIA = {"image", "image_url", "input_image", "document", "file", "input_file", "input_audio"}
_NOT_PREFIX = {"cache_control", "prompt_cache_breakpoint"}


def estimate(content: bytes) -> int:
    return math.ceil(len(content) / BYTES_PER_TOKEN)


@dataclass(slots=True)
class PromptBlock:
    """`label` and `content` both identify a block, but only content can match in part."""

    kind: str
    label: bytes
    content: bytes = b""
    tokens: int = 0
    marker: int | None = None  # The lifetime asked for, in seconds.

    @classmethod
    def of(cls, kind: str, label: object, text: str) -> "PromptBlock":
        content = text.encode()
        return cls(kind, msgspec.json.encode([kind, label]), content, estimate(content))

    @classmethod
    def from_json(cls, kind: str, label: object, fields: Json) -> "PromptBlock":
        """The API parses a block's own fields, so only the order of nested keys counts."""
        kept = {k: v for k, v in sorted(fields.items()) if v is not None and k not in _NOT_PREFIX}
        if kind in _MEDIA:
            return cls(kind, msgspec.json.encode([label, kept]), tokens=MEDIA_TOKENS)
        return cls.of(kind, label, msgspec.json.encode(kept).decode())

    @classmethod
    def settings(cls, *values: object) -> "PromptBlock":
        """Weighs nothing, but a change loses the cache from here on."""
        return cls("settings", msgspec.json.encode(values, order="sorted"))

    def feed(self, digest: "hashlib._Hash") -> None:
        # 0xFF occurs in no UTF-8, so blocks cannot run into each other.
        digest.update(b"\xff%b\xff%b" % (self.label, self.content))


@dataclass(frozen=True, slots=True)
class Caching:
    mode: Mode
    minimum: int
    lifetime: float = 5 * MINUTE  # For entries that no marker asked for.
    rounding: int = 128
    lookback: int = 20
    joins_runs: bool = False
    implicit: bool = False


@dataclass(frozen=True, slots=True)
class Prompt:
    model: Model
    blocks: Sequence[PromptBlock]
    caching: Caching
    stream: bool
    limit: int | None  # 0 is a pre-warm.
    tools: Sequence[str]
    forced_tool: str | None
    uncached_tokens: int = 0
    reports_usage: bool = True
    namespaced_tools: Sequence[str] = ()
    limit_field: str = "max_tokens"
    stop_sequences: Sequence[str] = ()
    one_call_at_a_time: bool = False
    tier: str | None = None  # As the reply names it.
    # For diagnostics: the id of an earlier reply, and the prompt's parts, each under the vendor's
    # word for a change in it. The conversation comes last, and may grow.
    compared_with: str | None = None
    sections: Mapping[str, Sequence[PromptBlock]] = field(default_factory=dict)

    @property
    def tokens(self) -> int:
        return sum(block.tokens for block in self.blocks) + self.uncached_tokens + REPLY_CUE_TOKENS


def seal(secret: str, model: Model) -> str:
    """Stands in for a signature. It needs no memory, so saved histories replay in any process."""
    return hashlib.sha256(f"simulated {model.account}{secret}".encode()).hexdigest()[:32]
