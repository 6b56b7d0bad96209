"""A recording that was damaged is refused at once, with the cause."""

import json
from functools import reduce
from pathlib import Path

import pytest

import warmwire as ww
from tests.logs import shown

SAMPLE = Path(__file__).with_name("recording-v2.json")


@pytest.mark.parametrize("open_it", [shown, ww.ReplayTransport])
@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        ("sent_at", 1e308, "sent_at"),
        ("response.ended_at", float("nan"), "ended_at"),
        ("response.chunks", [[0, "\ud800"]], "surrogates not allowed, in exchange 2"),
        ("facts.prices.output", "NaN", "facts.prices.output cannot be NaN"),
        ("vendor.cache.lifetime", 1e300, "vendor.cache.lifetime cannot be 1e"),
        ("request", {}, "'tool_choice' is missing, in exchange 2"),
    ],
)
def test_an_odd_value_is_named(tmp_path, open_it, place, value, cause):
    document = json.loads(SAMPLE.read_bytes())
    *way, name = place.split(".")
    reduce(dict.get, way, document["exchanges"][1])[name] = value
    (path := tmp_path / "odd.json").write_text(json.dumps(document))
    with pytest.raises(ww.ConfigError, match=cause):
        open_it(path)
