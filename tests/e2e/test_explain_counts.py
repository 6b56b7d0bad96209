"""`warmwire explain` on counts that are early, missing or written as text."""

import json
import re

import pytest

from tests.logs import exchange, har_entry, save_har, save_lines, shown, turn, verdicts


def transcript(stop_reason="end_turn"):
    lines = [*turn(0, 0, 5000), *turn(400, 0, 5100)]
    for line in lines[1::2]:
        line["message"]["stop_reason"] = stop_reason
    return lines


def trace():
    return [exchange(0, 1, 0, 5000), exchange(400, 3, 0, 5100)]


def rewritten(lines, count):
    return json.loads(re.sub(r'(?<=_tokens": )\d+', count, json.dumps(lines)))


@pytest.mark.parametrize(("stop_reason", "is_bound"), [("end_turn", False), (None, True)])
def test_a_count_from_before_a_replys_end_makes_the_total_a_lower_bound(
    stop_reason, is_bound, tmp_path
):
    text = shown(save_lines(tmp_path / "log", transcript(stop_reason)))
    assert bool(re.search(r"Spent +at least \$", text)) == is_bound
    assert bool(re.search(r"Tokens +at least", text)) == is_bound


@pytest.mark.parametrize("lines", [transcript, trace])
def test_counts_that_are_written_as_text_are_read(lines, tmp_path):
    as_numbers = shown(save_lines(tmp_path / "log", lines()))
    assert shown(save_lines(tmp_path / "log", rewritten(lines(), r'"\g<0>"'))) == as_numbers


@pytest.mark.parametrize("lines", [transcript, trace])
def test_counts_that_cannot_be_read_are_unknown(lines, tmp_path):
    *good, last = lines()
    text = shown(save_lines(tmp_path / "log", [*good, rewritten(last, '"many"')]))
    assert re.search(r"Spent +at least", text) and not re.search(r"Lost +nothing", text)


@pytest.mark.parametrize(("status", "is_bound"), [(429, False), (0, True)])
def test_a_refused_call_is_free_and_an_unanswered_one_is_not(status, is_bound, tmp_path):
    failed = exchange(9, 3, 0, 0, status=status)
    failed["response"]["body"] = {"error": {"message": "No."}}
    text = shown(save_har(tmp_path / "log", [*map(har_entry, (trace()[0], failed))]))
    assert bool(re.search(r"Spent +at least \$", text)) == is_bound


def test_a_history_that_the_vendor_keeps_is_followed_by_its_ids(tmp_path):
    lines = []
    for number, (rules, read) in enumerate([("x", 0), ("x", 2048), ("y", 0)]):
        usage = {"input_tokens": 2100, "input_tokens_details": {"cached_tokens": read}}
        reply = {"id": f"r{number}", "object": "response", "status": "completed", "output": []}
        body = {"input": f"Say {number}", "previous_response_id": f"r{number - 1}"}
        lines.append(line := exchange(number * 9, 1, 0, 0))
        line["request"]["url"] = "https://api.openai.com/v1/responses"
        line["request"]["body"] = body | {"model": "gpt-5.5", "instructions": rules}
        line["response"]["body"] = reply | {"usage": usage}
    assert verdicts(save_lines(tmp_path / "log", lines)) == ["first", "hit", "changed"]
