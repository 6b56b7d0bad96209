import pytest

from warmwire import testing


@pytest.fixture
def vendor():
    return testing.SimulatedVendor()


@pytest.fixture
def events():
    return testing.EventLog()
