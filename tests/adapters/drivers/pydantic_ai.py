from callward.pydantic_ai import guard
from pydantic import TypeAdapter
from pydantic_ai import (
    Agent,
    DeferredToolRequests,
    ExternalToolset,
    FunctionToolset,
    ToolDefinition,
    ToolFailed,
    models,
)
from pydantic_ai.messages import ModelMessagesTypeAdapter, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.usage import RequestUsage

from .stage import INPUT_TOKENS, MODEL, OUTPUT_TOKENS, label, serve

models.ALLOW_MODEL_REQUESTS = False
REQUESTS = TypeAdapter(DeferredToolRequests)


def scripted(stage, name):
    def respond(messages, info):
        reply = stage.reply(name, messages)
        parts = (
            [TextPart(reply)]
            if isinstance(reply, str)
            else [ToolCallPart(c.tool, {"text": c.text}, c.id) for c in reply]
        )
        return ModelResponse(parts, usage=RequestUsage(input_tokens=INPUT_TOKENS, output_tokens=OUTPUT_TOKENS))

    return FunctionModel(respond, model_name=MODEL)


def make_agent(stage, name, guarded, **options):
    tools = [stage.function(tool, ToolFailed) for tool in stage.tools]
    return Agent(scripted(stage, name), name=name, tools=tools, capabilities=[guarded], **options)


def run(stage):
    guarded = guard(stage.host, stage.turn)
    lead = make_agent(stage, "lead", guarded, output_type=[str, DeferredToolRequests])

    @lead.tool_plain
    async def helper(text: str) -> str:
        return (await make_agent(stage, "helper", guarded).run(text)).output

    toolsets = [] if "erase" in stage.tools else [FunctionToolset([stage.function("erase")])]
    if stage.order.get("has_unseen_tool"):
        toolsets.append(ExternalToolset([ToolDefinition(name="outside")]))
    history = ModelMessagesTypeAdapter.validate_json(stage.load("history") or "[]")
    results = None
    if not stage.prompt:
        requests = REQUESTS.validate_json(stage.load("requests"))
        results = guarded.answered(requests)
        for call in requests.approvals:
            if (answer := stage.answers.get(label(call.tool_name, call.args))) is not None:
                results.approvals[call.tool_call_id] = answer

    result = lead.run_sync(stage.prompt, message_history=history, deferred_tool_results=results, toolsets=toolsets)
    stage.save("history", result.all_messages_json().decode())
    if isinstance(result.output, str):
        return {"answer": result.output}
    stage.save("requests", REQUESTS.dump_json(result.output).decode())
    return {"paused": [label(call.tool_name, call.args) for call in result.output.approvals]}


if __name__ == "__main__":
    serve(run)
