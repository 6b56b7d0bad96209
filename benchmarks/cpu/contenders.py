"""Who takes part, and what is installed for each."""

from dataclasses import dataclass
from typing import Literal

from benchmarks.cpu.workloads import Dialect, Workload

_SDKS = ("anthropic==2.25.0", "openai==3.76.1")
_AIOHTTP = "aiohttp==3.14.5"
# The environments named after warmwire also get a wheel of this checkout.
ENVIRONMENTS = {
    "warmwire": (),
    "warmwire-aiohttp": (_AIOHTTP,),
    "sdk": _SDKS,
    "sdk-aiohttp": (*(pin.replace("==", "[aiohttp]==") for pin in _SDKS), _AIOHTTP),
    "pydantic-ai": ("pydantic-ai-slim[anthropic,openai]==2.82.0", *_SDKS),
    "litellm": ("litellm==1.114.2", "openai==3.76.1", _AIOHTTP),
}

# Which of the slower peers, pydantic-ai and LiteLLM, take part.
Peers = Literal["fastest", "usual", "all"]


@dataclass(frozen=True)
class Contender:
    name: str
    environment: str
    module: str
    aiohttp: bool = False


WARMWIRE = Contender("warmwire", "warmwire", "with_warmwire")
WARMWIRE_AIOHTTP = Contender("warmwire, aiohttp", "warmwire-aiohttp", "with_warmwire", aiohttp=True)
_PYDANTIC_AI = Contender("pydantic-ai", "pydantic-ai", "with_pydantic_ai")
_LITELLM = Contender("LiteLLM", "litellm", "with_litellm")


def contenders(dialect: Dialect, peers: Peers, workload: Workload) -> list[Contender]:
    sdk = dialect.partition("-")[0]
    return [
        WARMWIRE,
        Contender(f"{sdk} SDK", "sdk", f"with_{sdk}"),
        *_slower_peers(dialect, peers, workload),
        WARMWIRE_AIOHTTP,
        Contender(f"{sdk} SDK, aiohttp", "sdk-aiohttp", f"with_{sdk}", aiohttp=True),
    ]


def _slower_peers(dialect: Dialect, peers: Peers, workload: Workload) -> list[Contender]:
    if peers == "fastest":
        # Long histories on Chat are the one place where one of them has beaten the SDK.
        close = dialect == "openai-chat" and workload.tool_rounds
        return [_LITELLM] if close else []
    takes_minutes = workload.tool_call or workload.streams > 1
    return [] if takes_minutes and peers == "usual" else [_PYDANTIC_AI, _LITELLM]
