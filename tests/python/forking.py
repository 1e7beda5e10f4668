"""The processes behind test_fork.py: `forking.py CASE FOLDER STORE` prints one line of JSON."""

import json
import os
import resource
import subprocess
import sys
import threading
from pathlib import Path

from callward import Answer, Host

POLICY = """
event.target == "pay" ? {"result": "ASK"} :
event.target == "Bash" ? (event.facts.commands.exists(c, c.program == "rm") ? {"result": "DENY"} : {}) :
{"result": "ALLOW", "reason": string(event.session_state.?n.orValue(0)),
 "state_updates": [{"key": "n", "action": "increment", "value": 1}]}"""

# Less than the stack of the thread that works out a shell command's facts.
SPARE_ADDRESS_SPACE = 16 * 1024 * 1024

case = sys.argv[1]
folder = Path(sys.argv[2]) / "policies"
store = sys.argv[3] or None
folder.mkdir()
(folder / "a.cel").write_text(POLICY)
(folder / "a.toml").write_text("timeout = '1m'")
host = Host(folder, store=store)


def tool_call(name, **arguments):
    return {"type": "tool_call", "data": {"name": name, "arguments": arguments}, "context": {"session": ""}}


def judge(name, **arguments):
    return host.evaluate(tool_call(name, **arguments))


def approve_pay():
    host.store.answer(judge("pay").approval.id, Answer(True))


def report(value):
    print(json.dumps(value), flush=True)


def outlive(survivor, end_process):
    """The survivor judges a call. The other process ends, and the survivor judges many more."""
    global host
    approve_pay()
    judged_reader, judged_writer = os.pipe()
    # Nothing is written to this pipe. Reading it returns when the other process has ended.
    ended_reader, ended_writer = os.pipe()
    role = "child" if os.fork() == 0 else "parent"
    if role != survivor:
        os.read(judged_reader, 1)
        end_process(0)

    os.close(ended_writer)
    if case == "child_opens_anew":
        host = Host(folder, store=store)
    results = [judge("count").result]
    os.write(judged_writer, b".")
    os.read(ended_reader, 1)

    # Unless this process holds its locks, another that opens and closes the store will think that
    # it was the last to use it.
    list_approvals = [sys.executable, "-m", "callward", "approvals", "list", "-s", store]
    subprocess.run(list_approvals, capture_output=True, check=True)
    results.append(judge("pay").result)
    results.extend(judge("count").result for _ in range(60))
    report(results)


def busy_threads():
    is_over = threading.Event()

    def work(job):
        while not is_over.is_set():
            job()

    jobs = [
        lambda: judge("count"),
        lambda: judge("Bash", command="ls"),
        lambda: host.guard(tool_call("count"), lambda _: "done"),
        host.reload,
        lambda: Host(folder, store=store),
    ]
    threads = [threading.Thread(target=work, args=(job,)) for job in jobs]
    for thread in threads:
        thread.start()
    statuses = []
    for _ in range(40):
        if (child := os.fork()) == 0:
            judges = judge("count") and judge("Bash", command="ls")
            waits = host.settle(tool_call("count"))
            reloads = not host.reload().problems
            os._exit(0 if judges and waits and reloads else 1)
        statuses.append(os.waitpid(child, 0)[1])
    is_over.set()
    for thread in threads:
        thread.join()
    report(statuses)


def inherits_a_yes():
    approve_pay()
    reader, writer = os.pipe()
    if os.fork() == 0:
        results = [judge("pay").result]
        approve_pay()
        os.write(writer, json.dumps([*results, judge("pay").result, judge("pay").result]).encode())
        os._exit(0)
    report({"child": json.loads(os.read(reader, 100)), "parent": [judge("pay").result, judge("pay").result]})


def no_thread():
    judge("count")
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + SPARE_ADDRESS_SPACE, resource.RLIM_INFINITY))
    decision = judge("Bash", command="rm -rf x")
    report([decision.result, decision.cause, host.store.records(id=decision.id)[0]["cause"]])


CASES = {
    "parent_exits": lambda: outlive("child", sys.exit),
    "parent_is_killed": lambda: outlive("child", os._exit),
    "child_opens_anew": lambda: outlive("child", sys.exit),
    "child_exits": lambda: outlive("parent", sys.exit),
    "busy_threads": busy_threads,
    "inherits_a_yes": inherits_a_yes,
    "no_thread": no_thread,
}
CASES[case]()
