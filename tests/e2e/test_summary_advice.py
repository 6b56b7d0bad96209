"""What the advice says summaries would save, against what they do save."""

import pytest

import warmwire as ww
from warmwire import testing


def words(name, tokens):
    return f"{name} ".ljust(int(tokens * 3.5), "x")


async def converse(turns, *, above=None, gap=10, restart_at=None, **options):
    """Each turn adds 8,000 tokens to a system prompt of 10,000."""
    vendor, history = testing.SimulatedVendor(), []
    async with testing.connect(transport=vendor) as client:
        provider = client.provider("anthropic/claude-sonnet-5")

        def request():
            return ww.Request(history, system=words("rules", 10_000), session_id="s", **options)

        for turn in range(turns):
            await vendor.clock.sleep(gap)
            if turn == restart_at:
                history.clear()
            history.append(ww.User(words(turn, 8000)))
            if above and (await provider.prepare(request())).estimated_input_tokens >= above:
                vendor.script(words("summary", 3000))
                history.append(await provider.compact(request(), above=above))
            history.append((await provider.execute(request())).message)
        return await client.sessions.summary("s")


@pytest.mark.parametrize(
    "options", [{}, {"cache": "long", "gap": 900}, {"keep_warm": True, "gap": 600}]
)
@pytest.mark.long
async def test_the_saving_is_near_to_what_summarising_does_save(options):
    plain = await converse(34, **options)
    summarising = await converse(34, above=100_000, **options)
    saved = float(plain.cost - summarising.cost)
    assert float(plain.advice.summary_saving) == pytest.approx(saved, rel=0.15)
    assert plain.advice.summaries == summarising.calls - plain.calls
    assert "Summarising above 100,000 tokens would have saved about $" in str(plain.advice)
    assert (summarising.advice.summaries, summarising.advice.summary_saving) == (0, 0)


async def test_a_short_conversation_has_nothing_to_summarise():
    advice = (await converse(8)).advice
    assert (advice.summaries, advice.summary_saving) == (0, 0)


async def test_a_summary_just_before_the_end_is_a_loss_and_is_not_advised():
    advice = (await converse(12)).advice
    assert advice.summaries == 1
    assert advice.summary_saving < 0
    assert "Summarising" not in str(advice)


async def test_nothing_more_is_saved_once_the_history_has_begun_again():
    before, after = await converse(18), await converse(24, restart_at=18)
    assert after.advice.summary_saving == before.advice.summary_saving
