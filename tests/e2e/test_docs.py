"""Runs the Python in the manual, with the simulated vendor behind each vendor's name."""

import json
import re
from pathlib import Path

import pytest

import warmwire as ww
from docs import make_reference
from tests.command import python
from tests.server import relay_to, serving
from warmwire import testing

ROOT = Path(__file__).parents[2]
PAGES = {page.name: page for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))}
REPLIES = {
    "README.md": [ww.ToolCall("t", "count_letters", {"word": "warmwire"}), "Eight."],
    "first-agent.md": ["Blue.", ww.ToolCall("t", "weather", {"city": "Bergen"}), "Yes."],
    "applications.md": ['{"name": "Oslo", "people": 700000}'],
}
# A page's blocks share their names and may await. Its tests are called, with `connect` for the
# recording fixture, which has a test of its own.
RUNNER = """
import ast, asyncio, inspect, json, sys
import warmwire

def finish(outcome):
    if inspect.iscoroutine(outcome):
        asyncio.run(outcome)

names = {"__name__": "__main__"}
for block in json.load(sys.stdin):
    finish(eval(compile(block, "manual", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names))
for name, test in names.items():
    if name.startswith("test_"):
        finish(test(*[warmwire.connect] * len(inspect.signature(test).parameters)))
"""


def blocks(name, language):
    text = PAGES[name].read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


# That page needs other packages, so tests/frameworks runs it.
PAGES_WITH_PYTHON = [name for name in PAGES if blocks(name, "python") and name != "frameworks.md"]


@pytest.mark.parametrize("name", PAGES_WITH_PYTHON)
@pytest.mark.long
async def test_the_python_on_each_page_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with serving(relay_to(testing.SimulatedVendor(REPLIES.get(name, ())))) as server:
        host = {"base_url": server.url, "api_key": "key"}
        env = {
            "WARMWIRE_VENDORS": json.dumps(
                dict.fromkeys(("anthropic", "openai", "deepseek"), host)
            ),
            "ANTHROPIC_BASE_URL": server.url.removesuffix("/v1"),
            "ANTHROPIC_API_KEY": "key",
        }
        run = await python("-c", RUNNER, piped=json.dumps(blocks(name, "python")).encode(), env=env)
    assert run.returncode == 0, run.stderr


async def test_the_sample_settings_file_loads(tmp_path, monkeypatch):
    (tmp_path / "config.toml").write_text(*blocks("settings.md", "toml"))
    monkeypatch.setenv("WARMWIRE_CONFIG", str(tmp_path / "config.toml"))
    async with ww.connect() as client:
        assert await client.catalog.input_budget("box", "qwen3") == 32768 - 4096


@pytest.mark.parametrize("name", PAGES)
def test_every_link_leads_somewhere(name):
    text = re.sub(r"```.*?```", "", PAGES[name].read_text(encoding="utf-8"), flags=re.DOTALL)
    for file, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = PAGES[name].parent / (file or name)
        assert target.exists()
        if heading:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert heading in [title.lower().replace(" ", "-") for title in headings]


def test_the_manual_names_every_setting():
    text = PAGES["settings.md"].read_text(encoding="utf-8")
    assert [name for name in ww.Settings.model_fields if f"`{name}`" not in text] == []


@pytest.mark.long
def test_the_api_reference_is_what_the_docstrings_say():
    assert PAGES["api.md"].read_text(encoding="utf-8") == make_reference.reference()


def test_no_python_in_the_manual_hides_from_these_tests():
    fences = {
        f for page in PAGES.values() for f in re.findall(r"```(\w+)", page.read_text("utf-8"))
    }
    assert fences <= {"python", "sh", "toml", "text"}
