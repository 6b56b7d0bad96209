import importlib
import sys

import pytest


@pytest.mark.parametrize(
    ("name", "package", "extra"),
    [("langchain", "langchain_core", "langchain"), ("openai_agents", "agents", "openai-agents")],
)
def test_an_integration_says_which_extra_to_install(name, package, extra, monkeypatch):
    module = f"warmwire.integrations.{name}"
    monkeypatch.setitem(sys.modules, package, None)
    monkeypatch.delitem(sys.modules, module, raising=False)
    with pytest.raises(ModuleNotFoundError, match=rf"pip install 'warmwire\[{extra}\]'"):
        importlib.import_module(module)
