"""`warmwire explain` on JSON that is nested too deeply."""

import json
import subprocess
import sys

import pytest

from tests.logs import exchange, har_entry, save_har, save_lines, shown, turn, verdicts

LIMIT = "deeper than the limit of 256 levels"
GOOD = exchange(0, 1, 0, 5000)


def in_a_body(deep):
    entry = har_entry(GOOD)
    entry["request"]["postData"]["text"] = deep
    return json.dumps({"log": {"entries": [entry]}})


SHAPES = {
    "bare": lambda deep: deep,
    "before the entries": lambda deep: '{"log": {"pages": ' + deep,
    "an entry": lambda deep: '{"log": {"entries": [' + deep,
    "a body": in_a_body,
    "a later line": lambda deep: json.dumps(turn(0, 0, 9)[0]) + "\n" + deep,
    "a trace": lambda deep: '{"request": {"url": "u", "timestamp": 1, "body": ' + deep,
    "a recording": lambda deep: (
        '{"format": "warmwire.recording", "version": 2, "exchanges": [' + deep
    ),
}


@pytest.mark.long
@pytest.mark.parametrize("opening", ["[", '{"a":'])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_deep_file_is_refused_in_ordinary_memory(shape, opening, tmp_path):
    (log := tmp_path / "log").write_text(SHAPES[shape](opening * 200_000))
    capped = ["sh", "-c", 'ulimit -d 300000 && exec "$@"', "sh"]
    command = [*capped, sys.executable, "-m", "warmwire", "explain", log]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert done.returncode and LIMIT in " ".join(done.stderr.split())


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


def test_the_calls_around_a_deep_one_are_kept_and_it_is_named(tmp_path):
    deep, later = exchange(5, 3, 5000, 9, note=nested(300)), exchange(9, 3, 5000, 9)
    logs = {
        save_lines(tmp_path / "a", [GOOD, deep, later]): ["first", "hit"],
        save_har(tmp_path / "b", [*map(har_entry, (GOOD, deep, later))]): ["first", "hit"],
        save_har(tmp_path / "c", [har_entry(GOOD), nested(300), har_entry(later)]): ["first"],
    }
    for log, expected in logs.items():
        assert verdicts(log) == expected and LIMIT in " ".join(shown(log).split())


@pytest.mark.parametrize("note", ["[" * 999, '\\"[{' * 300_000, "\\", nested(200)], ids=range(4))
@pytest.mark.long
def test_brackets_in_text_and_nesting_within_the_limit_are_read(note, tmp_path):
    lines = [exchange(0, 1, 0, 5000, note=note), exchange(9, 3, 5000, 9, note=note)]
    assert verdicts(save_lines(tmp_path / "a", lines)) == ["first", "hit"]
    assert verdicts(save_har(tmp_path / "b", [*map(har_entry, lines)])) == ["first", "hit"]
