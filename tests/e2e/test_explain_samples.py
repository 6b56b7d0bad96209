"""Public logs of other agents and test tools. The expected figures are model-labelled."""

from decimal import Decimal

import pytest

from tests.logs import report

# Calls, input, read and output; the calls that surely miss; and the one after a compaction.
SAMPLES = {
    "codex/parent.jsonl": ((47, 4_771_927, 3_924_224, 23_584), {6, 11, 13, 14, 18, 34, 38, 41}, 0),
    "codex/fork.jsonl": ((2, 275_339, 138_112, 1441), set(), 0),
    "codex/switch.jsonl": ((28, 1_771_146, 1_619_712, 17_208), {16}, 0),
    "codex/compaction.jsonl": ((97, 13_139_411, 12_553_600, 65_477), {15, 44, 75}, 95),
    "opencode/1.json": ((69, 3_820_571, 3_325_432, 69_063), {39, 50}, 44),
    "opencode/2.json": ((12, 192_588, 168_320, 7550), set(), 0),
    "gemini/1.json": ((37, 1_658_567, 1_408_642, 12_301), {6, 28}, 0),
    "gemini/2.json": ((10, 131_375, 113_854, 1812), set(), 0),
    "pi/1.jsonl": ((175, 20_865_310, 20_618_524, 75_135), {4}, 172),
    "pi/2.jsonl": ((22, 657_299, 543_232, 7608), {9, 12}, 0),
    "polly/chunks.har": ((1, 82, 0, 18), set(), 0),
    "polly/decoded.har": ((1, 17, 0, 137), set(), 0),
    "vcr/gzip.yaml": ((2, 1220, 0, 144), set(), 0),
    "vcr/parsed.yaml": ((2, 2646, 2222, 439), set(), 0),
    "vcr/advisor.yaml": ((1, 2390, 0, 121), set(), 0),
}
COUNTS = ("input_tokens", "cache_read_input_tokens", "output_tokens")


@pytest.fixture
def turns_of(shared):
    def turns(*names):
        return report(*(shared / "logs/more" / name for name in names))["turns"]

    return turns


@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_gives_its_counts_and_verdicts(turns_of, name):
    totals, misses, after_compaction = SAMPLES[name]
    turns = turns_of(name)
    assert (len(turns), *(sum(t["usage"][count] or 0 for t in turns) for count in COUNTS)) == totals
    assert all(Decimal(turn["cost"]) > 0 for turn in turns)
    assert misses <= {n for n, turn in enumerate(turns, start=1) if turn["cache"]["lost_tokens"]}
    if after_compaction:
        verdict = turns[after_compaction - 1]["cache"]
        assert (verdict["cause"], verdict["lost_tokens"]) == ("declared", 0)


def test_copilots_doubled_counts_are_no_losses(turns_of):
    turns = enumerate(turns_of("opencode/1.json"), start=1)
    assert [number for number, turn in turns if turn["cache"]["lost_tokens"]] == [39, 40, 50]


def test_a_switch_of_model_is_the_only_loss_in_its_rollout(turns_of):
    (miss,) = (t["cache"] for t in turns_of("codex/switch.jsonl") if t["cache"]["cause"])
    assert (miss["cause"], round(miss["lost_tokens"], -2)) == ("switched", 60_900)


def test_a_fork_adds_only_its_own_calls_to_its_parents(turns_of):
    assert len(turns_of("codex/fork.jsonl", "codex/parent.jsonl")) == 49


def test_rollouts_joined_into_one_file_read_as_they_do_apart(shared, turns_of, tmp_path):
    names = ["codex/parent.jsonl", "codex/fork.jsonl", "codex/switch.jsonl"]
    joined = tmp_path / "joined"
    joined.write_bytes(b"".join((shared / "logs/more" / name).read_bytes() for name in names))
    assert report(joined)["turns"] == turns_of(*names)


def test_an_advisors_iteration_is_paid_at_its_own_models_price(turns_of):
    (turn,) = turns_of("vcr/advisor.yaml")
    assert Decimal(turn["cost"]) * 10**6 == (2390 * 2 + 121 * 10) + (2518 * 5 + 22 * 25)
