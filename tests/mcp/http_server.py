"""The official Python server over Streamable HTTP, in both versions. It prints its port.

Each tool adds a line to the file that the first argument names. A second argument makes it answer in plain JSON.
"""

import socket
import sys
from typing import Annotated

import anyio
import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.streamable_http import EventMessage, EventStore
from pydantic import Field

server = MCPServer("test", log_level="ERROR")


def note(line):
    with open(sys.argv[1], "a") as calls:
        print(line, file=calls)


@server.tool()
def echo(text: str, force: Annotated[bool, Field(json_schema_extra={"x-mcp-header": "Force"})] = False) -> str:
    note("echo")
    return text


@server.tool()
def write(text: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Text"})]) -> str:
    note("write")
    return text


@server.tool()
async def slow(seconds: float) -> str:
    note("slow")
    try:
        await anyio.sleep(seconds)
    except anyio.get_cancelled_exc_class():
        note("cancelled")
        raise
    return "late"


@server.tool()
async def hang_up(text: str, context: Context) -> str:
    note("hang_up")
    await context.close_sse_stream()
    await anyio.sleep(0.3)
    return text


class Events(EventStore):
    def __init__(self):
        self.events = []

    async def store_event(self, stream, message):
        self.events.append((stream, message))
        return str(len(self.events) - 1)

    async def replay_events_after(self, last, send):
        wanted, _ = self.events[int(last)]
        for number, (stream, message) in enumerate(self.events):
            if number > int(last) and stream == wanted and message is not None:
                await send(EventMessage(message, str(number)))
        return wanted


app = server.streamable_http_app(json_response=len(sys.argv) > 2, event_store=Events(), retry_interval=100)
listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="critical")).run([listener])
