"""What `warmwire explain` makes of logs that hold only counts."""

import random
from decimal import Decimal

import pytest

from tests.logs import report, save_lines, shown, turn, verdicts
from warmwire.containers.live import Container
from warmwire.containers.observe import explained

OPUS = "claude-opus-4-6"
COMPACTION = [{"type": "system", "subtype": "compact_boundary", "sessionId": "s"}]
SAMPLES = {
    "6eef9a70-8d8f-443e-85bf-8d3712a1e478": (
        (78, 7_294_914, 6_960_361, 19_489),
        {19: "expired", 62: "declared"},
    ),
    "compaction": ((20, 2_237_463, 2_038_052, 3653), {11: "declared"}),
    "pauses": ((46, 3_301_429, 3_036_203, 110), dict.fromkeys((11, 20, 42), "expired")),
    "switch": ((8, 448_128, 329_215, 26), {5: "switched"}),
    "system-changed": ((23, 910_686, 815_328, 9067), {13: "changed", 19: "expired"}),
    "tools-changed": ((15, 589_278, 501_603, 15_685), {9: "changed", 10: "unexplained"}),
}


@pytest.fixture
def samples(shared):
    return shared / "logs/more/claude-code"


@pytest.fixture
def save(tmp_path):
    return lambda *turns: save_lines(tmp_path / "log", [line for one in turns for line in one])


def billed(lines, **usage):
    lines[1]["message"]["usage"] |= usage
    return lines


def said(lines, reason):
    lines[1]["message"]["diagnostics"] = {"cache_miss_reason": {"type": reason}}
    return lines


@pytest.mark.parametrize("name", SAMPLES)
def test_real_transcripts_give_their_counts_and_verdicts(samples, name):
    turns = report(samples / f"{name}.jsonl")["turns"]
    counts = ("input_tokens", "cache_read_input_tokens", "output_tokens")
    sums = (len(turns), *(sum(one["usage"][count] for one in turns) for count in counts))
    misses = {
        number: cache["cause"]
        for number, cache in enumerate((one["cache"] for one in turns), 1)
        if cache["cause"] and not 0 < Decimal(cache["lost_cost"]) < Decimal("0.01")
    }
    assert (sums, misses) == SAMPLES[name]


def test_a_real_switch_and_real_reasons_are_told(samples):
    def cache(name, number):
        return report(samples / f"{name}.jsonl")["turns"][number - 1]["cache"]

    assert round(cache("switch", 5)["lost_tokens"], -2) == 56_700
    assert cache("system-changed", 13)["vendor_reason"] == "system_changed"
    assert cache("tools-changed", 9)["vendor_reason"] == "tools_changed"


def test_what_was_still_read_after_a_pause_is_not_saved_again(samples):
    (session,) = report(samples / "pauses.jsonl")["sessions"].values()
    advice = session["advice"]
    assert round(Decimal(advice["short"]) - Decimal(advice["long"]), 3) == Decimal("0.773")


def test_sub_agents_count_once_however_they_are_reached(samples):
    (main,) = samples.glob("6eef*.jsonl")
    assert len(report(main, main.with_suffix(""))["turns"]) == 78


STORIES = {
    "a switch while the cache is alive": ([turn(9, 0, 9100, model=OPUS)], "switched"),
    "a switch after it has expired": ([turn(400, 0, 9100, model=OPUS)], "first"),
    "a switch after a compaction": ([COMPACTION, turn(9, 0, 6000, model=OPUS)], "first"),
    "a switch and back": ([turn(9, 0, 12_000, model=OPUS), turn(19, 9000, 3100)], "switched " * 2),
    "a side call": ([turn(9, 0, 4200, model=OPUS), turn(19, 9000, 10)], "first hit"),
    "the vendor names a change": ([said(turn(9, 0, 9100), "messages_changed")], "changed"),
    "it names none": ([said(turn(400, 0, 9100), "previous_message_not_found")], "expired"),
    "it names one beside a good read": ([said(turn(9, 9000, 10), "tools_changed")], "hit"),
    "it names a compaction's": ([COMPACTION, said(turn(9, 0, 3000), "system_changed")], "declared"),
}


@pytest.mark.parametrize("story", STORIES)
def test_counts_are_judged(save, story):
    later, expected = STORIES[story]
    assert verdicts(save(turn(0, 0, 9000), *later)) == ["first", *expected.split()]


def test_a_compaction_is_no_loss(save):
    assert "Lost    nothing" in shown(save(turn(0, 0, 9000), COMPACTION, turn(9, 0, 3000)))


def test_fast_mode_raises_the_loss_and_the_saving_as_it_raises_the_cost(save):
    def dollars(speed):
        calls = [turn(0, 0, 9000, model=OPUS), turn(400, 0, 9100, model=OPUS)]
        one = report(save(*(billed(call, speed=speed) for call in calls)))["sessions"]["s"]
        return [*map(Decimal, (one["cost"], one["lost"]["expired"], one["saved"]))]

    assert dollars("fast") == [6 * amount for amount in dollars("standard")]


def test_an_advisor_is_paid_for_at_its_own_price(save):
    advice = {"type": "advisor_message", "model": OPUS, "input_tokens": 1000, "output_tokens": 100}
    alone, advised = (
        Decimal(report(save(billed(turn(0, 0, 9000), iterations=runs)))["turns"][0]["cost"])
        for runs in ([], [advice])
    )
    assert advised - alone == Decimal(1000 * 5 + 100 * 25) / 10**6


@pytest.mark.parametrize("model", ["glm-4.7", "GLM-4.7", "kimi-k2.5", "moonshotai/kimi-k2.5"])
def test_glm_and_kimi_have_prices(save, model):
    assert Decimal(report(save(turn(0, 5000, 0, model=model)))["turns"][0]["cost"]) > 0


def test_misses_of_less_than_a_cent_are_summed_and_not_listed(save):
    log = save(turn(0, 0, 9000), turn(9, 8000, 1000), turn(19, 8000, 1000), turn(29, 0, 9000))
    text = shown(log)
    assert "2 misses of less than a cent: $0.0046" in text and "in 3 cache misses" in text
    assert "Turn 4:" in text and "Turn 2:" not in text
    assert verdicts(log).count("unexplained") == 3


def test_a_miss_that_no_pause_caused_is_not_saved_by_any_lifetime(save):
    advice = report(save(turn(0, 0, 9000), turn(9, 0, 9000)))["sessions"]["s"]["advice"]
    assert Decimal(advice["long"]) == Decimal(2 * (9000 * 4 + 3 * 2)) / 10**6


@pytest.mark.parametrize("seed", range(3))
def test_the_short_cut_for_plain_hits_changes_no_total(save, seed):
    chance, at, size, turns = random.Random(seed), 0, 80_000, []
    for _ in range(300):
        at += chance.choice([5] * 8 + [400, 4000])
        read = chance.choice([size] * 8 + [0, size - 5, size // 2])
        size += chance.choice([0, 500])
        model = chance.choice([OPUS] * 12 + ["claude-sonnet-5"])
        lines = turn(at, read, size - read, chance.choice(["5m"] * 9 + ["1h"]), model=model)
        odd = [{"speed": "fast"}, {"server_tool_use": {"web_search_requests": 1}}]
        turns.append(billed(lines, **chance.choice([{}] * 20 + odd)))
        turns += [COMPACTION] * (chance.random() < 0.03)

    def totals(keep_turns):
        with explained(Container(), [save(*turns)], keep_turns=keep_turns) as findings:
            return findings.totals, findings.largest

    assert totals(False) == totals(True)
