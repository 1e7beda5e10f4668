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

case, folder, store = sys.argv[1], Path(sys.argv[2]) / "policies", sys.argv[3] or None
folder.mkdir()
(folder / "a.cel").write_text(POLICY)
(folder / "a.toml").write_text("timeout = '1m'")
host = Host(folder, store=store)


def judge(name, session="", **arguments):
    event = {"type": "tool_call", "data": {"name": name, "arguments": arguments}, "context": {"session": session}}
    return host.evaluate(event)


def approve_pay():
    host.store.answer(judge("pay").approval.id, Answer(True))


def say(value):
    print(json.dumps(value), flush=True)


def outlive(survivor_is_child, leave):
    """One process judges a call, the other leaves, and the first judges the approved call and 60 more."""
    global host
    approve_pay()
    (has_judged, tell), (has_left, held_open) = os.pipe(), os.pipe()
    if (os.fork() == 0) != survivor_is_child:
        os.read(has_judged, 1)
        leave(0)
    os.close(held_open)
    if case == "child_opens_anew":
        host = Host(folder, store=store)
    results = [judge("count").result]
    os.write(tell, b".")
    os.read(has_left, 1)
    # Another process that opens and closes the store takes itself for the last one, unless this one holds its locks.
    subprocess.run(
        [sys.executable, "-m", "callward", "approvals", "list", "-s", store], capture_output=True, check=True
    )
    say([*results, judge("pay").result, *(judge("count").result for _ in range(60))])


def busy_threads():
    is_over = threading.Event()

    def work(job):
        while not is_over.is_set():
            job()

    jobs = [lambda: judge("count"), lambda: judge("Bash", command="ls"), host.reload, lambda: Host(folder, store=store)]
    threads = [threading.Thread(target=work, args=(job,)) for job in jobs]
    for thread in threads:
        thread.start()
    statuses = []
    for _ in range(40):
        if (child := os.fork()) == 0:
            is_well = judge("count") and judge("Bash", command="ls") and not host.reload().problems
            os._exit(0 if is_well else 1)
        statuses.append(os.waitpid(child, 0)[1])
    is_over.set()
    for thread in threads:
        thread.join()
    say(statuses)


def inherits_a_yes():
    approve_pay()
    reading, writing = os.pipe()
    if os.fork() == 0:
        results = [judge("pay").result]
        approve_pay()
        os.write(writing, json.dumps([*results, judge("pay").result, judge("pay").result]).encode())
        os._exit(0)
    say({"child": json.loads(os.read(reading, 100)), "parent": [judge("pay").result, judge("pay").result]})


def no_thread():
    judge("count")
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + (16 << 20), resource.RLIM_INFINITY))
    decision = judge("Bash", command="rm -rf x")
    say([decision.result, decision.cause, host.store.records(id=decision.id)[0]["cause"]])


{
    "parent_exits": lambda: outlive(True, sys.exit),
    "parent_is_killed": lambda: outlive(True, os._exit),
    "child_opens_anew": lambda: outlive(True, sys.exit),
    "child_exits": lambda: outlive(False, sys.exit),
    "busy_threads": busy_threads,
    "inherits_a_yes": inherits_a_yes,
    "no_thread": no_thread,
}[case]()
