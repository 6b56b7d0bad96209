"""What a model takes: what its name gives away, and what a test has said that it refuses.

A version newer than any listed follows the newest rules.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from fnmatch import fnmatchcase
from typing import Literal, get_args

Choice = Literal[
    "summary",
    "temperature",
    "top_p",
    "stop",
    "seed",
    "parallel_tool_calls",
    "service_tier",
    "diagnostics",
    "strict",
    "forced_tool",
    "foreign_reasoning",
    "cache_marker",
    "cache_key",
    "stream_options",
]
_CLAUDE = re.compile(r"claude-(?:([a-z]+)-)?(\d+)(?:[-.](\d)(?!\d))?")
_GPT = re.compile(r"(?:^|[/.])(gpt-|o)(\d+)(?:\.(\d+))?")

_GPT_WITHOUT_NONE = re.compile(r"gpt-6(?:-astra|\.1-sol)")
_OTHERS_THAT_MUST_REASON = re.compile(
    r"claude-(?:fable|mythos)|glm-5\.3|minimax-m4"
    r"|/(?:gemini-(?:2\.5-pro|3\.5-flash)|gpt-oss|minimax-m2\.7)",
    re.IGNORECASE,
)
_OLLAMA = re.compile(r"ollama\.com|.*:11434")


@dataclass(frozen=True, slots=True)
class SimulatedModel:
    """A made-up model for `SimulatedVendor`, which refuses more than the vendor's usual rules do.

    `name` is the model's name on the wire, and may hold wildcards. The default matches every
    model, and so describes an account. `efforts` lists the efforts that the model takes; without
    `"none"` among them, its reasoning cannot be turned off. `tokens_per_minute` refuses any one
    request whose prompt and token limit together exceed it: with a 429 on OpenAI's models, and
    otherwise a 413.

    `refuses` names settings. Those that are not plain from their names: `summary` is a reasoning
    summary, `strict` a strict tool or output schema, `cache_marker` a `cache_control` or a
    breakpoint, and `foreign_reasoning` signed reasoning from a model that does not refuse it too.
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


@dataclass(frozen=True, slots=True)
class Model:
    name: str
    family: str = ""
    tier: str = ""
    version: tuple[int, int] = (0, 0)
    host: str = ""
    described: Sequence[SimulatedModel] = ()

    @classmethod
    def named(cls, name: str) -> "Model":
        for family, pattern in (("claude", _CLAUDE), ("gpt", _GPT)):
            if match := pattern.search(name):
                tier, major, minor = match.groups("")
                return cls(name, family, tier, (int(major), int(minor or 0)))
        # Behind a gateway these two follow the gateway's conventions, not their makers'.
        maker = next((maker for maker in ("deepseek", "qwen") if name.startswith(maker)), "")
        return cls(name, "" if "/" in name else maker)

    def since(self, family: str, major: int, minor: int = 0) -> bool:
        return self.family == family and self.version >= (major, minor)

    def before(self, family: str, major: int, minor: int = 0) -> bool:
        return self.family == family and self.version < (major, minor)

    def refuses(self, choice: Choice) -> bool:
        return any(choice in each.refuses for each in self.described)

    @property
    def account(self) -> str:
        """Whose key signs reasoning. A model that refuses foreign reasoning has its own."""
        return "own " if self.refuses("foreign_reasoning") else ""

    @property
    def efforts(self) -> Collection[str] | None:
        """The efforts that it takes, or `None` for any."""
        for each in self.described:
            if each.efforts is not None:
                return each.efforts
        if _OLLAMA.fullmatch(self.host):
            return "none", "low", "medium", "high", "max"
        if _GPT_WITHOUT_NONE.search(self.name) or self.since("gpt", 6, 2):
            return "low", "medium", "high", "xhigh", "max"
        if self.family == "claude" and self.version == (4, 6) and not self.routed:
            return "none", "low", "medium", "high", "max"
        return None

    @property
    def must_reason(self) -> bool:
        if self.efforts is not None:
            return "none" not in self.efforts
        # A gateway translates "off" to the setting that Sonnet has in its place.
        translated = self.tier == "sonnet" and self.routed and self.version == (5, 5)
        has_switch = self.tier == "haiku" or translated
        newer_claude = self.since("claude", 5, 5) and not has_switch
        return newer_claude or bool(_OTHERS_THAT_MUST_REASON.search(self.name))

    @property
    def can_be_forced(self) -> bool:
        """Whether this Claude takes a `tool_choice` that makes it call a tool."""
        first_without = (5, 1) if self.tier in ("fable", "mythos") else (5, 5)
        return self.tier == "haiku" or self.version < first_without

    @property
    def routed(self) -> bool:
        """Named as a gateway names it, `maker/model`. A gateway forgives what it can translate."""
        return "/" in self.name

    @property
    def at_openai(self) -> bool:
        return self.family == "gpt" and not self.routed

    @property
    def binds_thinking(self) -> bool:
        return self.since("claude", 5, 1 if self.tier == "fable" else 5)

    @property
    def honours_system_messages(self) -> bool:
        """Whether it acts on a system message among the turns, and on tool changes in one."""
        first = {"opus": (4, 8), "fable": (0, 0), "mythos": (5, 0)}.get(self.tier, (5, 5))
        return self.since("claude", *first)

    @property
    def ignores_system_messages(self) -> bool:
        return self.tier == "sonnet" and (5, 0) <= self.version < (5, 5)

    @property
    def searches_tools(self) -> bool:
        return self.since("gpt", 5, 4) and not self.name.startswith("gpt-5.4-nano")

    @property
    def cache_minimum(self) -> int:
        if self.family != "claude":
            return 64 if self.family == "deepseek" else 1024
        match self.tier, self.version:
            case ("opus", (4, 5) | (4, 6)) | ("haiku", (4, 5)):
                return 4096
            case "opus", (4, 7):
                return 2048
            case ("opus" | "fable", version) if version >= (5, 0):
                return 512
        return 512 if self.version >= (5, 5) else 1024

    @property
    def can_reason(self) -> bool:
        """Whether this is one of OpenAI's reasoning models."""
        reasoning_line = self.tier == "o" or self.version >= (5, 0)
        return self.at_openai and reasoning_line and "-chat" not in self.name

    def reasons(self, effort: str | None) -> bool:
        if effort is None:
            return self.can_reason and not (5, 1) <= self.version <= (5, 4)
        return self.can_reason and effort != "none"


@dataclass(frozen=True, slots=True)
class Endpoint:
    """What the vendor knows of a request besides its body. Header names are in lower case."""

    headers: Mapping[str, str]
    host: str = ""
    described: Sequence[SimulatedModel] = ()

    @property
    def betas(self) -> list[str]:
        return [beta.strip() for beta in self.headers.get("anthropic-beta", "").split(",")]

    def model(self, name: str) -> Model:
        matching = [each for each in self.described if fnmatchcase(name, each.name)]
        return replace(Model.named(name), host=self.host, described=matching)
