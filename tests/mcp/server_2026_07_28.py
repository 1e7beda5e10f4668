"""A server that speaks the 2026-07-28 revision."""

from pathlib import Path

from mcp.server.mcpserver import MCPServer

server = MCPServer("test")


@server.tool()
def write(path: str, text: str, force: bool = False) -> str:
    Path(path).write_text(text)
    return f"wrote {text}"


server.run()
