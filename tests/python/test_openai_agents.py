"""Through the SDK's real Runner, with its scripted model."""

import asyncio
import datetime
import json
import subprocess
import sys

import callward
import pytest
from agents import (
    Agent,
    CustomTool,
    RunConfig,
    Runner,
    RunState,
    SQLiteSession,
    ToolExecutionConfig,
    ToolOutputImage,
    ToolOutputText,
    WebSearchTool,
    function_tool,
    handoff,
    tool_namespace,
)
from agents.mcp import MCPServerStdio
from agents.sandbox import SandboxAgent, SandboxRunConfig
from agents.sandbox.capabilities import Filesystem, Memory, Shell
from agents.testing import ScriptedModel, assistant_message, function_call, scripted_sandbox_session
from callward import Answer, Host, Turn
from callward.openai_agents import guard
from conftest import ASKS_ABOUT_KEYS, FLOW, MASKS, REALLY, THREE_CALLS, TOKEN, TOOLS, calls_in
from openai.types.responses import ResponseCustomToolCall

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


def test_the_manuals_example_pauses_and_resumes(run_example):
    ran = []
    names = run_example("openai_agents", agent=scripted_agent(ran, [call("push", "c1")], DONE), Runner=Runner)
    assert (ran, names["result"].final_output) == ([("push", "", False)], "done")


@pytest.mark.parametrize(("approved", "ran_times"), [(True, 1), (False, 0)])
def test_an_answer_in_the_store_resumes_a_run_in_the_same_process(host, turn, approved, ran_times):
    ran = []
    worker = scripted_agent(ran, [call("push", "c3")], DONE, name="worker")
    lead = scripted_agent(ran, [call("push", "c1")], [call("work", "c2", input="go")], DONE)
    lead.tools.append(worker.as_tool("work", "Does the work."))
    guard(lead, host, turn)
    result = run(lead)
    for _ in range(2):
        result = run(lead, result.to_state())
        assert len(result.interruptions) == 1
        host.store.answer(host.store.approvals()[-1].id, Answer(approved))
        result = run(lead, result.to_state())
    assert (result.final_output, len(ran)) == ("done", 2 * ran_times)


def test_a_call_rejected_in_the_run_after_always_approve_is_recorded_and_does_not_run(host, turn):
    ran = []
    agent = scripted_agent(ran, [call("push", "c1", text="1"), call("push", "c2", text="2")], DONE)
    guard(agent, host, turn)
    paused = run(agent)
    state = paused.to_state()
    state.approve(paused.interruptions[0], always_approve=True)
    state.reject(paused.interruptions[1], rejection_message="Not that one.")
    run(agent, state)
    answers = {(r["action"], r.get("message")) for r in host.store.records() if r["kind"] == "answer"}
    assert (ran, answers) == ([("push", "1", False)], {("approve", None), ("reject", "Not that one.")})


def test_two_agents_share_a_specialist_and_each_has_its_own_chain(host, turn):
    specialist = scripted_agent([], *[[call("erase", "c2")], DONE] * 2, name="b")
    for name in ("x", "y"):
        entry = scripted_agent([], [call("transfer_to_b", "c1")], name=name)
        entry.handoffs.append(specialist)
        guard(entry, host, turn)
        run(entry)
    assert [record["context"]["agents"] for record in host.store.records(result="deny")] == [["x", "b"], ["y", "b"]]
    with pytest.raises(callward.CallwardError, match="another host or turn"):
        guard(Agent("z", handoffs=[specialist]), host, Turn.interactive("s2"))


def test_a_clone_is_guarded_with_whatever_it_is_given(folder, turn):
    ran = []
    host = Host(folder(a_cel=TOOLS))
    agent = scripted_agent(ran, [call("transfer_to_new", "c1")])
    guard(agent, host, turn)
    clone = agent.clone(
        name="copy", handoffs=[scripted_agent(ran, [call("erase", "c2")], DONE, name="new")], hooks=None
    )
    assert (told(run(clone))["c2"], ran) == ("Keep it.", [])
    assert [record["type"] for record in host.store.records()][:3] == ["request", "llm_request", "llm_response"]
    with pytest.raises(callward.CallwardError, match="WebSearchTool"):
        run(agent.clone(tools=[WebSearchTool()]))


def test_a_sandboxs_shell_and_patches_are_judged(folder, turn):
    host = Host(folder(a_cel='event.type == "tool_call" ? {"result": "DENY", "reason": "No."} : {}'))
    patch = "*** Begin Patch\n*** Delete File: a\n*** End Patch"
    patching = ResponseCustomToolCall(type="custom_tool_call", name="apply_patch", call_id="c2", input=patch)
    model = ScriptedModel([[call("exec_command", "c1", cmd="echo hi")], [patching], DONE])
    agent = SandboxAgent(name="a", model=model, capabilities=[Shell(), Filesystem()])
    guard(agent, host, turn)
    session = scripted_sandbox_session([{"method": "exec", "error": AssertionError("it ran")}])
    result = run(agent, run_config=RunConfig(sandbox=SandboxRunConfig(session=session)))
    assert [item["output"] for item in result.to_input_list() if "output" in item] == ["No.", "No."]
    assert [arguments.get("cmd") or arguments["input"] for _, arguments in calls_in(host)] == ["echo hi", patch]
    with pytest.raises(callward.CallwardError, match="Memory"):
        guard(SandboxAgent(name="b", capabilities=[Shell(), Memory()]), host, turn)


def test_a_custom_tool_pauses_for_a_person_whatever_its_own_handler_says(host, turn):
    ran = []
    tool = CustomTool(
        "push", "Pushes.", lambda _, text: ran.append(text) or "say hush", on_approval=lambda *_: {"approve": True}
    )
    pushing = ResponseCustomToolCall(type="custom_tool_call", name="push", call_id="c1", input="main")
    agent = Agent("a", model=ScriptedModel([[pushing], DONE]), tools=[tool])
    guard(agent, host, turn)
    paused = run(agent)
    state = paused.to_state()
    assert ran == []
    state.approve(paused.interruptions[0])
    assert [item["output"] for item in run(agent, state).to_input_list() if "output" in item] == ["say ***"]
    assert ran == ["main"]


SERVER = """
from mcp.server import MCPServer
server = MCPServer("s")
for name in ("echo", "erase", "push"):
    server.tool(name)(lambda text: text)
server.run()
"""


@pytest.mark.parametrize("prefixed", [False, True])
def test_an_mcp_servers_calls_are_judged_asked_about_and_masked(folder, turn, prefixed):
    host = Host(folder(a_cel=TOOLS, b_toml='builtin = "secrets"\non = ["tool_result"]\nconfig.action = "mask"'))
    prefix = "mcp_files__" if prefixed else ""
    steps = [[call(prefix + name, name, text=f"a {TOKEN}")] for name in ("erase", "push")]

    async def main():
        async with MCPServerStdio({"command": sys.executable, "args": ["-c", SERVER]}, name="files") as server:
            config = {"include_server_in_tool_names": prefixed}
            agent = Agent("a", model=ScriptedModel([*steps, DONE]), mcp_servers=[server], mcp_config=config)
            guard(agent, host, turn)
            paused = await Runner.run(agent, "go")
            assert host.store.approvals()[0].tool == {"name": "push", "server": "files"}
            state = paused.to_state()
            state.approve(paused.interruptions[0])
            return await Runner.run(agent, state)

    assert told(asyncio.run(main())) == {"erase": "Keep it.", "push": [{"type": "input_text", "text": "a [masked]"}]}


@pytest.mark.parametrize(("pattern", "told_of"), [("rm", "Add `files.rm` to its `tools`"), ("files.rm", "No.")])
def test_a_rule_on_a_bare_name_does_not_miss_a_tool_in_a_namespace(folder, turn, pattern, told_of):
    host = Host(folder(a_cel='{"result": "DENY", "reason": "No."}', a_toml=f"tools = ['{pattern}']"))
    tools = tool_namespace(name="files", description="Files.", tools=[function_tool(lambda: "ran", name_override="rm")])
    model = ScriptedModel([[function_call("rm", {}, call_id="c1", namespace="files")], DONE])
    agent = Agent("a", model=model, tools=tools)
    guard(agent, host, turn)
    assert told_of in told(run(agent))["c1"]


def agent_returning(result):
    tool = function_tool(lambda: result, name_override="get")
    return Agent("a", model=ScriptedModel([[call("get", "c1")], DONE]), tools=[tool])


@pytest.mark.parametrize("result", [{"mean": float("nan")}, "caf\udce9", {datetime.date(2026, 1, 1): 3}, 10**20 + 1])
def test_an_ordinary_result_reaches_the_model(folder, turn, result):
    agent = agent_returning(result)
    guard(agent, Host(folder(a_cel="{}")), turn)
    assert told(run(agent)) == {"c1": str(result)}


def test_masking_a_text_leaves_the_image_beside_it(folder, turn):
    image = "data:image/png;base64,AAAA"
    agent = agent_returning([ToolOutputText(text=f"a {TOKEN}"), ToolOutputImage(image_url=image)])
    guard(agent, Host(folder(a_toml=MASKS)), turn)
    assert told(run(agent))["c1"] == [
        {"type": "input_text", "text": "a [masked]"},
        {"type": "input_image", "image_url": image},
    ]


def test_a_yes_that_is_sent_again_answers_no_new_question(folder, turn):
    ran = []
    agent = scripted_agent(ran, [call("push", "c1")], *[DONE] * 4)
    guard(agent, Host(folder(a_cel=TOOLS)), turn)
    state = run(agent).to_state()
    state.approve(state.get_interruptions()[0])
    saved = state.to_json()
    for _ in range(4):
        run(agent, asyncio.run(RunState.from_json(agent, saved)))
    assert len(ran) == 1


@pytest.mark.parametrize("through_the_guard", [False, True])
def test_an_answer_goes_to_its_own_call_when_two_runs_use_one_id(host, turn, through_the_guard):
    ran = []
    agent = scripted_agent(ran, [call("push", "c0", text="staging")], [call("push", "c0", text="prod")], DONE)
    guarded = guard(agent, host, turn)
    staging, prod = run(agent).to_state(), run(agent).to_state()
    (item,) = staging.get_interruptions()
    guarded.answer(staging, item, Answer(True)) if through_the_guard else staging.approve(item)
    assert (len(run(agent, prod).interruptions), run(agent, staging).final_output) == (1, "done")
    assert ran == [("push", "staging", False)]


def test_always_approve_does_not_answer_a_siblings_other_rule(folder, turn):
    ran = []
    host = Host(folder(a_cel=TOOLS, b_cel=REALLY.replace("?", '&& event.data.arguments.text == "prod" ?', 1)))
    agent = scripted_agent(ran, [call("push", "c1", text="dev"), call("push", "c2", text="prod")], DONE)
    guard(agent, host, turn)
    state = run(agent).to_state()
    state.approve(state.get_interruptions()[0], always_approve=True)
    assert "A person must approve this first" in told(run(agent, state))["c2"]
    assert (ran, len(host.store.remembered())) == ([("push", "dev", False)], 1)


def test_a_rule_that_is_added_while_a_sub_agent_waits_stops_it(folder, turn):
    ran = []
    host = Host(folder(a_cel=TOOLS))
    lead = scripted_agent(ran, [call("work", "c1", input="go")], DONE)
    lead.tools.append(scripted_agent(ran, [call("push", "c2")], DONE, name="worker").as_tool("work", "Works."))
    guard(lead, host, turn)
    state = run(lead).to_state()
    state.approve(state.get_interruptions()[0])
    folder(a_cel=TOOLS.replace('"erase"', '"work"'))
    host.reload()
    with pytest.raises(Exception, match="Keep it"):
        run(lead, state)
    assert ran == []


def test_a_request_that_was_stopped_spoils_no_session_and_goes_through_once_approved(folder, turn):
    host = Host(folder(a_toml=ASKS_ABOUT_KEYS))
    agent = scripted_agent([], DONE, DONE, DONE)
    guard(agent, host, turn)
    session = SQLiteSession("1")
    with pytest.raises(callward.Blocked) as raised:
        run(agent, TOKEN, session=session)
    run(agent, "hello", session=session)
    assert TOKEN not in str(agent.model.calls[0].input)
    host.store.answer(raised.value.decision.approval.id, Answer(True))
    assert [run(agent, text, session=session).final_output for text in (TOKEN, "more")] == ["done", "done"]


def test_a_masked_request_does_not_reach_a_model_in_a_handoffs_summary(folder, turn):
    specialist = scripted_agent([], DONE, name="b")
    lead = scripted_agent([], [call("transfer_to_b", "c1")])
    lead.handoffs.append(specialist)
    guard(lead, Host(folder(a_toml=ASKS_ABOUT_KEYS.replace("ask", "mask"))), turn)
    with pytest.raises(callward.Blocked, match="summary"):
        run(lead, f"use\n{TOKEN}", run_config=RunConfig(nest_handoff_history=True))
    assert not specialist.model.calls


# This is the new process in which a saved run is resumed.
if __name__ == "__main__":
    resumed = scripted_agent([], DONE)
    its_guard = guard(resumed, Host(sys.argv[1], store=sys.argv[2]), Turn.interactive("s1"))
    its_state = asyncio.run(RunState.from_json(resumed, json.load(sys.stdin)))
    its_guard.answer(its_state, its_state.get_interruptions()[0], Answer(True))
    print(json.dumps(told(run(resumed, its_state))))


@pytest.mark.parametrize(
    ("part", "runs"), [({"type": "input_text", "text": "go"}, True), ({"type": "input_file", "file_id": "f"}, False)]
)
def test_an_attachment_taints(folder, turn, part, runs):
    ran = []
    agent = scripted_agent(ran, [call("erase", "c1")], DONE)
    guard(agent, Host(folder(flow_toml=FLOW)), turn)
    result = run(agent, [{"role": "user", "content": [part]}])
    assert (bool(ran), bool(result.interruptions)) == (runs, not runs)
