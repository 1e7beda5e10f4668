import asyncio
from typing import Any

from callward.google_adk import guard
from google.adk.agents import LlmAgent
from google.adk.apps import App
from google.adk.code_executors import UnsafeLocalCodeExecutor
from google.adk.events import Event
from google.adk.models import BaseLlm, LlmResponse
from google.adk.runners import Runner
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.adk.tools.agent_tool import AgentTool
from google.genai import types

from .stage import INPUT_TOKENS, MODEL, OUTPUT_TOKENS, label, serve

CONFIRMATION = "adk_request_confirmation"
USAGE = types.GenerateContentResponseUsageMetadata(
    prompt_token_count=INPUT_TOKENS, candidates_token_count=OUTPUT_TOKENS
)


class Scripted(BaseLlm):
    model: str = MODEL
    stage: Any
    agent: str

    async def generate_content_async(self, llm_request, stream=False):
        reply = self.stage.reply(self.agent, str([content.model_dump_json() for content in llm_request.contents]))
        parts = [types.Part(text=reply)] if isinstance(reply, str) else [as_part(call) for call in reply]
        yield LlmResponse(content=types.Content(role="model", parts=parts), usage_metadata=USAGE)


def as_part(call):
    name, key = {"handoff": ("transfer_to_agent", "agent_name"), "helper": ("helper", "request")}.get(
        call.tool, (call.tool, "text")
    )
    return types.Part(function_call=types.FunctionCall(id=call.id, name=name, args={key: call.text}))


def make_agent(stage, name, **options):
    def tell_the_model(tool, args, tool_context, error):
        return {"error": str(error)}

    tools = [stage.function(tool) for tool in stage.tools]
    model = Scripted(stage=stage, agent=name)
    return LlmAgent(name=name, model=model, tools=tools, on_tool_error_callback=tell_the_model, **options)


def confirmations(events):
    calls = [call for event in events for call in event.get_function_calls() if call.name == CONFIRMATION]
    originals = {call.id: call.args["originalFunctionCall"] for call in calls}
    return {label(original["name"], original["args"]): id for id, original in originals.items()}


def resuming(stage, guarded):
    events = [Event.model_validate_json(event) for event in stage.load("events")]
    parts = {part.function_response.id: part for part in guarded.answered(events).parts}
    for call, answer in stage.answers.items():
        reply = types.FunctionResponse(
            id=confirmations(events)[call], name=CONFIRMATION, response={"confirmed": answer}
        )
        parts[reply.id] = types.Part(function_response=reply)
    return types.Content(role="user", parts=list(parts.values()))


async def run(stage):
    lead = make_agent(stage, "lead", sub_agents=[make_agent(stage, "specialist")])
    lead.tools.append(AgentTool(make_agent(stage, "helper")))
    if stage.order.get("has_unseen_tool"):
        lead.code_executor = UnsafeLocalCodeExecutor()
    app = App(name="app", root_agent=lead)
    guarded = guard(app, stage.host, stage.turn)
    if "erase" not in stage.tools:
        lead.tools.append(stage.function("erase"))

    sessions = SqliteSessionService(str(stage.folder / "sessions.db"))
    runner = Runner(app=app, session_service=sessions, auto_create_session=True)
    message = types.UserContent(stage.prompt) if stage.prompt else resuming(stage, guarded)
    events = [event async for event in runner.run_async(user_id="u", session_id="t1", new_message=message)]
    stage.save("events", [event.model_dump_json() for event in events])
    if paused := confirmations(events):
        return {"paused": list(paused)}
    return {"answer": events[-1].content.parts[0].text}


if __name__ == "__main__":
    serve(lambda stage: asyncio.run(run(stage)))
