"""What is particular to LangChain and LangGraph. tests/adapters has what every adapter must do."""

import callward
import pytest
from callward import Answer, Host
from callward.langchain import guard
from conftest import MASKS, THREE_CALLS, TOKEN, TOOLS, calls_in
from langchain.agents import create_agent
from langchain.tools import ToolRuntime
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, interrupt

CONFIG = {"configurable": {"thread_id": "1"}}


class Scripted(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


def calling(name, **arguments):
    return Scripted(messages=iter([AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": "c1"}]), "done"]))


def paused_agent(host, turn, function, **arguments):
    model = calling(function.name, **arguments)
    agent = create_agent(model, [function], middleware=[guard(host, turn)], checkpointer=InMemorySaver())
    return agent, agent.invoke({"messages": ["go"]}, CONFIG)


@pytest.fixture
def ran():
    return []


@pytest.fixture
def push(ran):
    return tool("push", description="Pushes.")(lambda: ran.append("push") or "pushed")


def test_the_manuals_example_pauses_and_resumes(run_example, push, ran):
    given = {"create_agent": create_agent, "InMemorySaver": InMemorySaver, "Command": Command}
    names = run_example("langchain", model=calling("push"), tools=[push], **given)
    assert (ran, names["result"]["messages"][-1].text) == (["push"], "done")


def test_policy_and_tool_get_converted_arguments_and_defaults(folder, turn):
    @tool
    def pay(amount: int, currency: str = "EUR") -> str:
        """Pays."""
        return "paid"

    host = Host(folder(a_cel="{}"))
    paused_agent(host, turn, pay, amount="500")
    assert calls_in(host) == [("ALLOW", {"amount": 500, "currency": "EUR"})]


def yes(result):
    return Command(resume={**result["__interrupt__"][0].value, "approved": True})


@pytest.mark.parametrize("value", [True, "yes", {"approved": True}, {"approved": True, "approval": "another"}])
def test_a_yes_that_does_not_name_its_approval_pauses_again_and_says_how(folder, turn, push, ran, value):
    agent, _ = paused_agent(Host(folder(a_cel=TOOLS)), turn, push)
    result = agent.invoke(Command(resume=value), CONFIG)
    assert (ran, "Resume with" in result["__interrupt__"][0].value["help"]) == ([], True)
    agent.invoke(yes(result), CONFIG)
    assert ran == ["push"]


def test_resuming_with_no_answer_pauses_again(folder, turn, push, ran):
    agent, first = paused_agent(Host(folder(a_cel=TOOLS)), turn, push)
    assert (agent.invoke(None, CONFIG)["__interrupt__"], ran) == (first["__interrupt__"], [])


def test_a_yes_does_not_answer_a_rule_that_was_added_meanwhile(folder, turn, push, ran):
    host = Host(folder(a_cel=TOOLS))
    agent, result = paused_agent(host, turn, push)
    folder(b_cel='event.type == "tool_call" ? {"result": "ASK", "reason": "Really?"} : {}')
    host.reload()
    for start in (yes(result), None):
        assert "Really?" in agent.invoke(start, CONFIG)["__interrupt__"][0].value["reason"]
    assert (agent.invoke(Command(resume=False), CONFIG)["messages"][-1].text, ran) == ("done", [])


def test_a_no_holds_though_the_rule_has_gone(folder, turn, push, ran):
    host = Host(folder(a_cel=TOOLS))
    agent, result = paused_agent(host, turn, push)
    folder(a_cel="{}")
    host.reload()
    host.store.answer(result["__interrupt__"][0].value["approval"], Answer(False, message="Never."))
    assert ("Never." in agent.invoke(None, CONFIG)["messages"][-2].text, ran) == (True, [])


def test_a_tool_that_pauses_itself_is_asked_about_and_counted_once(folder, turn):
    asking = tool("push", description="Pushes.")(lambda: f"pushed to {interrupt('Where?')} {interrupt('When?')}")
    host = Host(folder(a_cel=TOOLS, b_cel=THREE_CALLS))
    agent, result = paused_agent(host, turn, asking)
    for start in (yes(result), Command(resume="main"), Command(resume="now")):
        result = agent.invoke(start, CONFIG)
    assert result["messages"][-2].text == "pushed to main now"
    assert [result for result, _ in calls_in(host)] == ["ASK", "ALLOW"]


def test_a_tool_that_failed_needs_a_new_yes_to_run_again(folder, turn, ran):
    failing = tool("push", description="Pushes.")(lambda: ran.append("push") or 1 / 0)
    agent, result = paused_agent(Host(folder(a_cel=TOOLS)), turn, failing)
    with pytest.raises(ZeroDivisionError):
        agent.invoke(yes(result), CONFIG)
    assert ("__interrupt__" in agent.invoke(None, CONFIG), ran) == (True, ["push"])


def test_a_command_and_an_exception_are_masked(folder, turn):
    @tool
    def update(runtime: ToolRuntime) -> Command:
        """Updates."""
        return Command(update={"messages": [ToolMessage(TOKEN, tool_call_id=runtime.tool_call_id), ("user", TOKEN)]})

    host = Host(folder(a_toml=MASKS))
    assert [each.text for each in paused_agent(host, turn, update)[1]["messages"][2:4]] == ["[masked]"] * 2
    with pytest.raises(callward.ToolError, match=r"\[masked\]") as raised:
        paused_agent(host, turn, tool("get", description="Gets.")(lambda: {}[TOKEN]))
    assert raised.value.__context__ is None


def test_a_plain_tool_node_is_refused(folder, turn, push, ran):
    node = ToolNode([push], wrap_tool_call=guard(Host(folder(a_cel="{}")), turn).wrap_tool_call)
    graph = StateGraph(MessagesState).add_node("tools", node).add_edge(START, "tools").compile()
    with pytest.raises(callward.CallwardError, match="tool_node"):
        graph.invoke({"messages": [calling("push").invoke("go")]})
    assert ran == []


def test_a_pause_under_the_hosts_own_guard_is_not_a_failure(folder, turn):
    host = Host(folder(a_cel="{}"))
    ask = turn.bind(host.guarded(name="ask")(lambda: interrupt("Which?")))
    graph = StateGraph(MessagesState).add_node("node", lambda _: ask()).add_edge(START, "node").compile()
    assert graph.invoke({"messages": []})["__interrupt__"][0].value == "Which?"
    assert [record.get("outcome") or record["type"] for record in host.store.records()] == ["tool_call", "paused"]
