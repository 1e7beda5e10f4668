"""What the person at the keyboard sees and can do."""

from clients import ClaudeCode, CodexCodeMode, Copilot, Gemini, Opencode
from conftest import under
from protocols import Call
from session import Terminal
from steps import approve, plant_key


# With any model but its default, Codex starts with a dialog.
@under(ClaudeCode, CodexCodeMode, Gemini, Copilot, Opencode)
def test_the_screen_shows_a_denial_a_masked_result_and_a_question(guarded, kind):
    machine = guarded.machine
    plant_key(machine, "keys")
    with Terminal(guarded) as session:
        session.prompt()
        session.shell("touch locked/a")
        session.wait_for("callward denied this call")
        session.shell("cat keys")
        session.wait_for("callward changed its output")

        if kind is ClaudeCode:
            session.model.main.reply(guarded.shell("touch review/a"))
            session.wait_for("callward asks:")
            assert not machine.has("review/a")
            session.press("Enter")
            session.model.main.receive()
        else:
            session.shell("touch review/a")
            screen = session.wait_for("until it is approved")
            approve(machine, screen)
            session.shell("touch review/a")
    assert machine.has("review/a") and not machine.has("locked/a")


@under(Gemini)
def test_gemini_runs_no_hook_in_a_folder_that_is_not_trusted_and_status_says_so(guarded):
    machine = guarded.machine
    machine.write(machine.home / ".gemini/trustedFolders.json", {str(machine.project): "DO_NOT_TRUST"})
    assert "does not trust this folder" in machine.callward("status", status=1)
    with Terminal(guarded) as session:
        session.prompt()
        session.model.main.reply(guarded.shell("touch locked/a"))
        session.wait_for("Allow once")
        session.press("Enter")
        session.model.main.receive()
    assert machine.has("locked/a")


@under(ClaudeCode)
def test_an_event_of_a_monitor_is_judged_as_a_prompt(guarded):
    key = plant_key(guarded.machine, "keys")
    with Terminal(guarded) as session:
        session.prompt()
        session.call(Call("ToolSearch", {"query": "select:Monitor"}))
        session.call(Call("Monitor", {"command": "cat keys", "description": "Watch", "timeout_ms": 5000}))
        session.model.main.reply("Waiting.")
        session.wait_for("callward stopped this prompt")
        assert not session.model.has_seen(key)
