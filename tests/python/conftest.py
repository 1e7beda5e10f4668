"""Tests of the installed wheel."""

import ast
import asyncio
import re
from pathlib import Path

import callward
import pytest

THREE_CALLS = """
event.type != "tool_call" ? {} :
event.session_state.?n.orValue(0) >= 3 ? {"result": "DENY", "reason": "Enough."} :
{"result": "ABSTAIN", "state_updates": [{"key": "n", "action": "increment", "value": 1}]}"""

TOOLS = """
event.type == "tool_call"
  ? (event.target == "erase" ? {"result": "DENY", "reason": "Keep it."} :
     event.target == "push" ? {"result": "ASK", "reason": "Sure?"} : {})
  : event.type != "tool_result" ? {} :
    type(event.data.result) != string ? {} :
    event.data.result.contains("private") ? {"result": "DENY", "reason": "Private."} :
    {"result": "ABSTAIN", "data": {"result": event.data.result.replace("hush", "***")}}"""

# Over a long list, this runs for as long as it is allowed to.
SPINS = "cel.bind(l, event.data.arguments.l, l.all(a, l.all(b, l.all(c, l.all(d, a + b + c + d >= 0))))) ? {} : {}"


@pytest.fixture
def folder(tmp_path):
    """Writes files into a policies folder, and returns its path. `a_cel="…"` writes `a.cel`."""

    def write(**files):
        (tmp_path / "policies").mkdir(exist_ok=True)
        for name, text in files.items():
            (tmp_path / "policies" / ".".join(name.rsplit("_", 1))).write_text(text)
        return tmp_path / "policies"

    return write


@pytest.fixture
def turn():
    return callward.Turn.interactive("s1")


TOKEN = "ghp_" + "k9Xq2LmN7vB4cD8fG1hJ5pR3sT6wY0zA2eU4"
MASKS = 'builtin = "secrets"\non = ["tool_call", "tool_result"]\nconfig.action = "mask"'


def calls_in(host):
    """The result and the arguments of each call that the host has judged."""
    records = [record for record in host.store.records() if record.get("type") == "tool_call"]
    return [(record["result"], (record.get("data") or {}).get("arguments")) for record in records]


@pytest.fixture
def run_example(folder, turn, monkeypatch):
    """Runs an adapter's example from the manual with these names, and returns the names that it leaves."""

    def run(module, **names):
        page = (Path(__file__).parents[2] / "docs/adapters.md").read_text()
        example = re.search(f"```python\n(from callward.{module} .*?)```", page, re.DOTALL)[1]
        assert len(example.splitlines()) <= 10
        monkeypatch.chdir(folder(a_cel=TOOLS).parent)
        names.update(callward=callward, turn=turn, ask_a_person=lambda reason: reason == "Sure?")
        running = eval(compile(example, "adapters.md", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
        if running:
            asyncio.run(running)
        return names

    return run


ASKS_ABOUT_KEYS = 'builtin = "secrets"\non = ["request"]\nconfig.action = "ask"'
REALLY = 'event.type == "tool_call" ? {"result": "ASK", "reason": "Really?"} : {}'

# Under this, `push` may go only to a branch that the user has named, once anything else has been read.
FLOW = 'builtin = "flow"\nconfig.tools = { read = {}, push.to.branch = "branch" }'
TAINTED_FLOW = f"{FLOW}\nconfig.start_tainted = true"
