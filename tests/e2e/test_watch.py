"""`warmwire watch` runs a program as Python would, and reports on stderr."""

import os
import signal

import pytest

from tests.command import finish, python, start, warmwire
from warmwire import testing

pytestmark = pytest.mark.long

ASK = """
import httpx
def ask():
    body = {{"model": "claude-sonnet-5", "max_tokens": 9}}
    body["messages"] = [{{"role": "user", "content": "Hi"}}]
    headers = {{"anthropic-version": "2023-06-01", "x-api-key": "k"}}
    httpx.post("{url}/v1/messages", json=body, headers=headers).raise_for_status()
"""
SURROUNDINGS = """
import logging, os, secrets, sys
print(__name__, __file__, sys.argv, sys.path, os.environ.get("PYTHONPATH"), sys.stdin.read())
print(logging.root.handlers, secrets.MINE, os.environ.get("CUSTOMIZED"))
def fail():
    raise KeyError("oh")
fail()
"""
WITH_A_CLOCK = """
import anthropic
client = anthropic.Anthropic(api_key="k", base_url="{url}")
history = [{{"role": "user", "content": "Start."}}]
for time in ("11:59", "11:59", "12:00"):
    text = f"It is {{time}}. " + "Answer in one line, and never guess. " * 900
    system = [{{"type": "text", "text": text, "cache_control": {{"type": "ephemeral"}}}}]
    reply = client.messages.create(
        model="claude-sonnet-5", max_tokens=64, system=system, messages=history
    )
    print(reply.content[0].text)
    history += [{{"role": "assistant", "content": "OK"}}, {{"role": "user", "content": "Go on."}}]
"""


@pytest.fixture
def vendor():
    return testing.SimulatedVendor()


@pytest.fixture
def script(tmp_path, vendor):
    with vendor.listen() as url:

        def save(text):
            (tmp_path / "agent.py").write_text(text.format(url=url))
            return tmp_path / "agent.py"

        yield save


async def test_it_names_what_changed_and_its_cost_and_changes_nothing_itself(script, vendor):
    pytest.importorskip("anthropic")
    watched = await warmwire("watch", script(WITH_A_CLOCK))
    plain = await python(script(WITH_A_CLOCK))
    assert (watched.returncode, watched.stdout) == (0, plain.stdout)
    sent = [(request.body, dict(request.headers)) for request in vendor.requests]
    assert sent[:3] == sent[3:]

    warning, _, report = watched.stderr.partition("\n")
    assert warning.startswith("warmwire: ")
    for text in (warning, report.partition("Costliest misses")[2]):
        assert "system[0]" in text
        assert "$0.0" in text


@pytest.mark.parametrize("how", [["agent.py"], ["-m", "agent"]])
async def test_the_program_finds_all_as_under_python(how, script, tmp_path, monkeypatch):
    script(SURROUNDINGS)
    (tmp_path / "secrets.py").write_text("MINE = 1")
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text("import os; os.environ['CUSTOMIZED'] = '1'")
    monkeypatch.chdir(tmp_path)
    arguments = (*how, "--help", "-m", "--", "two words", "")
    given = {"piped": b"typed", "env": {"PYTHONPATH": str(tmp_path / "site")}}
    plain = await python(*arguments, **given)
    # With -P, as the installed command has it, the folder's `secrets` is not ours to import.
    watched = await python("-P", "-m", "warmwire", "watch", *arguments, **given)
    assert "KeyError" in plain.stderr
    assert (watched.returncode, watched.stdout) == (plain.returncode, plain.stdout)
    assert watched.stderr.startswith(f"{plain.stderr}warmwire: no model call was seen")


async def test_late_calls_are_in_the_report_whatever_became_of_the_streams(script):
    late = """
import atexit, os, sys, threading
ask()
if os.fork() == 0:
    sys.exit(ask())
os.wait()
atexit.register(ask)
threading.Thread(target=lambda: (threading.main_thread().join(), ask())).start()
sys.stderr = sys.stdout
sys.exit(7)
"""
    done = await warmwire("watch", script(ASK + late))
    assert (done.returncode, done.stdout) == (7, "")
    assert done.stderr.count("Spent") == 1
    assert "4 calls" in done.stderr


async def test_the_report_comes_after_ctrl_c(script):
    waits = "import time; ask(); print(flush=True); time.sleep(60)"
    process = await start("-m", "warmwire", "watch", script(ASK + waits))
    await process.stdout.readline()
    os.kill(process.pid, signal.SIGINT)
    done = await finish(process)
    assert done.returncode == -signal.SIGINT
    assert "1 call" in done.stderr.partition("KeyboardInterrupt")[2]


async def test_a_program_that_uses_warmwire_has_each_call_counted_once(script):
    own = """
from warmwire import Request, Settings, sync, tap
with tap.install():
    ask()
    vendors = dict(anthropic=dict(base_url="{url}/v1", api_key="k"))
    with sync.connect(Settings(vendors=vendors)) as client:
        client.provider("anthropic/claude-sonnet-5").execute(Request("Hi"))
"""
    done = await warmwire("watch", script(ASK + own))
    assert (done.returncode, "2 calls" in done.stderr) == (0, True)


async def test_a_fault_of_the_taps_stays_out_of_the_programs_logs(script):
    odd = """
import httpx, logging, sys
logging.basicConfig(stream=sys.stdout)
print(httpx.post("{url}/v1/messages", json=dict(model="m", messages=5)).status_code)
"""
    done = await warmwire("watch", script(odd))
    assert (done.returncode, done.stdout) == (0, "400\n")
    assert "The tap failed" in done.stderr


@pytest.mark.parametrize("program", [["missing.py"], ["python", "agent.py"]])
async def test_what_is_no_script_is_refused(program):
    done = await warmwire("watch", *program)
    assert done.returncode and f"there is no script {program[0]!r}" in done.stderr
    assert "no model call" not in done.stderr
