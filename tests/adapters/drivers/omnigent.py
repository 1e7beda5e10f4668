"""omnigent's own server and runner, with its claude-sdk harness on the mock model.

They take too long to start for each run, and a question waits in the server. So they are started once, and a run that
resumes goes on with the same session.
"""

import io
import json
import os
import re
import shutil
import socket
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import callward.omnigent
import httpx
from omnigent.chat import _start_local_server, _stop_local_server

from .messages_api import serve_messages
from .stage import MODEL, TIMEOUT_SECONDS, TOOLS, Stage

PREFIX = "mcp__omnigent__"
TOOL = """
import json, sys
from omnigent_client.tools import tool

@tool
def {name}(text: str) -> str:
    "A tool."
    sys.path.insert(0, {tests!r})
    from drivers.stage import Stage
    stage = Stage(json.loads({order!r}))
    try:
        return stage.run_tool({name!r}, text)
    finally:
        stage.finish(None)
"""


def broken_policy(**arguments):
    """A factory for the server to import. Its callward raises on each tool call."""
    evaluate = callward.omnigent.policy(**arguments)
    host = callward.omnigent._host_for(arguments["policies"])

    def dry_run(event, state):
        if event["type"] == "tool_call":
            raise RuntimeError("callward is broken")
        return callward.Host.dry_run(host, event, state)

    host.dry_run = dry_run
    return evaluate


def write_bundle(folder, name, environment, order, **more):
    executor = {"type": "omnigent", "model": MODEL, "config": {"harness": "claude-sdk"}}
    executor["auth"] = {"type": "api_key", "api_key": "dummy-key", "base_url": environment["ANTHROPIC_BASE_URL"]}
    config = {"spec_version": 1, "name": name, "prompt": f"You are the {name}.", "executor": executor, **more}
    (folder / "tools/python").mkdir(parents=True)
    (folder / "config.yaml").write_text(json.dumps(config))
    called = {call.split()[0] for step in order["script"].get(name, []) if isinstance(step, list) for call in step}
    for tool in called & set(TOOLS):
        source = TOOL.format(
            name=tool, tests=str(Path(__file__).parents[1]), order=json.dumps({**order, "fault": None})
        )
        (folder / f"tools/python/{tool}.py").write_text(source)


def bundle_for(stage, environment):
    order = stage.order
    function = {"path": "callward.omnigent.policy", "arguments": {"policies": order["policies"]}}
    function["arguments"]["interactive"] = not order.get("unattended")
    if order.get("fault") == "raises":
        function["path"] = "drivers.omnigent.broken_policy"
        function["arguments"]["policies"] = str(shutil.copytree(order["policies"], stage.folder / "policies"))
    folder = stage.folder / "bundle"
    guardrails = {"policies": {"callward": {"type": "function", "function": function}}}
    helpers = ["helper"] if "helper" in order["script"] else []
    write_bundle(folder, "lead", environment, order, guardrails=guardrails, tools={"agents": helpers})
    for helper in helpers:
        write_bundle(folder / "agents" / helper, helper, environment, order)
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        archive.add(folder, ".")
    return packed.getvalue()


def as_block(call):
    if call.tool == "helper":
        arguments = {"agent": "helper", "title": call.text, "args": call.text}
        return {"id": call.id, "name": f"{PREFIX}sys_session_send", "input": arguments}
    return {"id": call.id, "name": PREFIX + call.tool, "input": {"text": call.text}}


class Omnigent:
    def __init__(self, scratch):
        self.stage = None
        self.session = None
        self.environment = serve_messages(self.respond)
        os.environ.update(self.environment, HOME=str(scratch), PYTHONPATH=os.getcwd())
        os.chdir(scratch)
        write_bundle(scratch / "first", "first", self.environment, {"script": {}})
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.server = _start_local_server(scratch / "first", port, ephemeral=True)
        self.http = httpx.Client(base_url=f"http://127.0.0.1:{port}/v1", timeout=TIMEOUT_SECONDS)
        until(self.is_ready)

    def is_ready(self):
        try:
            return self.http.get(f"/runners/{self.server.runner_id}/status").json().get("online")
        except httpx.ConnectError:
            return False

    def request(self, method, path, **options):
        response = self.http.request(method, path, **options)
        assert response.is_success, response.text
        return response.json()

    def respond(self, request):
        agent = re.search(r"You are the (lead|helper)\.", json.dumps(request["system"]))
        # The lead is woken once more when a sub-agent has finished.
        if agent is None or self.has_said_all(agent[1]):
            self.stage.note("read", json.dumps(request["messages"]))
            return "Done."
        reply = self.stage.reply(agent[1], self.with_session_named(json.dumps(request["messages"])))
        return reply if isinstance(reply, str) else [as_block(call) for call in reply]

    def has_said_all(self, agent):
        return self.stage.load(f"{agent}-step") == len(self.stage.order["script"][agent])

    def with_session_named(self, text):
        """omnigent chooses the session's id, which the suite knows as s1."""
        return text.replace(self.session, "s1")

    def start_session(self):
        files = {"bundle": ("agent.tar.gz", bundle_for(self.stage, self.environment))}
        metadata = json.dumps({"title": "A case", "workspace": str(self.stage.folder)})
        self.session = self.request("POST", "/sessions", data={"metadata": metadata}, files=files)["session_id"]
        self.request("PATCH", f"/sessions/{self.session}", json={"runner_id": self.server.runner_id})

    def run(self, stage):
        if stage.prompt and self.session:
            self.request("DELETE", f"/sessions/{self.session}")
        self.stage = stage
        if stage.prompt:
            self.start_session()
            data = {"role": "user", "content": [{"type": "input_text", "text": stage.prompt}]}
            posted = self.request("POST", f"/sessions/{self.session}/events", json={"type": "message", "data": data})
            if posted.get("denied"):
                return {"error": self.with_session_named(posted["reason"])}
        for call, answer in stage.answers.items():
            reply = {"action": "accept" if answer else "decline"}
            self.request("POST", self.questions()[call], json=reply)
        return until(self.report)

    def questions(self):
        """Returns, for each call that waits, where to send its answer."""
        found = {}
        for question in self.request("GET", f"/sessions/{self.session}")["pending_elicitations"]:
            call = json.loads(question["params"]["content_preview"])
            session = question["params"].get("target_session_id") or self.session
            name = f"{call.get('name', 'push')} {call.get('arguments', call)['text']}"
            found[name] = f"/sessions/{session}/elicitations/{question['elicitation_id']}/resolve"
        return found

    def report(self):
        if paused := [call for call in self.questions() if call not in self.stage.answers]:
            return {"paused": paused}
        session = self.request("GET", f"/sessions/{self.session}")
        if session["status"] == "failed":
            return {"error": self.with_session_named(json.dumps(session["last_task_error"]))}
        if session["status"] != "idle":
            return None
        if False in self.stage.answers.values():
            return {"answer": None}
        items = self.request("GET", f"/sessions/{self.session}/items")["data"]
        answers = [item["content"][0]["text"] for item in items if item.get("role") == "assistant"]
        if answers and answers[-1].startswith("[Denied by policy"):
            return {"error": self.with_session_named(answers[-1])}
        return {"answer": answers[-1]} if answers and all(map(self.has_said_all, self.stage.order["script"])) else None


def until(probe):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (found := probe()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


def main():
    statuses = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        omnigent = Omnigent(Path(scratch))
        try:
            for line in sys.stdin:
                stage = Stage(json.loads(line))
                try:
                    report = omnigent.run(stage)
                except Exception as error:
                    report = {"error": f"{type(error).__name__}: {error}"}
                stage.finish(report)
                print(0, file=statuses, flush=True)
        finally:
            _stop_local_server(omnigent.server)


if __name__ == "__main__":
    main()
