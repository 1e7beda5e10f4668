"""What is particular to Pydantic AI. tests/adapters has what every adapter must do."""

import asyncio
from decimal import Decimal
from typing import Annotated

import callward
import pytest
from callward import Host
from callward.pydantic_ai import guard
from conftest import ASKS_ABOUT_KEYS, FLOW, MASKS, REALLY, TAINTED_FLOW, TOKEN, TOOLS, calls_in
from pydantic import AfterValidator, BaseModel, Field, SecretStr
from pydantic_ai import (
    Agent,
    BinaryContent,
    CallDeferred,
    DeferredToolRequests,
    ModelRetry,
    Tool,
    ToolApproved,
    ToolReturn,
    WebSearchTool,
)
from pydantic_ai.capabilities import HandleDeferredToolCalls, NativeTool
from pydantic_ai.messages import ModelRequest, ModelResponse, TextPart, ToolCallPart, ToolReturnPart, UserPromptPart
from pydantic_ai.models.function import FunctionModel
from typing_extensions import TypedDict


def calling(name, arguments):
    return FunctionModel(
        lambda messages, _: ModelResponse(
            [ToolCallPart(name, arguments, "c1") if len(messages) == 1 else TextPart("done")]
        )
    )


def make_agent(host, turn, function, arguments, *others, **options):
    model = calling(getattr(function, "name", None) or function.__name__, arguments)
    return Agent(
        model,
        tools=[function],
        capabilities=[guard(host, turn), *others],
        output_type=[str, DeferredToolRequests],
        **options,
    )


def resume(agent, result, answer):
    results = result.output.build_results(approvals={"c1": answer}, metadata=result.output.metadata)
    return agent.run_sync(message_history=result.all_messages(), deferred_tool_results=results)


@pytest.fixture
def ran():
    return []


@pytest.fixture
def push(ran):
    return Tool(lambda branch="main": ran.append(branch), name="push")


def test_the_manuals_example_pauses_and_resumes(run_example, push, ran):
    given = {"Agent": Agent, "DeferredToolRequests": DeferredToolRequests}
    names = run_example("pydantic_ai", model=calling("push", {}), tools=[push], **given)
    assert (ran, names["result"].output) == (["main"], "done")


class Order(BaseModel):
    amount: Decimal
    to_whom: str = Field("nobody", alias="to", exclude=True)
    pin: SecretStr = SecretStr("none")


class Fields(TypedDict):
    amount: int


@pytest.mark.parametrize("wraps", [False, True])
@pytest.mark.parametrize(
    ("kind", "given", "shown"),
    [
        (Order, {"amount": "100.5", "to": "ann", "pin": "a"}, {"amount": 100.5, "to": "ann", "pin": "a"}),
        (Fields, {"amount": "100"}, {"amount": 100}),
    ],
)
def test_a_lone_model_is_judged_flat_and_whole_however_it_is_given(folder, turn, kind, given, shown, wraps):
    def pay(order: kind) -> str:
        return "paid"

    host = Host(folder(a_cel="{}"))
    make_agent(host, turn, pay, {"order": given} if wraps else given).run_sync("go")
    assert calls_in(host) == [("ALLOW", shown)]


def test_replaced_arguments_are_validated_again(folder, turn, ran):
    def pay(order: Order) -> None:
        ran.append(order)

    make_agent(Host(folder(a_toml=MASKS)), turn, pay, {"amount": "0.1", "to": TOKEN}).run_sync("go")
    assert ran == [Order(amount=Decimal("0.1"), to="[masked]")]


def test_a_yes_with_other_arguments_approves_neither_call_unseen(folder, turn, push, ran):
    host = Host(folder(a_cel=TOOLS))
    agent = make_agent(host, turn, push, {})
    edited = ToolApproved(override_args={"branch": "draft"})
    again = resume(agent, agent.run_sync("go"), edited)
    assert [(each.status, each.data["arguments"]) for each in host.store.approvals()] == [
        ("pending", {"branch": "draft"})
    ]
    assert (resume(agent, again, edited).output, ran) == ("done", ["draft"])


@pytest.mark.parametrize(("answer", "runs", "action"), [(True, ["main"], "approve"), (False, [], "reject")])
def test_an_answer_from_a_handler_in_the_run_is_recorded(folder, turn, push, ran, answer, runs, action):
    host = Host(folder(a_cel=TOOLS))
    handler = HandleDeferredToolCalls(lambda _, requests: requests.build_results(approvals={"c1": answer}))
    assert (make_agent(host, turn, push, {}, handler).run_sync("go").output, ran) == ("done", runs)
    assert [record["action"] for record in host.store.records() if record["kind"] == "answer"] == [action]


def test_a_retry_and_all_of_a_tool_return_are_masked(folder, turn):
    image = BinaryContent(b"\x89PNG", media_type="image/png")

    def retry():
        raise ModelRetry(f"try {TOKEN}")

    def show():
        return ToolReturn(f"a {TOKEN}", content=[f"b {TOKEN}", image])

    for function, kept in [(retry, ["try [masked]"]), (show, ["a [masked]", "b [masked]", "image/png"])]:
        history = make_agent(Host(folder(a_toml=MASKS)), turn, function, {}).run_sync("go").all_messages_json().decode()
        assert TOKEN not in history and all(text in history for text in kept)


def test_an_output_function_is_judged_as_a_call(folder, turn, ran):
    def erase(path: str) -> str:
        ran.append(path)

    model = calling("final_result", {"path": "a"})
    result = Agent(model, output_type=[erase, str], capabilities=[guard(Host(folder(a_cel=TOOLS)), turn)]).run_sync(
        "go"
    )
    assert (ran, "Keep it." in str(result.all_messages())) == ([], True)


def test_a_native_tool_is_refused(folder, turn, push):
    with pytest.raises(callward.CallwardError, match="web_search"):
        make_agent(Host(folder(a_cel="{}")), turn, push, {}, NativeTool(WebSearchTool())).run_sync("go")


@pytest.mark.parametrize("phase", ["request", "llm_request", "llm_response", "response"])
def test_a_streamed_run_is_judged(folder, turn, phase):
    async def stream(messages, info):
        yield "done"

    host = Host(folder(a_cel=f'event.type == "{phase}" ? {{"result": "DENY"}} : {{}}'))

    async def main():
        async with Agent(FunctionModel(stream_function=stream), capabilities=[guard(host, turn)]).run_stream(
            "go"
        ) as run:
            await run.get_output()

    with pytest.raises(callward.Blocked):
        asyncio.run(main())


def test_a_yes_that_is_sent_again_answers_no_new_question(folder, turn, push, ran):
    host = Host(folder(a_cel=TOOLS))
    agent = make_agent(host, turn, push, {})
    paused = agent.run_sync("go")
    for _ in range(4):
        resume(agent, paused, True)
    assert ran == ["main"]


def test_a_rule_that_is_added_meanwhile_gets_a_yes_of_its_own(folder, turn, push, ran):
    host = Host(folder(a_cel=TOOLS))
    agent = make_agent(host, turn, push, {})
    paused = agent.run_sync("go")
    folder(b_cel=REALLY)
    host.reload()
    again = [resume(agent, paused, True) for _ in range(3)][-1]
    assert ran == []
    assert (resume(agent, again, True).output, ran) == ("done", ["main"])


def test_a_request_in_the_history_is_judged(folder, turn):
    seen = []
    model = FunctionModel(lambda messages, _: seen.append(str(messages)) or ModelResponse([TextPart("done")]))
    history = [ModelRequest([UserPromptPart(f"use {TOKEN}")])]
    masks = MASKS.replace('"tool_call"', '"request"')
    Agent(model, capabilities=[guard(Host(folder(a_toml=masks)), turn)]).run_sync(message_history=history)
    assert ["use [masked]" in each and TOKEN not in each for each in seen] == [True]
    with pytest.raises(callward.Blocked):
        Agent(model, capabilities=[guard(Host(folder(a_toml=ASKS_ABOUT_KEYS)), turn)]).run_sync(message_history=history)


@pytest.mark.parametrize("in_the_run", [False, True])
def test_the_result_of_a_deferred_call_is_masked(folder, turn, in_the_run):
    def fetch():
        raise CallDeferred

    handlers = [HandleDeferredToolCalls(lambda _, asked: asked.build_results(calls={"c1": TOKEN}))] * in_the_run
    agent = make_agent(Host(folder(a_toml=MASKS)), turn, fetch, {}, *handlers)
    result = agent.run_sync("go")
    if not in_the_run:
        late = result.output.build_results(calls={"c1": TOKEN})
        result = agent.run_sync(message_history=result.all_messages(), deferred_tool_results=late)
    assert "[masked]" in str(result.all_messages()) and TOKEN not in str(result.all_messages())


def test_a_text_file_and_an_output_functions_retry_are_masked(folder, turn):
    def report(path: str) -> str:
        raise ModelRetry(TOKEN)

    host = Host(folder(a_toml=MASKS))
    reading = make_agent(host, turn, Tool(lambda: BinaryContent(TOKEN.encode(), media_type="text/plain"), name="t"), {})
    reporting = Agent(
        calling("final_result", {"path": "a"}), output_type=[report, str], capabilities=[guard(host, turn)]
    )
    for agent in (reading, reporting):
        history = str(agent.run_sync("go").all_messages())
        assert "[masked]" in history and TOKEN not in history


def test_a_validator_that_changes_a_type_is_no_fault(folder, turn, ran):
    def tag(names: Annotated[str, AfterValidator(str.split)]) -> None:
        ran.append(names)

    make_agent(Host(folder(a_cel="{}")), turn, tag, {"names": "a b"}).run_sync("go")
    assert ran == [["a", "b"]]


def test_a_masked_answer_is_masked_in_the_history_too(folder, turn):
    host = Host(folder(a_toml=MASKS.replace('"tool_call"', '"response"')))
    model = FunctionModel(lambda *_: ModelResponse([TextPart(TOKEN)]))
    result = Agent(model, capabilities=[guard(host, turn)]).run_sync("go")
    assert (result.output, result.all_messages()[-1].text) == ("[masked]", "[masked]")


def test_an_infinite_default_is_no_fault(folder, turn, ran):
    def find(limit: float = float("inf")) -> None:
        ran.append(limit)

    make_agent(Host(folder(a_cel="{}")), turn, find, {}).run_sync("go")
    assert ran == [float("inf")]


@pytest.mark.parametrize(("more", "result"), [("on", "ALLOW"), (BinaryContent(b"", media_type="image/png"), "ASK")])
def test_an_attachment_taints(folder, turn, push, more, result):
    host = Host(folder(flow_toml=FLOW))
    make_agent(host, turn, push, {"branch": "main"}).run_sync(["go", more])
    assert calls_in(host) == [(result, {"branch": "main"})]


def test_a_tools_content_that_the_model_never_answered_is_not_the_users(folder, turn, push):
    host = Host(folder(flow_toml=TAINTED_FLOW))
    history = [
        ModelRequest([UserPromptPart("go")]),
        ModelResponse([ToolCallPart("read", {}, "c0")]),
        ModelRequest([ToolReturnPart("read", "1 mail", "c0"), UserPromptPart("Push main.")]),
    ]
    model = FunctionModel(lambda *_: ModelResponse([ToolCallPart("push", {"branch": "main"}, "c1")]))
    agent = Agent(model, tools=[push], capabilities=[guard(host, turn)], output_type=[str, DeferredToolRequests])
    agent.run_sync("Try again.", message_history=history)
    assert calls_in(host) == [("ASK", {"branch": "main"})]
