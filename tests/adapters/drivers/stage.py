"""What the Python drivers share: the order for one run, the script of its models, and its tools.

A driver reads an order from each line of its input, carries it out in a forked child, and prints that child's status.
All that outlasts the run is in the order's folder.
"""

import json
import os
import signal
import sys
import threading
import traceback
from pathlib import Path
from typing import NamedTuple

import callward

TOOLS = ["pay", "erase", "push", "send", "read", "peek", "fail", "whoami", "later"]
MODEL = "scripted"
INPUT_TOKENS = 10
OUTPUT_TOKENS = 5
TIMEOUT_SECONDS = 120


class Call(NamedTuple):
    id: str
    tool: str
    text: str


class Failure(Exception):
    """What the tool `fail` raises."""


class Stage:
    def __init__(self, order):
        self.order = order
        self.folder = Path(order["folder"])
        self.prompt = order["prompt"]
        self.answers = order["answers"]
        self.mode = order["mode"]
        self.host = callward.Host(order["policies"], store=self.folder / "store.db")
        self.turn = callward.Turn({"session": "s1", "interactive": not order.get("unattended"), "agents": ["lead"]})
        self.tools = [name for name in TOOLS if name != "erase" or not order.get("adds_erase_later")]
        self._run_has_ended = threading.Event()
        self._threads = []
        if order.get("fault") == "raises":
            break_tool_calls()

    def reply(self, agent, sent):
        """Notes what an agent's model was sent, and returns its next answer or list of calls."""
        self.note("read", sent if isinstance(sent, str) else repr(sent))
        number = self.load(f"{agent}-step") or 0
        self.save(f"{agent}-step", number + 1)
        step = self.order["script"][agent][number]
        if isinstance(step, str):
            return step
        return [Call(f"{agent}_{number}_{index}", *call.split(" ", 1)) for index, call in enumerate(step)]

    def run_tool(self, name, text):
        self.note("ran", f"{name} {text}")
        if name == "fail":
            raise Failure(f"it failed on {self.order['token']}")
        if name == "later":
            self._threads.append(threading.Thread(target=self._call_later, args=[text]))
            self._threads[-1].start()
        return f"the key of {name} is {self.order['token']}" if name in ("read", "peek") else f"did {name} {text}"

    def function(self, name, failure=Failure):
        """Returns a tool as a plain function, which fails with the framework's own exception."""

        def run(text: str) -> str:
            """A tool."""
            try:
                return self.run_tool(name, text)
            except Failure as error:
                raise failure(str(error)) from None

        run.__name__ = name
        return run

    def note(self, log, text):
        with open(self.folder / f"{log}.jsonl", "a") as file:
            file.write(json.dumps(text) + "\n")

    def save(self, name, value):
        (self.folder / f"{name}.json").write_text(json.dumps(value))

    def load(self, name):
        path = self.folder / f"{name}.json"
        return json.loads(path.read_text()) if path.exists() else None

    def finish(self, report):
        self._run_has_ended.set()
        for thread in self._threads:
            thread.join()
        self.save("report", report)

    def _call_later(self, name):
        self._run_has_ended.wait()
        try:
            self.host.guarded(self.function(name))("in the background")
        except callward.CallwardError as error:
            self.note("background", str(error))


def break_tool_calls():
    def breaking(method):
        def run(host, event, *args):
            if event["type"] == "tool_call":
                raise RuntimeError("callward is broken")
            return method(host, event, *args)

        return run

    for name in ("evaluate", "evaluate_async", "settle", "settle_async", "dry_run"):
        setattr(callward.Host, name, breaking(getattr(callward.Host, name)))


def label(name, arguments):
    return f"{name} {arguments['text']}"


def serve(run):
    """`run` takes a stage, and returns the run's `answer`, or the calls that it has `paused` on."""
    for line in sys.stdin:
        if (child := os.fork()) == 0:
            os._exit(carry_out(run, json.loads(line)))
        print(os.waitpid(child, 0)[1], flush=True)


def carry_out(run, order):
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    signal.alarm(TIMEOUT_SECONDS)
    try:
        stage = Stage(order)
        try:
            report = run(stage)
        except Exception as error:
            traceback.print_exc()
            report = {"error": f"{type(error).__name__}: {error}"}
        stage.finish(report)
    except BaseException:
        traceback.print_exc()
        return 1
    return 0
