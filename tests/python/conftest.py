"""Tests of the installed wheel."""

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
