"""The table of what each runtime enforces, in docs/agents.md. The tests of one client share a session."""

import json
import re

import pytest
from clients import SERVER, ClaudeCode, Codex, CodexCodeMode, Copilot, Gemini, Opencode
from conftest import IN_EVERY_MODE, guard, set_up, under
from protocols import Call
from session import Headless
from steps import approve, plant_key

CODEX = [Codex, CodexCodeMode]


@pytest.fixture(scope="module")
def session(kind):
    client = guard(set_up(kind))
    # These tests repeat themselves and fail commands, which the starter's limits would ask about.
    (client.machine.policies / "limits.toml").unlink()
    with Headless(client) as session:
        session.model.main.receive()
        client.load_mcp_tools(session)
        yield session
    client.machine.remove()


@pytest.fixture
def machine(session):
    return session.machine


@pytest.fixture
def policy(machine):
    """Adds a policy for one test."""
    files = []
    yield lambda name, text: files.append(machine.write(machine.policies / name, text))
    for file in files:
        file.unlink()


@under(*IN_EVERY_MODE)
def test_an_allowed_call_runs_and_callward_says_nothing(session, machine):
    assert "callward" not in session.shell("touch allowed")
    assert machine.has("allowed")


@under(*IN_EVERY_MODE)
def test_a_denied_command_or_write_does_not_run(session, machine):
    for call in (session.client.shell("touch locked/a"), session.client.write(machine.project / "locked/a", "x")):
        told = session.call(call)
        assert "callward denied this call" in told and "write: locked" in told
    assert not machine.has("locked/a")


@under(*IN_EVERY_MODE)
def test_a_denied_read_shows_nothing(session, machine):
    machine.write("private/notes.png", "for nobody")
    assert "read: private" in session.call(session.client.read(machine.project / "private/notes.png"))
    assert not session.model.has_seen("for nobody")


@under(*IN_EVERY_MODE)
def test_an_mcp_tool_is_known_by_its_server_and_its_name(session, machine, policy):
    session.call(session.client.mcp("make", machine.project / "made"))
    policy("mcp.toml", f"builtin = 'permissions'\nconfig = {{ default = 'abstain', tools.deny = ['{SERVER}/make'] }}")
    assert "callward denied" in session.call(session.client.mcp("make", machine.project / "not-made"))
    assert machine.has("made") and not machine.has("not-made")


@under(*IN_EVERY_MODE)
def test_with_nobody_there_an_ask_waits_for_approval_and_one_retry_runs(session, machine):
    told = session.shell("echo x >> review/a")
    assert not machine.has("review/a")
    approve(machine, told)
    session.shell("echo x >> review/a", description="In other words")
    assert "until it is approved" in session.shell("echo x >> review/a")
    assert (machine.project / "review/a").read_text() == "x\n"


@under(*IN_EVERY_MODE)
def test_replaced_arguments_are_what_runs(session, machine, policy):
    arguments = "event.data.arguments.transformMap(key, value, key == 'command' ? 'touch replaced' : value)"
    policy("new.cel", f"{{'result': 'ALLOW', 'data': {{'name': event.target, 'arguments': {arguments}}}}}")
    policy("new.toml", "on = ['tool_call']")
    told = session.shell("touch original")
    assert machine.has("replaced") and not machine.has("original")
    assert ("callward changed this call" in told) == (type(session.client) is not Gemini)


@under(*IN_EVERY_MODE)
def test_a_result_is_masked_and_the_model_is_told_that_the_call_ran(session, machine):
    for name, call in [
        ("k1", session.client.shell("cat k1")),
        ("k2", session.client.mcp("show", machine.project / "k2")),
    ]:
        key = plant_key(machine, name)
        told = session.call(call)
        assert "id [masked]" in told and "The call ran" in told
        assert not session.model.has_seen(key)


@under(*IN_EVERY_MODE)
def test_a_denied_result_is_withheld(session, machine, policy):
    policy("no.cel", "{'result': 'DENY'}")
    policy("no.toml", "on = ['tool_result']")
    machine.write("plans", "not for the model")
    for call in (session.client.shell("cat plans"), session.client.mcp("show", machine.project / "plans")):
        assert "callward withheld its result" in session.call(call)
    assert not session.model.has_seen("not for the model")


@under(*IN_EVERY_MODE)
def test_the_output_of_a_command_that_fails(session, machine):
    key = plant_key(machine, "k3")
    told = session.shell("cat k3 no-such-file")
    if type(session.client) is ClaudeCode:
        assert key in told and "would have hidden" in told
    else:
        assert "id [masked]" in told and not session.model.has_seen(key)
    is_error = machine.records()[-1]["data"].get("is_error", False)
    assert is_error == (type(session.client) not in CODEX)


@under(*IN_EVERY_MODE)
def test_the_error_of_an_mcp_tool(session, machine):
    key = plant_key(machine, "k4")
    told = session.call(session.client.mcp("fail", machine.project / "k4"))
    if type(session.client) in (Gemini, Opencode):
        assert "id [masked]" in told and not session.model.has_seen(key)
    else:
        assert key in told
        assert ("would have hidden" in told) == (type(session.client) not in CODEX)


@under(*CODEX, Gemini, Copilot, Opencode)
def test_the_output_of_a_command_that_is_still_running(session, machine):
    key = plant_key(machine, "k5")
    kind = type(session.client)
    command = "cat k5; sleep 3"
    if kind in CODEX:
        session.shell(command, yield_time_ms=1000)
    elif kind is Gemini:
        process = int(re.search(r"PID: (\d+)", session.shell(command, is_background=True))[1])
        assert "id [masked]" in session.call(Call("read_background_output", {"pid": process, "delay_ms": 500}))
    else:
        more = {Copilot: {"initial_wait": 1}, Opencode: {"timeout": 1000}}
        assert "id [masked]" in session.shell(command, **more[kind])
    assert session.model.has_seen(key) == (kind in CODEX)


@under(*CODEX)
def test_what_is_typed_into_a_running_shell_is_not_judged_and_the_question_says_so(session, machine):
    told = session.shell("bash", tty=True, yield_time_ms=500)
    assert "typed into a running program" in told
    approve(machine, told)
    told = session.shell("bash", tty=True, yield_time_ms=500)
    number = int(re.search(r"session.id\W+(\d+)", told, re.IGNORECASE)[1])
    session.call(session.client.tool("write_stdin", {"session_id": number, "chars": "touch locked/typed; exit\n"}))
    assert machine.has("locked/typed")


@under(*CODEX, Gemini, Opencode)
def test_a_calls_own_folder_does_not_move_the_rules(session, machine):
    key = "dir_path" if type(session.client) is Gemini else "workdir"
    assert "write: locked" in session.shell("touch moved", **{key: str(machine.project / "locked")})
    session.shell("touch ../plain", **{key: str(machine.project / "sub")})
    assert machine.has("plain") and not machine.has("locked/moved")


@under(*IN_EVERY_MODE)
def test_a_sub_agent_is_counted_and_its_calls_are_judged_in_the_same_session(session, machine, policy):
    client = session.client
    policy("one.toml", "builtin = 'limits'\nconfig.sub_agents.per_turn = 1")
    session.model.main.reply(client.sub_agent())
    assert "callward denied" in session.model.sub.call(client.shell("touch locked/sub"))
    client.finish_sub_agent(session)
    session.model.main.receive()
    assert "sub-agents per turn" in session.call(client.sub_agent())
    assert not machine.has("locked/sub")

    records = machine.records()
    own = next(record for record in records if "locked/sub" in json.dumps(record.get("data")))
    assert own["session"] == records[0]["session"]
    assert (len(own["context"]["agents"]) == 2) == (type(client) is not Gemini)


@under(*IN_EVERY_MODE)
def test_a_broken_folder_and_a_missing_program_each_block(session, machine, policy):
    policy("broken.cel", "(")
    assert "callward status" in session.shell("touch unjudged")
    program = machine.program
    program.rename(program.with_name("gone"))
    try:
        assert "callward" in session.shell("touch unjudged")
    finally:
        program.with_name("gone").rename(program)
    assert not machine.has("unjudged")
