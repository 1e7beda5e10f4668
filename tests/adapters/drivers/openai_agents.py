import asyncio
import json

from agents import (
    Agent,
    OutputGuardrailTripwireTriggered,
    Runner,
    RunState,
    Usage,
    WebSearchTool,
    function_tool,
)
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from callward.openai_agents import guard

from .stage import INPUT_TOKENS, MODEL, OUTPUT_TOKENS, label, serve

USAGE = Usage(requests=1, input_tokens=INPUT_TOKENS, output_tokens=OUTPUT_TOKENS)
MAX_STEPS = 10


def as_item(call):
    if call.tool == "handoff":
        return function_call(f"transfer_to_{call.text}", {}, call_id=call.id)
    return function_call(call.tool, {"input" if call.tool == "helper" else "text": call.text}, call_id=call.id)


def make_tool(stage, name):
    return function_tool(stage.function(name), failure_error_function=lambda context, error: str(error))


def make_agent(stage, name):
    def respond(request):
        reply = stage.reply(name, request.input)
        return ModelStep([assistant_message(reply)] if isinstance(reply, str) else [*map(as_item, reply)], USAGE)

    model = ScriptedModel([ModelStep.respond(respond)] * MAX_STEPS)
    model.model = MODEL
    return Agent(name=name, model=model, tools=[make_tool(stage, tool) for tool in stage.tools])


def label_of(item):
    return label(item.name, json.loads(item.arguments))


async def run_to_end(stage, agent, start):
    if stage.mode != "stream":
        return await Runner.run(agent, start)
    result = Runner.run_streamed(agent, start)
    async for _ in result.stream_events():
        pass
    return result


async def run(stage):
    lead = make_agent(stage, "lead")
    lead.tools.append(make_agent(stage, "helper").as_tool("helper", "Helps."))
    lead.handoffs.append(make_agent(stage, "specialist"))
    if stage.order.get("has_unseen_tool"):
        lead.tools.append(WebSearchTool())
    guard(lead, stage.host, stage.turn)
    if "erase" not in stage.tools:
        lead = lead.clone(tools=[*lead.tools, make_tool(stage, "erase")])

    start = stage.prompt and [*(stage.load("history") or []), {"role": "user", "content": stage.prompt}]
    if not start:
        start = await RunState.from_json(lead, stage.load("state"))
        for item in start.get_interruptions():
            if (answer := stage.answers.get(label_of(item))) is not None:
                (start.approve if answer else start.reject)(item)
    try:
        result = await run_to_end(stage, lead, start)
    except OutputGuardrailTripwireTriggered as tripped:
        return {"error": tripped.guardrail_result.output.output_info.reason}
    stage.save("history", result.to_input_list())
    stage.save("state", result.to_state().to_json())
    return {"answer": result.final_output, "paused": [label_of(item) for item in result.interruptions]}


if __name__ == "__main__":
    serve(lambda stage: asyncio.run(run(stage)))
