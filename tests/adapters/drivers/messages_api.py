"""A mock of the Messages API on loopback, and the options that point Claude Code at it."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .stage import INPUT_TOKENS, MODEL, OUTPUT_TOKENS


def serve_messages(respond):
    """Returns the environment for a client. `respond` takes a request, and returns a text or `tool_use` blocks."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            # Claude Code also makes requests of its own, such as for a title. They offer no tools.
            events = as_events(respond(request) if request.get("tools") else "Noted.")
            body = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events).encode()
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.send_header("Content-Length", len(body))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    quiet = [
        "DISABLE_TELEMETRY",
        "DISABLE_AUTOUPDATER",
        "DISABLE_ERROR_REPORTING",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    ]
    return {
        **dict.fromkeys(quiet, "1"),
        "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{server.server_port}",
        "ANTHROPIC_API_KEY": "dummy-key",
        "CLAUDE_AGENT_SDK_SKIP_VERSION_CHECK": "1",
        "ENABLE_TOOL_SEARCH": "false",
    }


def as_events(reply):
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    message = {"id": f"m{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": MODEL, "content": []}
    events = [{"type": "message_start", "message": {**message, "usage": usage}}]
    for index, part in enumerate([reply] if isinstance(reply, str) else reply):
        if isinstance(part, str):
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": part}
        else:
            block = {**part, "type": "tool_use", "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(part["input"])}
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events.append({"type": "content_block_delta", "index": index, "delta": delta})
        events.append({"type": "content_block_stop", "index": index})
    delta = {"stop_reason": "end_turn" if isinstance(reply, str) else "tool_use"}
    return [*events, {"type": "message_delta", "delta": delta, "usage": usage}, {"type": "message_stop"}]
