import pytest

import warmwire as ww
from tests.traffic import LONG
from warmwire import testing


@pytest.mark.parametrize("registered", [False, True])
async def test_code_that_prepares_counts_and_keeps_warm_runs_on_the_fake(registered):
    fake, request = testing.FakeProvider("Hello"), ww.Request("Hi", system=LONG, session_id="s")
    async with testing.connect() as client:
        client.registry.register(fake)
        provider = client.provider("fake/m") if registered else fake
        prepared = await provider.prepare(request, stream=True)
        assert (prepared.provider, prepared.model) == ("fake", "m" if registered else "fake-model")
        assert b"Hi" in prepared.body and "system[0]" in prepared.markers
        assert 1000 < prepared.estimated_input_tokens < prepared.input_budget
        assert await provider.count_tokens(request) == prepared.estimated_input_tokens
        async with provider.keep_warm(request, budget=1) as warm:
            assert (warm.refreshes, warm.spent) == (0, 0)
        with pytest.raises(ValueError, match="budget"):
            provider.keep_warm(request, budget=-1)
        assert not fake.requests and (await provider.execute(request)).text == "Hello"


def test_the_fake_has_every_method_of_the_managed_provider():
    offered = {name for name in dir(ww.ManagedProvider) if not name.startswith("_")}
    assert offered <= set(dir(testing.FakeProvider()))
