"""Several processes on one PostgreSQL."""

import json
import os
import signal
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import callward
import pytest
from conftest import PASSWORD

POLICY = """
event.target == "push" ? {"result": "ASK"} : event.target == "free" ? {} :
event.session_state.?n.orValue(0) >= event.data.arguments.budget ? {"result": "DENY"} :
{"result": "ALLOW", "state_updates": [{"key": "n", "action": "increment", "value": 1}]}"""


class Process:
    """One `callward eval`, which stays up."""

    def __init__(self, folder, url):
        words = ["callward", "eval", "--policies", folder, "--store", url]
        self.process = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def call(self, name, session="s1", **arguments):
        event = {"type": "tool_call", "data": {"name": name, "arguments": arguments}, "context": {"session": session}}
        print(json.dumps(event), file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        assert PASSWORD not in line
        return json.loads(line)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "a.cel").write_text(POLICY)
    (tmp_path / "callward.toml").write_text("timeout = '3s'")
    return tmp_path


@pytest.fixture
def fleet(folder, url):
    """They start together, on a database with no tables."""
    fleet = [Process(folder, url) for _ in range(4)]
    yield fleet
    for each in fleet:
        each.process.stdin.close()
        assert each.process.wait() == 0


def everywhere(fleet, work):
    with ThreadPoolExecutor(len(fleet)) as pool:
        return [decision for decisions in pool.map(work, fleet) for decision in decisions]


def command(*words):
    return subprocess.run(["callward", *words], input="", capture_output=True, text=True)


def test_the_store_suite(url):
    words = ["cargo", "test", "--workspace", "--test", "postgres"]
    subprocess.run(words, env={**os.environ, "CALLWARD_TEST_POSTGRES": url}, check=True)


def test_four_processes_spend_a_budget_exactly_and_use_an_approval_once(fleet, url):
    spent = everywhere(fleet, lambda each: [each.call("spend", budget=100) for _ in range(40)])
    assert Counter((d["result"], d["cause"]) for d in spent) == {("ALLOW", "policy"): 100, ("DENY", "policy"): 60}
    for round in range(5):
        (id,) = {d["approval"]["id"] for d in everywhere(fleet, lambda each, n=round: [each.call("push", n=n)])}
        assert command("approvals", "approve", id, "--store", url).returncode == 0
        assert Counter(d["result"] for d in everywhere(fleet, lambda each, n=round: [each.call("push", n=n)])) == {
            "ALLOW": 1,
            "ASK": 3,
        }


def test_killing_the_server_under_load_loses_no_acknowledged_decision(fleet, url, server):
    decisions, is_over = [], threading.Event()

    def load(each):
        while not is_over.is_set():
            decisions.append(each.call("spend", budget=10**9))
            time.sleep(0.002)
        return []

    def wait_for(count, cause):
        start, limit = len(decisions), time.monotonic() + 60
        while sum(d["cause"] == cause for d in decisions[start:]) < count:
            assert time.monotonic() < limit
            time.sleep(0.01)

    loading = threading.Thread(target=everywhere, args=(fleet, load))
    loading.start()
    try:
        for _ in range(3):
            wait_for(50, "policy")
            server.kill()
            wait_for(8, "store_unavailable")
            server.start()
        wait_for(50, "policy")
    finally:
        is_over.set()
        loading.join()

    assert {(d["result"], d["cause"]) for d in decisions} == {("ALLOW", "policy"), ("DENY", "store_unavailable")}
    recorded = {record["id"] for record in callward.Store(url).records(result="allow")}
    assert {d["id"] for d in decisions if d["result"] == "ALLOW"} <= recorded
    assert json.loads(server.sql(url, "SELECT json FROM callward_entries")) == {"n": len(recorded)}


def test_a_server_that_hangs_or_is_down_at_the_start_denies_and_the_host_recovers(fleet, folder, url, server):
    assert fleet[0].call("free")["result"] == "ALLOW"
    server.signal_all(signal.SIGSTOP)
    try:
        assert fleet[0].call("spend", budget=9)["cause"] == "store_unavailable"
    finally:
        server.signal_all(signal.SIGCONT)
    assert fleet[0].call("spend", budget=1)["result"] == "ALLOW"

    id = fleet[0].call("push")["approval"]["id"]
    server.kill()
    fleet.append(Process(folder, url))
    assert fleet[-1].call("push")["cause"] == "store_unavailable"
    server.start()
    assert fleet[-1].call("push")["approval"]["id"] == id


def test_a_session_that_is_held_up_holds_up_no_other(fleet, url):
    assert fleet[0].call("spend", budget=9)["result"] == "ALLOW"
    holder = subprocess.Popen(["psql", url, "-Atq"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    print("BEGIN; SELECT name FROM callward_entries FOR UPDATE;", file=holder.stdin, flush=True)
    assert holder.stdout.readline()
    with ThreadPoolExecutor(1) as pool:
        stuck = pool.submit(fleet[0].call, "spend", budget=9)
        assert all(fleet[1].call("spend", "s2", budget=9)["result"] == "ALLOW" for _ in range(5))
        assert fleet[1].call("free")["result"] == "ALLOW"
        assert stuck.result()["cause"] == "store_unavailable"
    holder.communicate()


def test_an_answer_on_one_host_wakes_a_waiter_on_another(folder, url):
    asked, never = [], threading.Event()

    def approver(approval):
        asked.append(command("approvals", "approve", approval.id, "--store", url))
        never.wait()

    decision = callward.Host(folder, store=url, approver=approver).settle(
        {"type": "tool_call", "data": {"name": "push"}}
    )
    never.set()
    assert decision.cause == "approved"


def test_tls_is_verified_when_asked(folder, url, server):
    def cause(options):
        return (
            callward.Host(folder, store=f"{url}?{options}")
            .evaluate({"type": "tool_call", "data": {"name": "free"}})
            .cause
        )

    assert cause("sslmode=require") == cause(f"sslmode=verify-full&sslrootcert={server.folder}/server.crt") == "default"
    assert (
        cause("sslmode=verify-full")
        == cause(f"sslmode=require&sslrootcert={server.folder}/other.crt")
        == "store_unavailable"
    )


def test_no_message_holds_the_password_and_a_newer_format_is_refused(folder, url, server):
    callward.Store(url)
    server.sql(url, "UPDATE callward_meta SET version = 3")
    urls = {
        url: "format version 3",
        url + "x": "does not exist",
        url.replace(PASSWORD, PASSWORD + "x"): "authentication failed",
        url.replace(PASSWORD, "a@" + PASSWORD): "percent-encoded",
        url.replace(PASSWORD, "a?" + PASSWORD): "percent-encoded",
        url.replace("postgres:", "mysql:"): "neither",
    }
    for each, message in urls.items():
        done = command("eval", "--policies", folder, "--store", each)
        assert done.returncode == 2 and message in done.stderr and PASSWORD not in done.stdout + done.stderr
