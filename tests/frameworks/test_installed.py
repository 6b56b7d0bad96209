"""This folder runs only when it is named, so a missing package is a failure and not a skip."""

from importlib.util import find_spec

import pytest

MODULES = ["agents", "google.genai", "langchain", "langchain_tests", "langgraph", "litellm"]


@pytest.mark.parametrize("module", MODULES)
def test_the_frameworks_group_is_installed(module):
    assert find_spec(module), "run `uv sync --group frameworks`"
