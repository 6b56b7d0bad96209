"""A model or an account that a test makes up, by saying what it refuses."""

from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass
from typing import Literal, get_args

Choice = Literal[
    "summary",
    "temperature",
    "strict",
    "forced_tool",
    "foreign_reasoning",
    "cache_marker",
    "cache_key",
    "stream_options",
]


@dataclass(frozen=True, slots=True)
class SimulatedModel:
    """A made-up model for `SimulatedVendor`, which refuses more than the vendor's usual rules do.

    `name` is the model's name on the wire, and may hold wildcards. The default matches every
    model, and so describes an account. `efforts` lists the efforts that the model takes; without
    `"none"` among them, its reasoning cannot be turned off. `tokens_per_minute` refuses any one
    request whose prompt and token limit together exceed it.
    """

    name: str = "*"
    _: KW_ONLY
    max_tokens: int | None = None
    tokens_per_minute: int | None = None
    efforts: Collection[str] | None = None
    refuses: Collection[Choice] = ()

    def __post_init__(self) -> None:
        for field in ("efforts", "refuses"):
            if isinstance(value := getattr(self, field), str):
                raise TypeError(f"{field} must be a list, such as [{value!r}]")
        for field in ("max_tokens", "tokens_per_minute"):
            if (value := getattr(self, field)) is not None and value < 1:
                raise ValueError(f"{field} must be at least 1, not {value}")
        for choice in self.refuses:
            if choice not in get_args(Choice):
                choices = ", ".join(get_args(Choice))
                raise ValueError(f"{choice!r} cannot be refused; choose from {choices}")
