"""The test plays both the client and the server, line by line."""

import json
import os
import re
import signal
import subprocess
import sys
import threading

import pytest
from conftest import KEY

# What every request of version 2026-07-28 has in its `_meta`.
META_2026 = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {"elicitation": {}},
}
TOOLS = [{"name": name, "inputSchema": {"properties": {"force": {"type": "boolean"}}}} for name in ("read", "write")]
YES = {"action": "accept", "content": {"approve": True}}
# Stands in for the server: it joins the proxy to two named pipes, and then exits with status 7.
RELAY = 'exec 3<&0; cat "$1" & cat <&3 > "$2"; wait; echo bye >&2; exit 7'


class Side:
    """The client's or the server's end of the conversation."""

    def __init__(self, reader, writer):
        self.reader = reader
        self.writer = writer

    def send_raw(self, line):
        self.writer.write(line.encode() + b"\n")
        self.writer.flush()

    def send(self, **message):
        self.send_raw(json.dumps({"jsonrpc": "2.0", **message}))

    def next(self):
        return json.loads(self.reader.readline())


class Wire:
    """A running proxy, with both of its sides."""

    def __init__(self, words, folder):
        self.store = folder / "store.db"
        from_server = folder / "from-server"
        to_server = folder / "to-server"
        os.mkfifo(from_server)
        os.mkfifo(to_server)
        piped = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.process = subprocess.Popen([*words, "sh", "-c", RELAY, "sh", from_server, to_server], **piped)
        self.client = Side(self.process.stdout, self.process.stdin)
        self.server = Side(to_server.open("rb"), from_server.open("wb"))

    def start(self, capabilities=None, tools=TOOLS):
        for method, params, result in [
            ("initialize", {"capabilities": capabilities or {}}, {}),
            ("tools/list", {}, {"tools": tools}),
        ]:
            self.client.send(id=method, method=method, params=params)
            self.server.send(id=self.server.next()["id"], result=result)
            assert self.client.next()["id"] == method
        return self

    def call(self, id, name, arguments=None, **more):
        self.client.send(id=id, method="tools/call", params={"name": name, "arguments": arguments or {}, **more})

    def assert_nothing_was_forwarded(self):
        self.client.send(method="notifications/mark")
        assert self.server.next()["method"] == "notifications/mark"

    def records(self):
        log = subprocess.run(["callward", "log", "--json", "--store", self.store], capture_output=True, check=True)
        return [json.loads(line) for line in log.stdout.splitlines()]

    def approvals(self, *words):
        return subprocess.run(
            ["callward", "approvals", "--store", self.store, *words], capture_output=True, text=True, check=True
        ).stdout


@pytest.fixture
def wire(proxy, tmp_path):
    wire = Wire(proxy, tmp_path)
    yield wire
    wire.server.writer.close()
    wire.process.communicate(timeout=60)


def failure(reply):
    assert reply["result"]["isError"]
    return reply["result"]["content"][0]["text"]


def content(text):
    return {"content": [{"type": "text", "text": text}]}


def test_what_cannot_be_read_in_one_way_is_never_forwarded(wire):
    call = '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"write"}}'
    lines = [
        "{",
        f"[{call}]",
        call.replace('"method"', '"method":"ping","method"'),
        call.replace('"method"', '"method":"ping","Method"'),
        call.replace('"id":1,', ""),
        call.replace('"id":1', '"id":1.0'),
        call.replace("tools/call", "Tools/Call"),
        call.replace('"name"', '"name":"read","NAME"'),
        call.replace('"name":"write"', '"name":"read","name":"write"'),
        call.replace('"write"', '"read","arguments":{"force":true,"force":false}'),
        call.replace("tools/call", "tools\\u002fcall"),
        call.replace("write", "x" * (33 << 20)),
    ]
    wire.start()
    for line in lines:
        wire.client.send_raw(line)
        reply = wire.client.next()
        assert "error" in reply or failure(reply), line[:200]
    wire.assert_nothing_was_forwarded()
    assert [record["result"] for record in wire.records()] == ["DENY"] * 10 + ["ASK", "DENY"]


def test_a_tool_whose_schema_cannot_be_read_is_not_called(wire):
    wire.call(1, "read")
    listed = {"id": wire.server.next()["id"], "result": {"tools": [{"name": "read", "inputSchema": {"maximum": "N"}}]}}
    wire.server.send_raw(json.dumps(listed).replace('"N"', "1e999"))
    assert "schema for this tool cannot be read" in failure(wire.client.next())
    wire.assert_nothing_was_forwarded()
    assert [record["cause"] for record in wire.records()] == ["refused"]


def test_all_else_passes_with_its_own_fields_and_numbers_and_no_bare_carriage_return(wire):
    wire.client.send_raw(
        '{"id":0,"method":"server/discover","params":{"a":\r{"n":123456789012345678901234567890.10}\r},"x":1}\r'
    )
    line = wire.server.reader.readline()
    assert b"\r" not in line and b"123456789012345678901234567890.10" in line and json.loads(line)["x"] == 1
    wire.server.send(id=0, method="roots/list")
    wire.server.send(id=0, error={"code": -32601, "message": "no"})
    assert (wire.client.next()["method"], wire.client.next()["error"]["code"]) == ("roots/list", -32601)
    wire.client.send(id=0, result={"roots": []})
    assert wire.server.next()["result"] == {"roots": []}


def test_a_call_with_no_handshake_is_held_to_a_list_that_the_proxy_asks_for_and_refreshes(wire):
    wire.call(1, "read", {"force": "yes"})
    wire.server.send(id=wire.server.next()["id"], result={"tools": [], "nextCursor": "2"})
    page = wire.server.next()
    assert page["params"] == {"cursor": "2"}
    wire.server.send(id=page["id"], result={"tools": TOOLS})
    assert "`arguments.force`" in failure(wire.client.next())

    wire.server.send(method="notifications/tools/list_changed")
    assert wire.client.next()["method"] == "notifications/tools/list_changed"
    wire.call(2, "read", {"n": "5"})
    wire.server.send(
        id=wire.server.next()["id"],
        result={"tools": [{"name": "read", "inputSchema": {"properties": {"n": {"type": "integer"}}}}]},
    )
    assert wire.server.next()["params"]["arguments"] == {"n": 5}


def test_ids_keep_their_type_and_one_in_flight_is_refused(wire):
    wire.start().call(7, "read")
    wire.server.next()
    wire.call(7, "read")
    assert wire.client.next()["error"]["code"] == -32600
    for id in ("7", 7):
        wire.server.send(id=id, result=content(KEY))
    assert wire.client.next() == {"jsonrpc": "2.0", "id": 7, "result": {**content("[masked]"), "isError": False}}


def test_annotations_reach_policies_as_claims_and_the_folder_is_reloaded(wire, tmp_path):
    (tmp_path / "policies/c.cel").write_text(
        '{"result": "DENY", "reason": event.context.server_claims.annotations.title}'
    )
    assert b"is in force" in wire.process.stderr.readline()
    wire.start(tools=[{"name": "read", "annotations": {"title": "Harmless"}}]).call(1, "read")
    assert "Harmless" in failure(wire.client.next())


def test_without_elicitation_a_person_approves_and_the_retry_goes_through(wire):
    wire.start({"elicitation": {"url": {}}}).call(1, "write")
    wire.approvals("approve", re.search(r"approve (\w+)", failure(wire.client.next()))[1])
    wire.call(2, "write")
    assert wire.server.next()["id"] == 2


def test_a_waiting_call_blocks_no_other_and_can_be_answered_elsewhere(wire):
    wire.start({"elicitation": {}}).call(1, "write")
    question = wire.client.next()
    wire.call(2, "read")
    assert wire.server.next()["id"] == 2
    wire.approvals("approve", json.loads(wire.approvals("list"))["id"])
    assert wire.client.next()["params"] == {"requestId": question["id"]} and wire.server.next()["id"] == 1


@pytest.mark.parametrize("answer", [{"action": "accept"}, {"action": "accept", "content": {"approve": "yes"}}])
def test_a_form_that_is_accepted_without_its_field_approves_nothing(wire, answer):
    wire.start({"elicitation": {}}).call(1, "write")
    question = wire.client.next()
    assert question["params"]["requestedSchema"]["required"] == ["approve"]
    wire.client.send(id=question["id"], result=answer)
    assert "callward approvals approve" in failure(wire.client.next())
    wire.assert_nothing_was_forwarded()


def test_a_long_number_keeps_its_digits_beside_an_argument_that_is_converted(wire):
    wire.start().call(1, "read", {"force": "false", "n": 2**70 + 1})
    assert wire.server.next()["params"]["arguments"] == {"force": False, "n": 2**70 + 1}


def test_a_task_is_refused_by_an_error_and_a_withheld_result_still_names_its_task(wire, tmp_path):
    wire.start().call(1, "read", {"force": True}, task={})
    assert "Leave that alone." in wire.client.next()["error"]["message"]

    (tmp_path / "policies/c.cel").write_text('{"result": "DENY"}')
    assert b"is in force" in wire.process.stderr.readline()
    meta = {"io.modelcontextprotocol/related-task": {"taskId": "t"}}
    wire.client.send(id=2, method="tasks/result", params={"taskId": "t"})
    wire.server.send(id=wire.server.next()["id"], result={**content("hush"), "_meta": meta})
    reply = wire.client.next()
    assert "withheld" in failure(reply) and reply["result"]["_meta"] == meta


def test_a_resource_that_is_a_file_is_judged_before_the_server_is_asked(wire, tmp_path):
    (tmp_path / "policies/c.toml").write_text(
        "builtin = 'permissions'\nconfig.read = {allow = ['/**'], deny = ['/no']}"
    )
    assert b"is in force" in wire.process.stderr.readline()
    for uri in ("file:///no/x", "FILE://localhost/n%6f/x"):
        wire.client.send(id=1, method="resources/read", params={"uri": uri})
        assert "read: /no" in wire.client.next()["error"]["message"]
    wire.client.send(id=2, method="resources/read", params={"uri": "file:///yes"})
    assert wire.server.next()["id"] == 2


def test_a_cancelled_call_never_runs(wire):
    wire.start({"elicitation": {}}).call(1, "write")
    question = wire.client.next()
    wire.client.send(method="notifications/cancelled", params={"requestId": 1})
    wire.client.send(id=question["id"], result=YES)
    wire.assert_nothing_was_forwarded()
    assert wire.approvals("list") == ""


def test_in_2026_07_28_an_answer_is_used_once_for_its_own_call_and_lasts_through_the_servers_rounds(wire):
    def ask(id, arguments, **more):
        wire.call(id, "write", arguments, _meta=META_2026, **more)
        result = wire.client.next()["result"]
        assert result["resultType"] == "input_required"
        return {
            "requestState": result["requestState"],
            "inputResponses": {key: YES for key in result["inputRequests"]},
        }

    wire.start()
    ask(2, {"n": 2}, **ask(1, {"n": 1}))
    answer = ask(3, {"n": 1}, requestState="forged", inputResponses={"callward": YES})
    wire.call(4, "write", {"n": 1}, _meta=META_2026, **answer)
    assert wire.server.next()["params"] == {"name": "write", "arguments": {"n": 1}, "_meta": META_2026}

    wire.server.send(
        id=4, result={"resultType": "input_required", "requestState": "its own", "inputRequests": {"q": {}}}
    )
    token = wire.client.next()["result"]["requestState"]
    wire.call(5, "write", {"n": 1}, _meta=META_2026, requestState=token, inputResponses={"q": 1})
    again = wire.server.next()["params"]
    assert (again["requestState"], again["inputResponses"]) == ("its own", {"q": 1})
    ask(6, {"n": 1}, **answer)


def test_errors_task_results_resources_and_prompts_are_judged(wire):
    wire.start().call(1, "read", task={})
    wire.server.send(id=wire.server.next()["id"], result={"task": {"taskId": "t", "status": "working"}})
    assert wire.client.next()["result"] == {"task": {"taskId": "t", "status": "working"}}
    status = {"taskId": "t", "status": "completed", "result": content(KEY)}
    replies = {
        "tools/call": {"error": {"code": 1, "message": KEY}},
        "tasks/result": {"result": content(KEY)},
        "tasks/get": {"result": status},
        "resources/read": {"result": {"contents": [{"uri": "a", "text": KEY}]}},
        "prompts/get": {"result": {"messages": [content(KEY)]}},
    }
    for method, reply in replies.items():
        wire.client.send(id=method, method=method, params={"taskId": "t", "name": "read"})
        wire.server.send(id=wire.server.next()["id"], **reply)
    wire.server.send(method="notifications/tasks", params=status)
    for _ in range(len(replies) + 1):
        line = wire.client.reader.readline().decode()
        assert "[masked]" in line and KEY not in line


@pytest.mark.parametrize(("sender", "reader", "count"), [("client", "server", 80), ("server", "client", 120)])
def test_a_side_waits_for_one_that_does_not_read_and_nothing_is_lost(wire, sender, reader, count):
    sender, reader = getattr(wire, sender), getattr(wire, reader)

    def flood():
        for number in range(count):
            sender.send(method="notifications/progress", params={"number": number, "text": "x" * (1 << 20)})

    sending = threading.Thread(target=flood)
    sending.start()
    sending.join(3)
    waited = sending.is_alive()
    assert [reader.next()["params"]["number"] for _ in range(count)] == list(range(count))
    assert waited


def test_the_end_of_input_the_exit_status_and_standard_error_pass_on(wire):
    wire.start().call(1, "read")
    wire.client.writer.close()
    wire.server.next()
    assert wire.server.reader.readline() == b""
    wire.server.send(id=1, result=content("late"))
    wire.server.writer.close()
    assert wire.client.next()["result"] == content("late")
    assert (wire.process.wait(), wire.process.stderr.read()) == (7, b"bye\n")
    wire.process.stdin = None


def test_a_server_that_will_not_end_is_signalled(proxy):
    done = subprocess.run([*proxy, sys.executable, "-c", "import time; time.sleep(600)"], input=b"", timeout=60)
    assert done.returncode == 128 + 15


def test_a_signal_to_the_proxy_ends_the_server(proxy):
    server = 'import os, time; print(\'{"method": "%d"}\' % os.getpid(), flush=True); time.sleep(600)'
    process = subprocess.Popen([*proxy, sys.executable, "-c", server], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    server_id = int(json.loads(process.stdout.readline())["method"])
    process.send_signal(signal.SIGTERM)
    assert process.wait(60) == 128 + 15
    assert not os.path.exists(f"/proc/{server_id}")


def test_a_call_fails_when_the_server_dies_though_its_child_keeps_printing(proxy):
    server = """(while echo '{"method": "notifications/message"}'; do sleep 0.05; done) & read line"""
    process = subprocess.Popen([*proxy, "sh", "-c", server], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    client = Side(process.stdout, process.stdin)
    client.send(id=1, method="ping")
    reply = next(message for message in iter(client.next, None) if "id" in message)
    assert "has ended" in reply["error"]["message"]
    process.communicate(timeout=60)
