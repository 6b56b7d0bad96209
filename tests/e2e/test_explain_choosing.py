"""Where `warmwire explain` looks, which calls it reports on, and what it advises."""

import io
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

import warmwire as ww
from docs.images import draw_explain
from tests.logs import exchange, iso, report, save_lines, shown, turn, verdicts
from warmwire.cli.explain import print_report
from warmwire.cli.main import app

MOVERS = ("CLAUDE_", "CODEX_", "GEMINI_", "OPENCODE_", "PI_", "XDG_")


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(MOVERS)]:
        monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    return tmp_path


def save(path, *turns):
    path.parent.mkdir(parents=True, exist_ok=True)
    return save_lines(path, [line for lines in turns for line in lines])


@pytest.fixture
def projects(home):
    folder = home / ".claude/projects"
    save(folder / "-src-shop/s.jsonl", turn(0, 0, 90_000), turn(400, 0, 91_000))
    helper = turn(5, 0, 5000, isSidechain=True, agentId="x")
    save(folder / "-src-shop/s/subagents/agent-x.jsonl", helper)
    save(folder / "other/t.jsonl", turn(900, 0, 5000, sessionId="t9", cwd="/src/shopping/web"))
    return folder


def test_with_no_argument_it_reads_the_usual_places_and_names_them(projects):
    done = CliRunner().invoke(app, ["explain", "--json"])
    assert len(json.loads(done.stdout)["turns"]) == 4
    assert f"Claude Code in {Path('~/.claude/projects')}: 3 files" in done.stderr
    assert re.search(r"Codex in .*: nothing", done.stderr)


def test_an_agents_own_variable_moves_its_place(projects, home, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "elsewhere"))
    with pytest.raises(ww.ConfigError, match="no logs are in the usual places"):
        shown()
    save(home / "elsewhere/projects/p/s.jsonl", turn(0, 0, 5000))
    assert verdicts() == ["first"]


@pytest.mark.parametrize(
    ("options", "sessions"),
    [
        (["--project", "shop"], ["s", "s", "s/agent-x"]),
        (["--project", "/src/shop"], ["s", "s", "s/agent-x"]),
        (["--project", "Shopping"], ["t9"]),
        (["--session", "t9"], ["t9"]),
        (["--since", iso(300)], ["s", "t9"]),
        (["--since", "9999w"], ["s", "s", "s/agent-x", "t9"]),
    ],
)
def test_calls_are_chosen(projects, options, sessions):
    found = report(*options)
    assert [one["session_id"] for one in found["turns"]] == sessions
    assert sum(one["calls"] for one in found["sessions"].values()) == len(sessions)


def test_the_first_call_since_a_time_is_judged_against_the_one_before(projects, tmp_path):
    trace = save_lines(tmp_path / "trace", [exchange(0, 1, 0, 5000), exchange(400, 3, 0, 5100)])
    for log in (projects / "-src-shop", trace):
        assert verdicts(log, "--since", iso(300)) == ["expired"]
        assert [one["calls"] for one in report(log, "--since", iso(300))["sessions"].values()] == [
            1
        ]


def test_a_session_is_shown_with_its_turns(projects):
    assert "verdict" in shown("--session", "t9") and "verdict" not in shown()


@pytest.mark.parametrize(
    ("options", "complaint"),
    [(["--since", "May"], "give a date"), (["--project", "x"], "--project x matches none of 4")],
)
def test_a_bad_choice_is_named(projects, options, complaint):
    with pytest.raises(ww.ConfigError, match=complaint):
        shown(*options)


def test_the_report_ends_with_the_agents_own_remedies_largest_first(tmp_path):
    sizes = range(100_000, 200_000, 2000)
    paused = [
        turn(n * 9 + n // 10 * 600, *((size - 2000, 2000) if n % 10 else (0, size)))
        for n, size in enumerate(sizes)
    ]
    advice = " ".join(shown(save(tmp_path / "log", *paused)).partition("What to do")[2].split())
    amounts = [*map(float, re.findall(r"\$([\d.]+)", advice))]
    assert len(amounts) == 3 and amounts == sorted(amounts, reverse=True)
    assert '"promptCacheTtl": "1h"' in advice and "passes 100,000 tokens" in advice
    assert "keep_warm" not in advice and advice.endswith("a subscription does not pay.")


def test_a_report_on_no_calls_says_so():
    print_report([], stream := io.StringIO(), title="agent")
    assert stream.getvalue() == "agent: no model calls\n"


@pytest.mark.long
def test_an_ascii_terminal_gets_ascii_bars(projects):
    command = [sys.executable, "-m", "warmwire", "explain", "--turns"]
    plain = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONIOENCODING": ""}
    text = subprocess.check_output(command, env=os.environ | plain).decode("ascii")
    assert "    ##\n" in text and "?" not in text


@pytest.mark.long
def test_the_readmes_picture_is_what_the_command_prints(home):
    draw_explain.draw_report(home / "now.svg")
    assert (home / "now.svg").read_bytes() == draw_explain.PICTURE.read_bytes()
