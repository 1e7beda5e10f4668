"""Through the SDK's real Runner, with its scripted model."""

import ast
import asyncio
import json
import re
import subprocess
import sys
from pathlib import Path

import callward
import pytest
from agents import Agent, RunConfig, Runner, RunState, ToolExecutionConfig, WebSearchTool, function_tool, handoff
from agents.testing import ScriptedModel, assistant_message, function_call
from callward import Answer, Host, Turn
from callward.openai_agents import guard
from conftest import THREE_CALLS, TOOLS

DONE = [assistant_message("done")]


def scripted_agent(ran, *steps, name="lead"):
    """Returns an agent whose model takes these steps, and whose tools note their calls in `ran`."""

    def tool(name):
        def run(text: str = "", force: bool = False) -> str:
            ran.append((name, text, force))
            return text or "ok"

        return function_tool(run, name_override=name)

    return Agent(name=name, model=ScriptedModel(list(steps)), tools=[tool(name) for name in ("echo", "erase", "push")])


def call(name, id, **arguments):
    return function_call(name, arguments, call_id=id)


def run(agent, start="go", **options):
    return asyncio.run(Runner.run(agent, start, **options))


def told(result):
    """What the model was told about each call."""
    return {
        item["call_id"]: item["output"] for item in result.to_input_list() if item.get("type") == "function_call_output"
    }


@pytest.fixture
def host(folder):
    return Host(folder(a_cel=TOOLS, b_cel=THREE_CALLS))


@pytest.mark.parametrize("early", [False, True])
def test_allow_deny_and_mask_and_each_call_counts_once(host, turn, early):
    ran = []
    texts = ["hi", "say hush", "private", "fourth"]
    agent = scripted_agent(ran, [call("erase", "no")], *([call("echo", text, text=text)] for text in texts), DONE)
    guard(agent, host, turn)
    execution = ToolExecutionConfig(pre_approval_tool_input_guardrails=early)
    result = run(agent, run_config=RunConfig(tool_execution=execution))
    withheld = "The tool ran, and its result is withheld. Private."
    assert told(result) == {
        "no": "Keep it.",
        "hi": "hi",
        "say hush": "say ***",
        "private": withheld,
        "fourth": "Enough.",
    }
    assert [text for _, text, _ in ran] == texts[:3]


def test_policy_and_tool_read_the_same_arguments(folder, turn):
    ran = []
    steps = [call("echo", "c1", force="yes"), call("echo", "c2", force="true"), call("echo", "c3")]
    agent = scripted_agent(ran, steps, DONE)
    denies_force = 'event.type == "tool_call" && event.data.arguments.force ? {"result": "DENY"} : {}'
    guard(agent, Host(folder(a_cel=denies_force)))
    with turn:
        outputs = told(run(agent))
    assert "`arguments.force` is not of the type" in outputs["c1"] and "denies" in outputs["c2"]
    assert ran == [("echo", "", False)]


@pytest.mark.parametrize("always", [True, False])
@pytest.mark.parametrize("always_first", [True, False])
def test_an_answer_about_one_call_beats_always(host, turn, always, always_first):
    ran = []
    agent = scripted_agent(
        ran, [call("push", "c1", text="1"), call("push", "c2", text="2")], [call("push", "c3", text="3")], DONE
    )
    guarded = guard(agent, host, turn)
    paused = run(agent)
    state = paused.to_state()
    answers = [Answer(always, remember="tool"), Answer(not always)]
    assert guarded.approval(state, paused.interruptions[0]).asks[0]["reason"] == "Sure?"
    answered = list(zip(paused.interruptions, answers, strict=True))
    if not always_first:
        answered.reverse()
    for item, answer in answered:
        guarded.answer(state, item, answer)
    assert run(agent, state).final_output == "done"
    assert [text for _, text, _ in ran] == (["1", "3"] if always else ["2"])


@pytest.mark.parametrize("always", [True, False])
def test_an_answer_given_to_the_run_reaches_callward(host, turn, always):
    ran = []
    agent = scripted_agent(ran, [call("push", "c1")], [call("push", "c2")], DONE)
    guard(agent, host, turn)
    paused = run(agent)
    state = paused.to_state()
    state.approve(paused.interruptions[0], always_approve=always)
    assert (len(run(agent, state).interruptions), len(ran)) == ((0, 2) if always else (1, 1))


def test_an_unattended_run_never_pauses(host):
    agent = scripted_agent([], [call("push", "c1")], DONE)
    guard(agent, host, Turn.unattended("s1"))
    assert "unattended" in told(run(agent))["c1"]


def test_a_run_is_paused_saved_and_resumed_in_a_new_process(folder, turn, tmp_path):
    policies = folder(a_cel=TOOLS)
    agent = scripted_agent([], [call("push", "c1", text="shipped")])
    guard(agent, Host(policies, store=tmp_path / "s.db"), turn)
    saved = json.dumps(run(agent).to_state().to_json())
    command = [sys.executable, __file__, policies, tmp_path / "s.db"]
    resumed = subprocess.run(command, input=saved, stdout=subprocess.PIPE, text=True, check=True)
    assert json.loads(resumed.stdout) == {"c1": "shipped"}


def test_agents_behind_a_handoff_or_a_tool_are_guarded_too(host, turn):
    ran = []
    worker = scripted_agent(ran, [call("erase", "c2"), call("push", "c3")], DONE, name="worker")
    other = scripted_agent(ran, [call("erase", "c5")], DONE, name="other")
    lead = scripted_agent(ran, [call("work", "c1", input="go")], [call("transfer_to_other", "c4")])
    lead.tools.append(worker.as_tool("work", "Does the work."))
    lead.handoffs.append(handoff(other))
    guarded = guard(lead, host, turn)
    paused = run(lead)
    state = paused.to_state()
    guarded.answer(state, paused.interruptions[0], Answer(True))
    assert told(run(lead, state))["c5"] == "Keep it."
    assert [name for name, _, _ in ran] == ["push"]
    denied = host.store.records(result="deny")
    assert [record["context"]["agents"] for record in denied] == [["lead", "worker"], ["lead", "other"]]


def test_a_tool_that_cannot_be_guarded_is_refused_at_set_up(host, turn):
    agent = scripted_agent([])
    search = WebSearchTool()
    agent.tools.append(search)
    with pytest.raises(callward.CallwardError, match="WebSearchTool, which cannot be guarded"):
        guard(agent, host, turn)
    guard(agent, host, turn, unguarded=[search])


def test_the_manuals_example_pauses_and_resumes(folder, turn, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/python.md").read_text()
    example = re.search("```python\n(from callward.openai_agents.*?)```", page, re.DOTALL)[1]
    monkeypatch.chdir(folder(a_cel=TOOLS).parent)
    ran = []
    names = {
        "agent": scripted_agent(ran, [call("push", "c1")], DONE),
        "turn": turn,
        "callward": callward,
        "Runner": Runner,
    }
    asyncio.run(eval(compile(example, "python.md", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names))
    assert (ran, names["result"].final_output) == ([("push", "", False)], "done")


# This is the new process in which a saved run is resumed.
if __name__ == "__main__":
    resumed = scripted_agent([], DONE)
    its_guard = guard(resumed, Host(sys.argv[1], store=sys.argv[2]), Turn.interactive("s1"))
    its_state = asyncio.run(RunState.from_json(resumed, json.load(sys.stdin)))
    its_guard.answer(its_state, its_state.get_interruptions()[0], Answer(True))
    print(json.dumps(told(run(resumed, its_state))))
