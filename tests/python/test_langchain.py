"""What is particular to LangChain and LangGraph. tests/adapters has what every adapter must do."""

import callward
import pytest
from callward import Answer, Host
from callward.langchain import guard
from conftest import ASKS_ABOUT_KEYS, FLOW, MASKS, TAINTED_FLOW, THREE_CALLS, TOKEN, TOOLS, calls_in
from langchain.agents import create_agent
from langchain.tools import ToolRuntime
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, interrupt
from pydantic import BaseModel
from typing_extensions import TypedDict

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


def test_a_request_that_was_stopped_spoils_nothing_and_goes_through_once_approved(folder, turn):
    host = Host(folder(a_toml=ASKS_ABOUT_KEYS))
    model = Scripted(messages=iter(["one", "two", "three"]))
    agent = create_agent(model, middleware=[guard(host, turn)], checkpointer=InMemorySaver())

    def send(text):
        return [message.text for message in agent.invoke({"messages": [text]}, CONFIG)["messages"]]

    with pytest.raises(callward.Blocked):
        send(TOKEN)
    assert send("hello") == ["[withheld by callward]", "hello", "one"]
    with pytest.raises(callward.Blocked) as raised:
        send(TOKEN)
    host.store.answer(raised.value.decision.approval.id, Answer(True))
    assert send(TOKEN)[-2:] == [TOKEN, "two"]
    assert send("more")[-4:] == [TOKEN, "two", "more", "three"]


def test_a_limit_on_requests_withholds_no_earlier_one(folder, turn):
    twice = THREE_CALLS.replace('"tool_call"', '"request"').replace("3", "2")
    agent = create_agent(Scripted(messages=iter(["one", "two"])), middleware=[guard(Host(folder(a_cel=twice)), turn)])
    first = agent.invoke({"messages": ["a"]})["messages"]
    assert [each.text for each in agent.invoke({"messages": [*first, "b"]})["messages"]] == ["a", "one", "b", "two"]


@pytest.mark.parametrize("change", ["the policies", "the session"])
def test_a_tool_that_paused_itself_is_judged_again_after_a_change(folder, turn, ran, change):
    asking = tool("t", description="Asks.")(lambda: ran.append(interrupt("Where?")))
    denies = 'event.type == "tool_call" && event.context.session == "s2" ? {"result": "DENY"} : {}'
    host = Host(folder(a_cel=denies))
    with turn:
        agent, _ = paused_agent(host, None, asking)
    if change == "the policies":
        folder(a_cel=denies.replace("s2", "s1"))
        host.reload()
    with turn.replace(session="s2") if change == "the session" else turn:
        agent.invoke(Command(resume="main"), CONFIG)
    assert (ran, calls_in(host)[-1][0]) == ([], "DENY")


def test_a_command_is_masked_under_another_key(folder, turn):
    @tool
    def update(runtime: ToolRuntime) -> Command:
        """Updates."""
        return Command(update={"chat": [ToolMessage(TOKEN, tool_call_id=runtime.tool_call_id)]})

    node = guard(Host(folder(a_toml=MASKS)), turn).tool_node([update], messages_key="chat")
    graph = StateGraph(TypedDict("State", {"chat": list})).add_node("tools", node).add_edge(START, "tools").compile()
    assert graph.invoke({"chat": [calling("update").invoke("go")]})["chat"][-1].text == "[masked]"


def test_a_nested_default_is_judged(folder, turn):
    class Options(BaseModel):
        force: bool = True

    @tool
    def remove(options: list[Options] | None) -> None:
        """Removes."""

    host = Host(folder(a_cel="{}"))
    paused_agent(host, turn, remove, options=[{}])
    assert calls_in(host) == [("ALLOW", {"options": [{"force": True}]})]


def test_an_agent_in_a_tool_keeps_the_chain_in_the_background_and_its_own_session_if_given_one(folder, turn):
    host = Host(folder(a_cel="{}"))

    def start(own_turn):
        inner = tool("inner", description="Nothing.")(lambda: None)
        create_agent(calling("inner"), [inner], middleware=[guard(host, own_turn)], name="sub").invoke(
            {"messages": ["go"]}
        )

    @tool
    def work() -> None:
        """Works."""
        callward.Turn.current().background().bind(start)(None)
        start(callward.Turn.interactive("guest"))

    paused_agent(host, callward.Turn.unattended("s1"), work)
    calls = [record for record in host.store.records(tool="inner") if record["type"] == "tool_call"]
    shown = [(each["session"], each["context"]["agents"], each["context"]["interactive"]) for each in calls]
    assert shown == [("s1", ["root", "sub"], False), ("guest", ["sub"], False)]


def test_a_request_that_nobody_approved_stays_withheld_whatever_follows_it(folder, turn):
    host = Host(folder(a_toml=ASKS_ABOUT_KEYS))
    agent = create_agent(Scripted(messages=iter(["one", "two"])), middleware=[guard(host, turn)])
    approved, unanswered = (f"use {TOKEN[:-1]}{end}" for end in "12")
    for text in (approved, unanswered):
        with pytest.raises(callward.Blocked):
            agent.invoke({"messages": [text]})
    host.store.answer(host.store.approvals()[0].id, Answer(True))
    history = [*agent.invoke({"messages": [approved]})["messages"], unanswered, AIMessage("Sorry."), "hello"]
    texts = [each.text for each in agent.invoke({"messages": history})["messages"]]
    assert texts[:3] == [approved, "one", "[withheld by callward]"]


def test_an_infinite_default_is_no_fault(folder, turn, ran):
    @tool
    def find(limit: float = float("inf")) -> None:
        """Finds."""
        ran.append(limit)

    paused_agent(Host(folder(a_cel="{}")), turn, find)
    assert ran == [float("inf")]


@pytest.mark.parametrize(
    ("flow", "message", "result"),
    [
        (FLOW, HumanMessage([{"type": "text", "text": "go"}]), "ALLOW"),
        (FLOW, HumanMessage([{"type": "image", "base64": "AAAA", "mime_type": "image/png"}]), "ASK"),
        (TAINTED_FLOW, HumanMessage("Push main."), "ALLOW"),
        (TAINTED_FLOW, HumanMessage("Push main.", name="reader"), "ASK"),
    ],
)
def test_an_attachment_taints_and_another_agents_answer_names_nothing(folder, turn, flow, message, result):
    host = Host(folder(flow_toml=flow))
    push = tool("push", description="Pushes.")(lambda branch: "pushed")
    middleware = [guard(host, turn)]
    agent = create_agent(calling("push", branch="main"), [push], middleware=middleware, checkpointer=InMemorySaver())
    agent.invoke({"messages": [message]}, CONFIG)
    assert calls_in(host) == [(result, {"branch": "main"})]
