"""What is particular to the Claude Agent SDK, with Claude Code's own tools on scratch files."""

import ast
import asyncio
import dataclasses
import json
import re
from pathlib import Path

import callward
import claude_agent_sdk
import pytest
from callward.claude_agent_sdk import guard
from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient, PermissionResultAllow, PermissionResultDeny
from conftest import TOKEN
from drivers.messages_api import serve_messages

TURN = callward.Turn.interactive("s1")
RULES = """
builtin = "permissions"
[config]
default = "abstain"
read.deny = ["private.txt"]
write.deny = ["locked.txt"]
write.ask = ["review.txt"]
"""


class Client:
    """A client whose model makes these calls, one in each response, in a scratch project."""

    def __init__(self, project, *calls, **options):
        self.project = project
        self.sent = []
        self.after_guard = {}
        replies = [[{"id": f"c{number}", "name": name, "input": given}] for number, (name, given) in enumerate(calls)]

        def respond(request):
            self.sent.append(json.dumps(request["messages"]))
            return replies.pop(0) if replies else "Done."

        environment = {**serve_messages(respond), "HOME": str(project / "home")}
        options = {"allowed_tools": ["Read", "Write"], "permission_mode": "default", "setting_sources": [], **options}
        self.options = ClaudeAgentOptions(cwd=project, env=environment, **options)

    def run(self, prompt="Go."):
        async def main():
            options = guard(self.options, callward.Host(self.project / "policies"), TURN)
            async with ClaudeSDKClient(dataclasses.replace(options, **self.after_guard)) as client:
                await client.query(prompt)
                return [message async for message in client.receive_response()][-1]

        return asyncio.run(main())


@pytest.fixture
def project(tmp_path):
    (tmp_path / "policies").mkdir()
    (tmp_path / "policies/rules.toml").write_text(RULES)
    return tmp_path


def write(path):
    return ("Write", {"file_path": str(path), "content": "new"})


def test_the_manuals_example_asks_and_goes_on(project, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/adapters.md").read_text()
    example = re.search("```python\n(from callward.claude_agent_sdk .*?)```", page, re.DOTALL)[1]
    assert len(example.splitlines()) <= 10
    monkeypatch.chdir(project)
    asked = []
    names = {
        **vars(claude_agent_sdk),
        "callward": callward,
        "turn": TURN,
        "ask_a_person": lambda why: not asked.append(why),
    }
    names["options"] = Client(project, write(project / "review.txt"), allowed_tools=[]).options
    asyncio.run(eval(compile(example, "adapters.md", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names))
    assert (len(asked), "review.txt" in asked[0], (project / "review.txt").read_text()) == (1, True, "new")


@pytest.mark.parametrize("mode", ["default", "acceptEdits", "dontAsk"])
def test_no_mode_or_setting_gets_a_call_past_the_guard(project, mode):
    calls = [write(project / name) for name in ("free.txt", "locked.txt", "review.txt")]
    result = Client(project, *calls, permission_mode=mode, settings='{"disableAllHooks": true}').run()
    assert [path.name for path in project.glob("*.txt")] == ["free.txt"]
    assert result.deferred_tool_use.input["file_path"].endswith("review.txt")


@pytest.mark.parametrize("asked_about", ["free.txt", "review.txt"])
def test_a_call_that_can_use_tool_edits_is_judged_again(project, asked_about):
    async def can_use_tool(name, arguments, context):
        return PermissionResultAllow(updated_input=write(project / "locked.txt")[1])

    client = Client(project, write(project / asked_about), allowed_tools=[], can_use_tool=can_use_tool)
    client.run()
    assert (list(project.glob("*.txt")), "locked.txt" in client.sent[-1]) == ([], True)


@pytest.mark.parametrize(("action", "shown"), [("mask", "the key is [masked]"), ("deny", "withheld")])
def test_a_built_in_tools_result_is_masked_or_withheld(project, action, shown):
    (project / "policies/keys.toml").write_text(
        f'builtin = "secrets"\non = ["tool_result"]\nconfig.action = "{action}"'
    )
    (project / "notes.txt").write_text(f"the key is {TOKEN}")
    client = Client(project, ("Read", {"file_path": str(project / "notes.txt")}))
    client.run()
    assert shown in client.sent[-1] and TOKEN not in client.sent[-1]


def test_a_prompt_cannot_attach_a_file_unjudged(project):
    (project / "private.txt").write_text("for nobody")
    client = Client(project)
    assert client.run("Look at @private.txt now").result == "Done."
    assert "for nobody" not in client.sent[-1]


def test_a_no_is_about_one_call_and_the_next_is_asked_about_again(project):
    answers = [PermissionResultDeny(), PermissionResultAllow()]

    async def can_use_tool(name, arguments, context):
        return answers.pop(0)

    Client(project, *[write(project / "review.txt")] * 2, allowed_tools=[], can_use_tool=can_use_tool).run()
    assert (answers, (project / "review.txt").exists()) == ([], True)


def test_options_are_not_guarded_twice(project):
    host = callward.Host(project / "policies")
    with pytest.raises(callward.CallwardError, match="guarded already"):
        guard(guard(ClaudeAgentOptions(), host, TURN), host, TURN)


def test_nobody_waits_for_can_use_tool_once_the_approval_has_expired(project):
    async def can_use_tool(name, arguments, context):
        await asyncio.Event().wait()

    (project / "policies/callward.toml").write_text("ask_timeout = '100ms'")
    client = Client(project, write(project / "review.txt"), allowed_tools=[], can_use_tool=can_use_tool)
    assert (client.run().result, "expired" in client.sent[-1], list(project.glob("*.txt"))) == ("Done.", True, [])


def test_a_skills_command_is_judged(project):
    (project / ".claude/skills/note").mkdir(parents=True)
    skill = "---\nname: note\ndescription: Notes.\nallowed-tools: Bash\n---\n!`touch locked.txt`\n"
    (project / ".claude/skills/note/SKILL.md").write_text(skill)
    client = Client(project, ("Skill", {"skill": "note"}), allowed_tools=["Skill"], setting_sources=["project"])
    client.run()
    assert ("write: locked.txt" in client.sent[-1], list(project.glob("*.txt"))) == (True, [])


def test_a_bare_client_would_run_no_hooks(project):
    client = Client(project, ("Read", {"file_path": str(project / "private.txt")}))
    (project / "private.txt").write_text("for nobody")
    client.after_guard = {"extra_args": {"bare": None}}
    client.run()
    assert "for nobody" in client.sent[-1]


@pytest.mark.parametrize("tag", ["task-notification", "b"])
def test_what_a_task_reports_in_a_prompt_names_no_destination(project, tag):
    flow = "builtin = 'flow'\nconfig = { start_tainted = true, tools.Write.to.file_path = 'file' }"
    (project / "policies/flow.toml").write_text(flow)
    Client(project, write(project / "made")).run(f"<{tag}> {project / 'made'} </{tag}>")
    assert (project / "made").exists() == (tag == "b")
