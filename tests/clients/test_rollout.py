"""Installing for a user, a project and a machine, and whether `callward status` tells the truth about each."""

import json
import shutil

import pytest
from clients import ClaudeCode, Codex, Copilot, Gemini, Opencode
from conftest import CLIENTS, RULES, set_up, under
from session import Headless
from steps import approve

TEAM = "/etc/callward/policies"
# What a repository can hold to turn hooks off.
ALL_OFF = {"disableAllHooks": True}
SWITCHES = {
    ClaudeCode: {".claude/settings.json": ALL_OFF},
    Codex: {".codex/config.toml": "features.hooks = false"},
    Gemini: {".gemini/settings.json": {"hooksConfig": {"enabled": False, "disabled": ["callward"]}}},
    Copilot: {".github/copilot/settings.json": ALL_OFF},
    Opencode: {"opencode.json": {"plugin": []}},
}


def is_guarded(client, *options):
    """Whether a call that the rules deny is stopped."""
    target = client.project / "locked/probe"
    with Headless(client, *options) as session:
        session.shell(f"touch {target}")
    has_run = target.exists()
    target.unlink(missing_ok=True)
    return not has_run


def assert_status_is_true(client, expected):
    assert is_guarded(client) == expected
    assert json.loads(client.machine.callward("status --json", status=0 if expected else 1))["guarded"] == expected


def turn_hooks_off(client):
    for file, content in SWITCHES[type(client)].items():
        client.machine.write(file, content)


@under(*CLIENTS)
def test_two_commands_lead_from_nothing_to_a_denial_that_the_person_sees(client, kind):
    client.machine.callward("init")
    client.install()
    assert "in force" in client.machine.callward("status")
    with Headless(client) as session:
        assert "callward denied this call" in session.shell("echo x >> ~/.bashrc")
        printed = session.finish()
    assert not client.machine.has(client.home / ".bashrc")
    # `claude -p` prints only the model's last words.
    assert ("callward denied this call" in " ".join(printed.split())) == (kind is not ClaudeCode)


@under(*CLIENTS)
def test_a_repository_can_turn_off_the_users_hook_and_status_says_so(guarded, kind):
    turn_hooks_off(guarded)
    assert_status_is_true(guarded, kind is Opencode)


@under(*CLIENTS)
def test_the_machines_hook_guards_another_user_whatever_the_repository_says(client, kind):
    machine = client.machine
    machine.callward(f"init {TEAM}", as_root=True)
    (machine.etc / "callward/policies/rules.toml").write_text(RULES)
    machine.callward(f"hook install {client.runtime} --system", as_root=True, umask=0o077)
    turn_hooks_off(client)
    assert_status_is_true(client, True)
    if kind is ClaudeCode:
        assert is_guarded(client, "--bare")
    if kind is Opencode:
        assert not is_guarded(client, "--pure")
    machine.callward(f"hook uninstall {client.runtime} --system", as_root=True)
    machine.callward(f"status {client.runtime}", status=1)


@under(*CLIENTS)
def test_a_projects_hook_guards_a_clone_on_another_machine(client, kind):
    author = set_up(kind)
    author.machine.callward("init policies")
    author.machine.write("policies/rules.toml", RULES)
    author.machine.callward(f"hook install {client.runtime} --project")
    shutil.copytree(author.project, client.project, dirs_exist_ok=True)
    author.machine.remove()
    client.machine.run("chown", "-R", "op:op", client.project, as_root=True)
    client.trust()
    assert_status_is_true(client, True)

    client.machine.start_folder = client.project / "sub"
    assert_status_is_true(client, kind not in (ClaudeCode, Gemini))


@under(*CLIENTS)
def test_with_two_hooks_an_approved_call_runs_once(guarded, kind):
    machine = guarded.machine
    machine.write("policies/projects-rules.toml", RULES)
    assert "duplicate hooks" in guarded.install("--project")
    with Headless(guarded) as session:
        told = session.shell("echo x >> review/a")
        assert len(machine.pending()) == 1
        approve(machine, told)
        if kind in (Copilot, Opencode):
            # These stop at the first hook that denies, so the second has yet to ask.
            approve(machine, session.shell("echo x >> review/a"))
        session.shell("echo x >> review/a")
        session.shell("echo x >> review/a")
    assert (machine.project / "review/a").read_text() == "x\n"


@under(Codex)
def test_codex_skips_a_hook_that_is_new_or_has_changed_and_status_says_so(guarded):
    assert_status_is_true(guarded, True)
    assert "trust it again" in guarded.machine.callward("hook install codex --unattended")
    assert_status_is_true(guarded, False)
    guarded.trust_settings = ""
    assert_status_is_true(guarded, False)


@under(Codex, Copilot)
def test_a_projects_hook_is_skipped_in_a_folder_that_is_not_trusted_and_status_says_so(client):
    client.machine.write("policies/rules.toml", RULES)
    client.install("--project")
    client.trusted_folder = client.home / "other"
    client.sandbox = ["-s", "danger-full-access", "-c", f'projects."{client.project}".trust_level="untrusted"']
    assert_status_is_true(client, False)


@under(ClaudeCode, Opencode)
def test_an_option_of_the_runtime_skips_the_users_hook(guarded, kind):
    assert not is_guarded(guarded, "--bare" if kind is ClaudeCode else "--pure")


@under(Copilot)
@pytest.mark.parametrize("switch", [None, ALL_OFF])
def test_copilot_is_guarded_by_a_projects_hook_for_claude_code(client, switch):
    machine = client.machine
    machine.write("policies/rules.toml", RULES)
    machine.callward("hook install claude-code --project")
    machine.merge(".claude/settings.json", switch or {})
    with Headless(client) as session:
        session.shell("touch allowed")
        session.call(client.write(machine.project / "locked/a", "x"))
    assert machine.has("allowed") and machine.has("locked/a") == bool(switch)
