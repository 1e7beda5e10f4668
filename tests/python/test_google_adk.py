"""What is particular to Google's ADK. tests/adapters has what every adapter must do."""

import asyncio

import callward
import pytest
from callward import Host
from callward.google_adk import guard
from conftest import FLOW, MASKS, REALLY, TAINTED_FLOW, TOKEN, TOOLS, calls_in
from google.adk.agents import LlmAgent
from google.adk.apps import App
from google.adk.models import BaseLlm, LlmResponse
from google.adk.runners import InMemoryRunner
from google.adk.tools import FunctionTool, LongRunningFunctionTool, google_search
from google.adk.tools.agent_tool import AgentTool
from google.genai import types
from pydantic import BaseModel


class Scripted(BaseLlm):
    model: str = "gemini-2.5-scripted"
    parts: list

    async def generate_content_async(self, llm_request, stream=False):
        yield LlmResponse(content=types.ModelContent(self.parts.pop(0)))


def make_app(tool, name="", **arguments):
    model = Scripted(parts=[types.Part.from_function_call(name=name, args=arguments), "done"])
    return App(name="app", root_agent=LlmAgent(name="lead", model=model, tools=[tool]))


def send(runner, message):
    async def run():
        return [each async for each in runner.run_async(user_id="u", session_id="1", new_message=message)]

    runner.auto_create_session = True
    return asyncio.run(run())


def test_the_manuals_example_pauses_and_resumes(run_example):
    ran = []

    def push() -> None:
        ran.append("push")

    names = run_example("google_adk", app=make_app(push, "push"), InMemoryRunner=InMemoryRunner)
    assert (ran, names["events"][-1].content.parts[0].text) == (["push"], "done")


@pytest.mark.parametrize("confirmed", [True, False])
def test_a_tool_that_wants_its_own_confirmation_is_counted_only_when_it_runs(folder, turn, confirmed):
    ran = []

    def pay(amount: int, currency: str = "EUR") -> None:
        ran.append((amount, currency))

    host = Host(folder(a_cel=TOOLS))
    app = make_app(FunctionTool(pay, require_confirmation=True), "pay", amount="500")
    guard(app, host, turn)
    runner = InMemoryRunner(app=app)
    request = [call for event in send(runner, types.UserContent("go")) for call in event.get_function_calls()][-1]
    reply = types.FunctionResponse(id=request.id, name=request.name, response={"confirmed": confirmed})
    send(runner, types.UserContent(types.Part(function_response=reply)))
    assert ran == [(500, "EUR")] * confirmed
    assert calls_in(host) == [("ALLOW", {"amount": 500, "currency": "EUR"}) if confirmed else ("DENY", None)]


def test_what_a_plugin_cannot_see_is_refused(folder, turn):
    host = Host(folder(a_cel=TOOLS))
    with pytest.raises(callward.CallwardError, match="include_plugins"):
        guard(make_app(AgentTool(LlmAgent(name="inner"), include_plugins=False)), host, turn)
    app = make_app(google_search)
    guard(app, host, turn)
    with pytest.raises(RuntimeError, match="`google_search` cannot be guarded"):
        send(InMemoryRunner(app=app), types.UserContent("go"))


def test_the_late_result_of_a_long_running_tool_is_masked(folder, turn):
    def start() -> dict:
        return {"status": "pending"}

    app = make_app(LongRunningFunctionTool(start), "start")
    app.root_agent.model.parts.append("done again")
    guard(app, Host(folder(a_toml=MASKS)), turn)
    runner = InMemoryRunner(app=app)
    call = send(runner, types.UserContent("go"))[0].get_function_calls()[0]
    late = types.FunctionResponse(id=call.id, name="start", response={"key": TOKEN})
    send(runner, types.UserContent(types.Part(function_response=late)))
    session = str(asyncio.run(runner.session_service.get_session(app_name="app", user_id="u", session_id="1")))
    assert "[masked]" in session and TOKEN not in session


def test_the_agents_own_callback_also_sees_a_masked_result(folder, turn):
    def look() -> dict:
        return {"key": TOKEN, "salary": 1}

    app = make_app(look, "look")
    app.root_agent.after_tool_callback = lambda tool, args, tool_context, tool_response: {"key": tool_response["key"]}
    guard(app, Host(folder(a_toml=MASKS)), turn)
    assert send(InMemoryRunner(app=app), types.UserContent("go"))[1].get_function_responses()[0].response == {
        "key": "[masked]"
    }


def test_a_second_question_about_a_call_is_answered_in_the_store_and_the_call_made_again(folder, turn):
    ran = []

    def push() -> None:
        ran.append("push")

    host = Host(folder(a_cel=TOOLS))
    app = make_app(push, "push")
    app.root_agent.model.parts += [types.Part.from_function_call(name="push", args={}), "done"]
    guarded = guard(app, host, turn)
    runner = InMemoryRunner(app=app)
    events = send(runner, types.UserContent("go"))
    host.store.answer(host.store.approvals()[0].id, callward.Answer(True))
    folder(b_cel=REALLY)
    host.reload()
    assert "A person must approve this first" in str(send(runner, guarded.answered(events))) and ran == []
    host.store.answer(host.store.approvals()[-1].id, callward.Answer(True))
    send(runner, types.UserContent("again"))
    assert ran == ["push"]


def test_a_structured_answer_of_an_agent_with_tools_is_judged(folder, turn):
    class Report(BaseModel):
        text: str

    model = Scripted(
        model="scripted", parts=[types.Part.from_function_call(name="set_model_response", args={"text": "a"})]
    )
    app = App(name="app", root_agent=LlmAgent(name="lead", model=model, tools=[lambda: None], output_schema=Report))
    guard(app, Host(folder(a_cel='event.type == "response" ? {"result": "DENY", "reason": event.data} : {}')), turn)
    with pytest.raises(RuntimeError, match='"text": "a"'):
        send(InMemoryRunner(app=app), types.UserContent("go"))


def test_an_earlier_request_is_masked_by_a_policy_that_came_later(folder, turn):
    host = Host(folder(a_cel="{}"))
    app = App(name="app", root_agent=LlmAgent(name="lead", model=Scripted(parts=["one", "two"])))
    sent = []
    app.root_agent.before_model_callback = lambda callback_context, llm_request: sent.append(llm_request.contents[0])
    guard(app, host, turn)
    runner = InMemoryRunner(app=app)
    send(runner, types.UserContent(TOKEN))
    folder(b_toml=MASKS.replace('"tool_call"', '"request"'))
    host.reload()
    send(runner, types.UserContent("hello"))
    assert [content.parts[0].text for content in sent] == [TOKEN, "[masked]"]


def make_push():
    def push(branch: str):
        return "pushed"

    return push


@pytest.mark.parametrize(
    ("part", "result"), [("go", "ALLOW"), (types.Part.from_bytes(data=b"a", mime_type="image/png"), "ASK")]
)
def test_an_attachment_taints(folder, turn, part, result):
    host = Host(folder(flow_toml=FLOW))
    app = make_app(make_push(), "push", branch="main")
    guard(app, host, turn)
    send(InMemoryRunner(app=app), types.UserContent(part))
    assert calls_in(host) == [(result, {"branch": "main"})]


def test_after_a_transfer_the_users_words_still_count(folder, turn):
    host = Host(folder(flow_toml=TAINTED_FLOW.replace("read", "transfer_to_agent")))
    push = types.Part.from_function_call(name="push", args={"branch": "main"})
    worker = LlmAgent(name="worker", model=Scripted(parts=["ready", push, "done"]), tools=[make_push()])
    transfer = types.Part.from_function_call(name="transfer_to_agent", args={"agent_name": "worker"})
    lead = LlmAgent(name="lead", model=Scripted(parts=[transfer]), sub_agents=[worker])
    app = App(name="app", root_agent=lead)
    guard(app, host, turn)
    runner = InMemoryRunner(app=app)
    for text in ("go", "Push main."):
        send(runner, types.UserContent(text))
    assert calls_in(host)[-1] == ("ALLOW", {"branch": "main"})
