"""`callward mcp --url`, in front of the official servers on loopback."""

import json
import os
import shutil
import subprocess
import sys
import threading
import time
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from conftest import KEY
from relay import Relay
from test_framing import META_2026, Side, content, failure
from test_real_peers import text, with_python, with_typescript

HERE = Path(__file__).parent
MODULES = Path(shutil.which("mcp-server-filesystem")).parents[2]
SERVERS = {
    "python": lambda calls: [sys.executable, HERE / "http_server.py", calls],
    "python-json": lambda calls: [sys.executable, HERE / "http_server.py", calls, "json"],
    "typescript": lambda calls: ["node", HERE / "http_server.mjs", MODULES, calls],
}
with_sessions = pytest.mark.parametrize("server", ["python", "typescript"], indirect=True)
in_both_versions = pytest.mark.parametrize(
    ("server", "meta"), [("python", None), ("typescript", None), ("python", META_2026)], indirect=["server"]
)


class Server:
    def __init__(self, kind, folder):
        self.file = folder / "calls"
        self.file.touch()
        self.process = subprocess.Popen(SERVERS[kind](self.file), stdout=subprocess.PIPE)
        self.relay = Relay(int(self.process.stdout.readline()))

    def calls(self):
        return self.file.read_text().split()

    def wait_for(self, *calls):
        end = time.monotonic() + 60
        while self.calls() != list(calls):
            assert time.monotonic() < end, self.calls()
            time.sleep(0.02)

    def end_session(self):
        headers = {"mcp-session-id": self.relay.header("mcp-session-id")[-1]}
        request = urllib.request.Request(self.relay.url, headers=headers, method="DELETE")
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()


class Client(Side):
    """Speaks 2026-07-28 if it has `meta`, and otherwise 2025-11-25."""

    def __init__(self, words, meta=None, **options):
        self.process = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options)
        super().__init__(self.process.stdout, self.process.stdin)
        self.meta = {"_meta": meta} if meta else {}

    def start(self):
        if not self.meta:
            hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
            self.send(id="hello", method="initialize", params=hello)
            assert "result" in self.next()
            self.send(method="notifications/initialized")
        self.send(id="list", method="tools/list", params=self.meta)
        assert "result" in self.next()
        return self

    def call(self, id, name, **arguments):
        self.send(id=id, method="tools/call", params={"name": name, "arguments": arguments, **self.meta})


@pytest.fixture
def server(request, tmp_path):
    server = Server(request.param, tmp_path)
    yield server
    server.relay.close()
    server.process.kill()


@pytest.fixture
def connect(proxy):
    clients = []

    def connect(url, *words, **options):
        clients.append(Client([*proxy[:-1], "--url", url, *words], **options))
        return clients[-1]

    yield connect
    for client in clients:
        client.process.kill()


@pytest.mark.parametrize("server", SERVERS, indirect=True)
@pytest.mark.parametrize("drive", [with_python, with_typescript])
def test_the_official_clients_reach_the_official_servers(drive, server, proxy, request):
    calls = [("echo", {"text": KEY, "force": "FALSE"}), ("echo", {"text": "", "force": True})]
    calls += [("write", {"text": " wanted é"}), ("write", {"text": "other"})]
    masked, denied, approved, declined = drive([*proxy[:-1], "--url", server.relay.url], calls)

    assert text(masked) == "[masked]" and text(approved) == " wanted é"
    assert "Leave that alone." in text(denied) and "Rejected" in text(declined)
    assert server.calls() == ["echo", "write"]
    if drive is with_python and "typescript" not in request.node.callspec.params["server"]:
        assert set(server.relay.header("mcp-protocol-version")) == {"2026-07-28"}
        assert server.relay.header("mcp-param-force") == ["false"]
    else:
        assert server.relay.header("mcp-protocol-version")[-1] == "2025-11-25"
        assert b"DELETE /mcp" in server.relay.sent


@with_sessions
def test_a_result_that_comes_on_a_resumed_stream_is_judged(server, connect):
    client = connect(server.relay.url).start()
    client.call(1, "hang_up", text=KEY)
    assert text(client.next()["result"]) == "[masked]"
    assert server.relay.header("last-event-id") and server.calls() == ["hang_up"]


@in_both_versions
def test_a_call_whose_connection_is_cut_gets_an_answer_and_is_not_sent_again(server, meta, connect):
    client = connect(server.relay.url, meta=meta).start()
    client.call(1, "slow", seconds=1)
    server.wait_for("slow")
    time.sleep(0.3)
    server.relay.cut()
    reply = client.next()
    assert "may have run" in reply["error"]["message"] if meta else text(reply["result"]) == "late"
    assert server.relay.sent.count(b'"tools/call"') == 1


@in_both_versions
def test_a_slow_call_holds_up_no_other_and_fails_after_the_timeout(server, meta, connect):
    client = connect(server.relay.url, "--timeout", "3s", meta=meta).start()
    client.call(1, "slow", seconds=600)
    client.call(2, "echo", text="quick")
    assert client.next()["id"] == 2
    assert "said nothing for 3s" in client.next()["error"]["message"]
    assert server.calls().count("slow") == 1


@in_both_versions
def test_a_cancellation_reaches_the_tool(server, meta, connect):
    client = connect(server.relay.url, meta=meta).start()
    client.call(1, "slow", seconds=600)
    server.wait_for("slow")
    client.send(method="notifications/cancelled", params={"requestId": 1})
    server.wait_for("slow", "cancelled")


@with_sessions
def test_after_a_session_expires_a_call_is_not_repeated_and_the_next_one_works(server, connect):
    client = connect(server.relay.url).start()
    server.end_session()
    client.call(1, "echo", text="first")
    assert "did not run" in client.next()["error"]["message"]
    client.call(2, "echo", text="second")
    assert text(client.next()["result"]) == "second"

    server.end_session()
    client.send(id=3, method="tools/list")
    assert "tools" in client.next()["result"]
    assert server.relay.sent.count(b'"tools/call"') == 2 and server.calls() == ["echo"]


@pytest.mark.parametrize("server", ["typescript"], indirect=True)
def test_what_the_server_says_by_itself_arrives_and_a_last_call_is_still_answered(server, connect):
    client = connect(server.relay.url).start()
    while b"GET /mcp" not in server.relay.sent:
        time.sleep(0.02)
    time.sleep(0.3)
    client.call(1, "grow")
    assert "notifications/tools/list_changed" in [client.next().get("method") for _ in range(2)]
    client.call(2, "slow", seconds=0.5)
    client.writer.close()
    assert text(client.next()["result"]) == "late" and client.process.wait(60) == 0


@pytest.fixture
def mock():
    """A server whose every response is the status, the headers and the body that a test sets."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.seen.append(self.headers)
            status, headers, body = server.response
            if request["method"] == "tools/list":
                status, headers, body = 200, {}, json.dumps({"id": request["id"], "result": {"tools": []}})
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            for piece in [body] if isinstance(body, str) else body:
                self.wfile.write(piece.encode())

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.seen = []
    server.url = f"http://127.0.0.1:{server.server_port}/mcp?key=in-the-query"
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    yield server
    server.shutdown()


def test_every_response_leads_to_a_reply_that_holds_no_secret(mock, connect):
    stream = {"Content-Type": "text/event-stream; charset=utf-8"}
    start, end = json.dumps({"id": 1, "result": content(KEY)}).split(" ", 1)
    cases = [
        ((200, stream, f"\ufeff: hello\r\revent: endpoint\ndata: /x\n\ndata:{start}\r\ndata: {end}\r\r"), "[masked]"),
        ((200, stream, 'data: {"id": 1, "result": {"n": NaN}}\n\n'), "cannot read the answer"),
        ((200, stream, 'data: {"result": "' + "x" * (33 << 20) + '", "id": 1}\n\n'), "longer than 32 MiB"),
        ((200, stream, f"data: {start}"), "stream ended"),
        ((200, {}, json.dumps({"id": 2, "result": content(KEY)})), "HTTP 200"),
        ((202, {}, ""), "HTTP 202"),
        ((307, {"Location": "/elsewhere"}, ""), "No redirect is followed"),
        ((400, {}, json.dumps({"id": None, "error": {"code": -32022, "message": "no"}})), "-32022"),
        ((401, {}, KEY), "check the token"),
        ((403, {}, json.dumps({"id": 1, "error": {"code": 1, "message": "no in-a-variable"}})), "check the token"),
        ((400, {}, json.dumps({"id": 1, "error": {"code": 1, "message": "no in-a-variable"}})), "HTTP 400"),
        ((503, {}, KEY), "may have run"),
    ]
    environment = {**os.environ, "TOKEN": "Bearer in-a-variable\n"}
    client = connect(mock.url, "--header", "Authorization=TOKEN", env=environment)
    for mock.response, expected in cases:
        mock.seen.clear()
        client.call(1, "read")
        reply = client.next()
        shown = json.dumps(reply)
        assert reply["id"] == 1 and expected in shown
        assert not any(secret in shown for secret in (KEY, "in-a-variable", "in-the-query"))
        assert [headers["Authorization"] for headers in mock.seen] == ["Bearer in-a-variable"] * 2

    mock.shutdown()
    mock.server_close()
    client.call(2, "read")
    assert "cannot be reached" in failure(client.next())


def test_keep_alives_do_not_put_the_timeout_off_but_a_question_to_the_client_does(mock, connect):
    def stream(start, end):
        yield start
        for _ in range(40):
            time.sleep(0.1)
            yield ": alive\n\n"
        yield f"data: {json.dumps(end)}\n\n"

    client = connect(mock.url, "--timeout", "2s")
    headers = {"Content-Type": "text/event-stream"}
    mock.response = 200, headers, stream("", {"id": 1, "result": content("late")})
    client.call(1, "read")
    assert "said nothing for 2s" in client.next()["error"]["message"]

    question = json.dumps({"id": "q", "method": "elicitation/create"})
    mock.response = 200, headers, stream(f"data: {question}\n\n", {"id": 2, "result": content("late")})
    client.call(2, "read")
    assert client.next()["id"] == "q" and text(client.next()["result"]) == "late"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--url", "ftp://127.0.0.1/mcp"], "https://"),
        (["--url", "http://127.0.0.1:9", "--header", "Authorization: Bearer hush"], "NAME=VARIABLE"),
        (["--url", "http://127.0.0.1:9", "--header", "Authorization=hush"], "is not set"),
        (["--url", "http://127.0.0.1:9", "--header", "Mcp-Session-Id=PATH"], "itself"),
        (["--url", "http://127.0.0.1:9", "--", "true"], "cannot be used with"),
    ],
)
def test_a_mistake_in_the_options_is_named_without_its_secret(proxy, words, message):
    done = subprocess.run([*proxy[:-1], *words], input="", capture_output=True, text=True, timeout=60)
    assert done.returncode == 2 and message in done.stderr and "hush" not in done.stderr
