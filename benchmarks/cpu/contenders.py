"""Who takes part, and what is installed for each."""

from dataclasses import dataclass

from benchmarks.cpu.workloads import Dialect

_SDKS = ("anthropic==2.25.0", "openai==3.76.1")
_AIOHTTP = "aiohttp==3.14.5"
# The environments named after warmwire also get a wheel of this checkout.
ENVIRONMENTS = {
    "warmwire": (),
    "warmwire-aiohttp": ("httpx-aiohttp==0.3.0", _AIOHTTP),
    "sdk": _SDKS,
    "sdk-aiohttp": (*(pin.replace("==", "[aiohttp]==") for pin in _SDKS), _AIOHTTP),
    "pydantic-ai": ("pydantic-ai-slim[anthropic,openai]==2.82.0", *_SDKS),
    "litellm": ("litellm==1.114.2", "openai==3.76.1", _AIOHTTP),
}


@dataclass(frozen=True)
class Contender:
    name: str
    environment: str
    module: str
    aiohttp: bool = False
    # Workloads on which it is slow and far from the lead, left out to keep a run short.
    skips: tuple[str, ...] = ()


WARMWIRE = Contender("warmwire", "warmwire", "with_warmwire")
WARMWIRE_AIOHTTP = Contender("warmwire, aiohttp", "warmwire-aiohttp", "with_warmwire", aiohttp=True)


def contenders(dialect: Dialect, *, skipping: bool) -> list[Contender]:
    sdk = dialect.partition("-")[0]
    heavy = ("call", "crowd") if skipping else ()
    return [
        WARMWIRE,
        Contender(f"{sdk} SDK", "sdk", f"with_{sdk}"),
        Contender("pydantic-ai", "pydantic-ai", "with_pydantic_ai", skips=heavy),
        Contender("LiteLLM", "litellm", "with_litellm", skips=heavy),
        WARMWIRE_AIOHTTP,
        Contender(f"{sdk} SDK, aiohttp", "sdk-aiohttp", f"with_{sdk}", aiohttp=True),
    ]
