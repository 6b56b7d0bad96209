"""Keeps every test away from the real user's settings, keys and network."""

import gc
import os
import tempfile
from pathlib import Path

import pytest

SHARED = Path(__file__).parent.parent / "shared"
_USERS_OWN = ("WARMWIRE_", "FREECODE_", "AWS_", "AZURE_", "GOOGLE_", "CLOUDSDK_", "OLLAMA_")
_USERS_OWN_ENDINGS = ("_API_KEY", "_AUTH_TOKEN", "_BASE_URL", "_API_BASE", "_PROXY")

# Stops google-auth from looking for a metadata server. It reads this once, when it is imported.
os.environ["NO_GCE_CHECK"] = "true"
# Thousands of collected tests stay alive, and searching them for garbage often is slow.
gc.set_threshold(50_000)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    for name in list(os.environ):
        if name.startswith(_USERS_OWN) or name.upper().endswith(_USERS_OWN_ENDINGS):
            monkeypatch.delenv(name)
    # Not `tmp_path`, which lists all the earlier tests' folders in order to number its own.
    folder = Path(tempfile.mkdtemp(dir=tmp_path_factory.getbasetemp()))
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(folder / ".config"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder / ".cache"))
    monkeypatch.setenv("WARMWIRE_OFFLINE", "1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    return folder


@pytest.fixture(scope="session")
def shared():
    """The folder of recorded traffic and other data that sits beside a maintainer's checkout."""
    if not SHARED.is_dir():
        pytest.skip("needs the ../shared data folder, which is not part of the repository")
    return SHARED
