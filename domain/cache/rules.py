"""How one model's prompt cache behaves."""

import math
from typing import Literal

import msgspec

from warmwire.domain.request import CacheMode
from warmwire.domain.usage import Usage

Setting = Literal["tool_choice", "reasoning", "output_schema", "images"]

# No vendor promises to keep an entry for longer, so it stands in for a lifetime that is not known.
LONGEST_LIFETIME = 24 * 3600.0
# What nearly every cache takes and keeps, where its own rules do not say.
_USUAL_MINIMUM, _USUAL_LIFETIME = 1024, 600.0


class CacheRules(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How a prompt cache works. By default it is automatic, best-effort, of unknown lifetime."""

    markers: Literal["none", "cache_control", "breakpoint", "cache_point"] = "none"
    max_markers: int = 4
    marks_tools: bool = False
    # On Converse, whether a marker may follow nothing but text.
    marks_only_text: bool = False
    # Whether a miss that nothing explains is an alarm.
    promises_hits: bool = False
    # In seconds.
    lifetime: float | None = None
    # Whether an entry is often gone long before its lifetime is over.
    lifetime_is_ceiling: bool = False
    long_lifetime: float | None = None
    # The `ttl` that asks for the long lifetime, and its write price as a multiple of input.
    long_ttl: str | None = None
    long_write_multiplier: float | None = None
    # Multiples of the input price, for models whose own cache prices are not known.
    read_multiplier: float | None = None
    write_multiplier: float | None = None
    # The shortest cached prompt, the unit that reads are rounded down to, and how many tokens a hit
    # may fall short by.
    minimum_tokens: int = 0
    step: int = 1
    slack: int = 128
    depends_on: tuple[Setting, ...] = ("tool_choice", "reasoning", "output_schema")
    # Whether each service tier has a cache of its own.
    depends_on_tier: bool = False
    # Whether the host takes a request for no output.
    prewarm: bool = False
    # Whether a new user turn takes the thinking of earlier turns out of the prompt.
    drops_old_thinking: bool = False

    def __post_init__(self) -> None:
        for name, value in msgspec.structs.asdict(self).items():
            if isinstance(value, int | float) and not 0 <= value < math.inf:
                raise ValueError(f"{name} must be a finite number, 0 or more")

    @property
    def needs_markers(self) -> bool:
        """Whether a request without markers is not cached at all."""
        return self.markers in ("cache_control", "cache_point")

    @property
    def least_cached(self) -> int:
        """The tokens of the shortest prefix that can be expected to be read."""
        return self.minimum_tokens or _USUAL_MINIMUM

    @property
    def surely_kept_for(self) -> float:
        """The seconds for which an entry can be expected to be there."""
        return self.lifetime if self.lifetime and not self.lifetime_is_ceiling else _USUAL_LIFETIME

    def lifetime_for(self, mode: CacheMode) -> float | None:
        """Seconds that an entry written in this mode lasts, if that is known."""
        return self.long_lifetime if mode == "long" and self.long_ttl else self.lifetime

    def warm_for(self, mode: CacheMode) -> float:
        """Seconds after its last use for which an entry of this mode can be relied on."""
        lifetime = None if self.lifetime_is_ceiling else self.lifetime_for(mode)
        return lifetime or self.surely_kept_for

    def write_multiplier_for(self, mode: CacheMode) -> float | None:
        """A write's price as a multiple of input, if the lifetime makes it dearer than usual."""
        return self.long_write_multiplier if mode == "long" and self.long_ttl else None

    def left_cached(self, usage: Usage) -> int:
        """How many tokens the next request should be able to read."""
        read = usage.cache_read_input_tokens or 0
        written = usage.cache_write_input_tokens
        # A best-effort cache that reports zero writes stores the prompt all the same.
        if written or (written == 0 and self.promises_hits):
            return read + written
        tokens = usage.input_tokens or 0
        return tokens - tokens % max(self.step, 1)

    def covers(self, read: int, baseline: int) -> bool:
        """Whether reading `read` tokens of a cached `baseline` counts as a hit."""
        # Slack meant for long prompts must not swallow a short one whole.
        return read >= baseline - min(self.slack, baseline // 4)
