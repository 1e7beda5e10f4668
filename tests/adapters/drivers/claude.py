import asyncio
import json

from callward.claude_agent_sdk import guard
from claude_agent_sdk import (
    AgentDefinition,
    ClaudeAgentOptions,
    ClaudeSDKClient,
    PermissionResultAllow,
    PermissionResultDeny,
    ResultMessage,
    create_sdk_mcp_server,
    tool,
)

from .messages_api import serve_messages
from .stage import MODEL, TOOLS, Failure, label, serve

PREFIX = "mcp__t__"
HELPERS_PROMPT = "You are the helper."


def as_block(call):
    if call.tool != "helper":
        return {"id": call.id, "name": PREFIX + call.tool, "input": {"text": call.text}}
    arguments = {"description": "Help", "prompt": call.text, "subagent_type": "helper", "run_in_background": False}
    return {"id": call.id, "name": "Agent", "input": arguments}


def make_tool(stage, name):
    async def run(arguments):
        try:
            return {"content": [{"type": "text", "text": stage.run_tool(name, arguments["text"])}]}
        except Failure as error:
            return {"content": [{"type": "text", "text": str(error)}], "is_error": True}

    return tool(name, "A tool.", {"text": str})(run)


def make_options(stage):
    def respond(request):
        agent = "helper" if HELPERS_PROMPT in json.dumps(request["system"]) else "lead"
        reply = stage.reply(agent, json.dumps(request["messages"]))
        return reply if isinstance(reply, str) else [as_block(call) for call in reply]

    async def can_use_tool(name, arguments, context):
        answer = stage.answers[label(name.removeprefix(PREFIX), arguments)]
        return PermissionResultAllow() if answer else PermissionResultDeny(message="Not now.")

    (stage.folder / "home").mkdir(exist_ok=True)
    return ClaudeAgentOptions(
        model=MODEL,
        cwd=stage.folder,
        env={**serve_messages(respond), "HOME": str(stage.folder / "home")},
        setting_sources=[],
        tools=["Agent"],
        allowed_tools=["Agent", "mcp__t"],
        agents={"helper": AgentDefinition("Helps.", HELPERS_PROMPT)},
        can_use_tool=can_use_tool if stage.answers else None,
        resume=stage.load("session"),
        extra_args={"bare": None} if stage.order.get("has_unseen_tool") else {},
    )


async def run(stage):
    options = guard(make_options(stage), stage.host)
    options.mcp_servers = {"t": create_sdk_mcp_server("t", tools=[make_tool(stage, name) for name in TOOLS])}
    with stage.turn:
        async with ClaudeSDKClient(options) as client:
            if stage.prompt:
                await client.query(stage.prompt)
            messages = [message async for message in client.receive_response()]
    result = messages[-1]
    assert isinstance(result, ResultMessage)
    stage.save("session", result.session_id)
    if deferred := result.deferred_tool_use:
        return {"paused": [label(deferred.name.removeprefix(PREFIX), deferred.input)]}
    if result.num_turns == 0 or result.terminal_reason != "completed":
        return {"error": repr(messages)}
    return {"answer": result.result}


if __name__ == "__main__":
    serve(lambda stage: asyncio.run(run(stage)))
