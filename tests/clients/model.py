"""A mock model that a test plays by hand: it holds each request open until the test gives the reply."""

import itertools
import json
import queue
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TIMEOUT = 90
# A prompt holds one of these, which tells the main agent's requests from a sub-agent's.
MAIN = "main-agent-prompt"
SUB = "sub-agent-prompt"
IDS = (f"call_{number}" for number in itertools.count())


class Conversation:
    """One agent's side of the model."""

    def __init__(self):
        self.requests = queue.Queue()
        self.replies = queue.Queue()
        self.is_waiting = False

    def receive(self):
        """Waits for the next request, and returns what it adds to the conversation."""
        added = self.requests.get(timeout=TIMEOUT)
        assert added is not None, "the client has ended"
        self.is_waiting = True
        return added

    def reply(self, reply):
        if not self.is_waiting:
            self.receive()
        self.is_waiting = False
        self.replies.put(reply)

    def call(self, call):
        """Calls a tool, and returns what the model is told of it."""
        self.reply(call)
        return self.receive()


class Model:
    def __init__(self, protocol):
        self.protocol = protocol
        self.bodies = []
        self.main = Conversation()
        self.sub = Conversation()
        self.has_finished = False
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.model = self
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=[0.02], daemon=True).start()

    def has_seen(self, text):
        return any(text in body for body in self.bodies)

    def answer(self, body):
        self.bodies.append(body)
        request = json.loads(body)
        reply = "Done."
        if self.protocol.offers_tools(request) and not self.has_finished:
            conversation = self.sub if SUB in body and MAIN not in body else self.main
            conversation.requests.put(self.protocol.since_last_reply(request))
            reply = conversation.replies.get()
        return self.protocol.reply(reply, next(IDS))

    def finish(self):
        """Answers every request from now on with a last word."""
        self.has_finished = True
        for conversation in (self.main, self.sub):
            conversation.replies.put("Done.")

    def note_client_ended(self):
        for conversation in (self.main, self.sub):
            conversation.requests.put(None)

    def close(self):
        self.server.shutdown()
        self.server.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        answer = self.server.model.answer(body).encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", len(answer))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *_):
        pass
