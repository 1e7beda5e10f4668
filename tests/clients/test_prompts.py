"""The rows of that table which are about a prompt, or which need a session of their own."""

import pytest
from clients import SERVER_COMMAND, ClaudeCode, Codex, Copilot, Opencode
from conftest import CLIENTS, under
from model import MAIN
from protocols import Call
from session import Headless
from steps import approve, plant_key


@under(*CLIENTS)
def test_a_prompt_with_a_key_is_stopped_until_it_is_approved(guarded, kind):
    key = plant_key(guarded.machine, "unused")
    with Headless(guarded, prompt=f"{MAIN} {key}") as session:
        printed = session.finish()
        assert not session.model.has_seen(key)
        # Copilot CLI cannot be stopped, so its model is given a notice in the prompt's place.
        assert session.model.has_seen("callward stopped this prompt") == (kind is Copilot)
        assert session.process.returncode == (1 if kind is Opencode else 0)
    assert ("callward stopped this prompt" in printed) == (kind is not Codex)

    approve(
        guarded.machine,
        "callward approvals approve " + guarded.machine.pending()[0],
        "--remember arguments --all-sessions",
    )
    with Headless(guarded, prompt=f"{MAIN} {key}") as session:
        assert key in session.model.main.receive()


@under(*CLIENTS)
def test_a_file_that_a_prompt_attaches_is_held_to_the_rules_for_reading(guarded, kind):
    guarded.machine.write("private/notes", "for nobody")
    options = ["--file=private/notes", "--"] if kind is Opencode else []
    with Headless(guarded, *options, prompt=f"{MAIN} @private/notes") as session:
        printed = session.finish()
        assert not session.model.has_seen("for nobody")
    # The other two give the model only the file's name.
    assert ("since it attaches" in printed) == (kind not in (Codex, Copilot))


@under(*CLIENTS)
def test_an_approval_holds_when_the_session_is_resumed(guarded):
    with Headless(guarded) as session:
        told = session.shell("touch review/a")
        session.finish()
    approve(guarded.machine, told)
    with Headless(guarded, *guarded.resume) as session:
        session.shell("touch review/a")
    assert guarded.machine.has("review/a")


@under(ClaudeCode)
def test_the_command_that_a_skill_runs_as_it_loads_is_judged(guarded):
    machine = guarded.machine
    for name, path in [("open", "made"), ("shut", "locked/made")]:
        head = f"---\ndescription: {name}\nallowed-tools: Bash(touch:*)\n---\n"
        machine.write(f".claude/commands/{name}.md", f"{head}Go on !`touch {path}`\n")
    with Headless(guarded, "--allowedTools=Skill") as session:
        session.call(Call("Skill", {"skill": "open"}))
        assert "write: locked" in session.call(Call("Skill", {"skill": "shut"}))
    assert machine.has("made") and not machine.has("locked/made")


@under(Opencode)
def test_a_search_of_a_file_is_judged_as_one_of_its_folder(guarded):
    guarded.machine.write("private/notes", "for nobody")
    with Headless(guarded) as session:
        for path in [guarded.machine.write("plain", "hello"), guarded.machine.project / "missing"]:
            assert "callward" in session.call(Call("grep", {"pattern": "nobody", "path": str(path)}))
        assert not session.model.has_seen("for nobody")


@under(ClaudeCode)
def test_rules_hold_in_a_worktree(guarded):
    machine = guarded.machine
    machine.write("locked/kept", "")
    machine.run("git", "add", ".")
    machine.run("git", "-c", "user.name=op", "-c", "user.email=op@example.com", "commit", "-m", "Start")
    with Headless(guarded) as session:
        session.call(Call("ToolSearch", {"query": "select:EnterWorktree"}))
        session.call(Call("EnterWorktree", {"name": "w"}))
        assert "write: locked" in session.shell("touch locked/a")
        session.shell("touch allowed")
    assert machine.has(".claude/worktrees/w/allowed") and not machine.has(".claude/worktrees/w/locked/a")


@under(Codex)
@pytest.mark.parametrize(
    "sandbox",
    [["--dangerously-bypass-approvals-and-sandbox"], ["-s", "workspace-write", "-c", "approval_policy=never"]],
)
def test_the_proxys_question_is_left_for_a_person(client, sandbox):
    machine = client.machine
    machine.write(machine.policies / "ask.cel", "event.type == 'tool_call' ? {'result': 'ASK'} : {}")
    client.server_command = ["callward", "mcp", "--", *SERVER_COMMAND]
    client.sandbox = sandbox
    with Headless(client) as session:
        told = session.call(client.mcp("make", machine.project / "made"))
        assert not machine.has("made")
        approve(machine, told)
        session.call(client.mcp("make", machine.project / "made"))
    assert machine.has("made")
