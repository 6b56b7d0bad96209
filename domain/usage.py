"""Token counts that add up: non-cached + read + write = input, and reasoning <= output."""

import re
from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True, slots=True, kw_only=True)
class Usage:
    """Token counts, which add with `+`. `None` means not reported, which is not 0.

    Non-cached + read + write = input, and reasoning is a part of output.
    """

    input_tokens: int | None = None
    non_cached_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_write_input_tokens: int | None = None
    output_tokens: int | None = None
    reasoning_tokens: int | None = None

    def __add__(self, other: Self) -> "Usage":
        return Usage(
            input_tokens=_plus(self.input_tokens, other.input_tokens),
            non_cached_input_tokens=_plus(
                self.non_cached_input_tokens, other.non_cached_input_tokens
            ),
            cache_read_input_tokens=_plus(
                self.cache_read_input_tokens, other.cache_read_input_tokens
            ),
            cache_write_input_tokens=_plus(
                self.cache_write_input_tokens, other.cache_write_input_tokens
            ),
            output_tokens=_plus(self.output_tokens, other.output_tokens),
            reasoning_tokens=_plus(self.reasoning_tokens, other.reasoning_tokens),
        )


# Far above any real count, and small enough that sums of counts stay 64-bit integers.
_LARGEST_COUNT = 10**12
_is_number = re.compile(r"\s*[0-9]+(?:\.[0-9]+)?\s*").fullmatch


def count(value: object) -> int | None:
    """A vendor's number as a count, even if it is in a string. Anything else is unknown."""
    if value is None or (type(value) is int and 0 <= value <= _LARGEST_COUNT):
        return value
    if isinstance(value, str) and _is_number(value):
        value = float(value)
    if isinstance(value, bool) or not isinstance(value, int | float) or value != value:
        return None
    return int(min(max(value, 0), _LARGEST_COUNT))


def total(*values: object) -> int | None:
    """The sum of the counts that were reported. It is unknown if one of them cannot be read."""
    counts = [count(value) for value in values if value is not None]
    return sum(filter(None, counts)) if counts and None not in counts else None


def updated_counts(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    """A stream's usage report laid over its last one.

    Counts only grow, and hosts fill the ones that they do not repeat with null or 0.
    """
    counts = dict(earlier)
    for name, value in later.items():
        if isinstance(value, dict) and isinstance(known := counts.get(name), dict):
            counts[name] = updated_counts(known, value)
        elif (value and value != "0") or counts.get(name) is None:
            counts[name] = value
    return counts


def reconcile(
    *,
    inclusive_input: object,
    read: object = None,
    write: object = None,
    output: object = None,
    reasoning: object = None,
) -> Usage:
    """Clamp a vendor's figures until they add up. The totals win over their parts."""
    all_input, all_output = count(inclusive_input), count(output)
    if total(0, read, write) is None:
        # Or the tokens behind a cache count that cannot be read would pass for plain input.
        all_input = None
    was_read = _at_most(count(read), all_input)
    rest = None if all_input is None else all_input - (was_read or 0)
    written = _at_most(count(write), rest)
    return Usage(
        input_tokens=all_input,
        non_cached_input_tokens=None if rest is None else rest - (written or 0),
        cache_read_input_tokens=was_read,
        cache_write_input_tokens=written,
        output_tokens=all_output,
        reasoning_tokens=_at_most(count(reasoning), all_output),
    )


def with_cache_on_top(
    *, non_cached: object, read: object, write: object, output: object, reasoning: object = None
) -> Usage:
    """For vendors whose input count leaves out what was read and written."""
    inclusive = None if count(non_cached) is None else total(non_cached, read, write)
    return reconcile(
        inclusive_input=inclusive, read=read, write=write, output=output, reasoning=reasoning
    )


def reports_cache(usage: Usage) -> bool:
    return (usage.cache_read_input_tokens, usage.cache_write_input_tokens) != (None, None)


def hit_ratio(usage: Usage) -> float | None:
    if not usage.input_tokens or usage.cache_read_input_tokens is None:
        return None
    return usage.cache_read_input_tokens / usage.input_tokens


def _plus(one: int | None, other: int | None) -> int | None:
    return one if other is None else other + (one or 0)


def _at_most(value: int | None, limit: int | None) -> int | None:
    return value if value is None or limit is None else min(value, limit)
