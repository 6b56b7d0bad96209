from dataclasses import dataclass, field

from warmwire.domain.cache.report import Forecast
from warmwire.domain.repair import Repair


@dataclass(frozen=True, slots=True, kw_only=True)
class Prepared:
    """What a request would put on the wire. `markers` and `segments` are in the caller's paths."""

    provider: str
    model: str
    url: str
    body: bytes = field(repr=False)
    segments: dict[str, bytes] = field(repr=False)
    markers: tuple[str, ...]
    repairs: tuple[Repair, ...]
    forecast: Forecast
