"""Several processes on one PostgreSQL."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import callward
import pytest
from postgres_server import PASSWORD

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
    decisions = []
    is_over = threading.Event()

    def load(each):
        while not is_over.is_set():
            decisions.append(each.call("spend", budget=10**9))
            time.sleep(0.002)
        return []

    def wait_for(count, cause):
        start = len(decisions)
        limit = time.monotonic() + 60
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


def test_a_connection_is_used_again_unless_its_work_failed(folder, url, server):
    def connections():
        others = "datname = current_database() AND pid <> pg_backend_pid() AND application_name <> 'psql'"
        sql = f"SELECT pid FROM pg_stat_activity WHERE {others} AND backend_type = 'client backend'"
        return server.sql(url, sql).split()

    host = Process(folder, url)
    assert host.call("free")["result"] == "ALLOW"
    (first,) = connections()
    assert all(host.call("free")["result"] == "ALLOW" for _ in range(5))
    assert connections() == [first]

    # The commit writes the count and then fails, which leaves its transaction open.
    server.sql(url, "ALTER TABLE callward_records ADD CONSTRAINT refuse CHECK (false) NOT VALID")
    assert host.call("spend", budget=1)["cause"] == "store_unavailable"
    limit = time.monotonic() + 60
    while first in connections():
        assert time.monotonic() < limit
        time.sleep(0.05)

    server.sql(url, "ALTER TABLE callward_records DROP CONSTRAINT refuse")
    assert [host.call("spend", budget=1)["result"] for _ in range(2)] == ["ALLOW", "DENY"]
    host.process.communicate()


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
    asked = []
    never = threading.Event()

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


def test_many_processes_on_one_counter_take_turns(folder, url, server):
    (folder / "a.toml").write_text("state = 'global'")
    (folder / "callward.toml").write_text("timeout = '5m'")
    fleet = [Process(folder, url) for _ in range(24)]
    spent = everywhere(fleet, lambda each: [each.call("spend", str(id(each)), budget=200) for _ in range(10)])
    for each in fleet:
        each.process.communicate()
    assert Counter((d["result"], d["cause"]) for d in spent) == {("ALLOW", "policy"): 200, ("DENY", "policy"): 40}
    # A backend reports its counts as it ends.
    others = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    while server.sql(url, others) != "0":
        time.sleep(0.05)
    rollbacks = server.sql(url, "SELECT xact_rollback FROM pg_stat_database WHERE datname = current_database()")
    assert 0 < int(rollbacks) <= len(spent) + 24


def test_a_reader_of_the_log_waits_for_a_slow_writer_and_holds_up_no_other(fleet, url):
    assert fleet[0].call("free")["result"] == "ALLOW"
    writer = subprocess.Popen(["psql", url, "-Atq"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    insert = """INSERT INTO callward_records (id, time, session, server, tool, json)
        SELECT 'slow', 0, '', '', '', '{"id": "slow"}' FROM pg_advisory_xact_lock_shared(1668772452, 2) RETURNING id;"""
    print("BEGIN;", insert, file=writer.stdin, flush=True)
    assert writer.stdout.readline()
    assert fleet[0].call("free")["result"] == "ALLOW"
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(callward.Store(url).records)
        assert all(fleet[1].call("free")["result"] == "ALLOW" for _ in range(20))
        writer.communicate("COMMIT;")
        assert reading.result()[1]["id"] == "slow"


def test_following_the_log_outlasts_a_restart_of_the_server(fleet, url, server):
    first = fleet[0].call("free")["id"]
    words = ["callward", "log", "--follow", "--json", "--result", "allow", "--store", url]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as following:
        try:
            assert json.loads(following.stdout.readline())["id"] == first
            server.kill()
            assert "Waiting for it" in following.stderr.readline()
            server.start()
            second = fleet[0].call("free")["id"]
            assert json.loads(following.stdout.readline())["id"] == second
        finally:
            following.kill()


def version_1(server, url):
    fixture = Path(__file__).parents[1] / "fixtures/store-v1/rules"
    subprocess.run(
        ["psql", url, "-qv", "ON_ERROR_STOP=1", "-f", fixture / "postgres.sql"], capture_output=True, check=True
    )
    assert server.sql(url, "SELECT version FROM callward_meta") == "1"
    return fixture / "policies"


def assert_whole(policies, url):
    host = callward.Host(policies, store=url)
    turn = callward.Turn.interactive("s1")
    assert len(host.store.records()) == 10
    (pending,) = [approval.id for approval in host.store.approvals() if approval.status == "pending"]
    commands = ["sudo ls; git push origin", "make all; npm publish", "make; reboot", "make; reboot", "sudo reboot"]
    decisions = [host.evaluate(callward.Event.tool_call(turn, "Bash", {"command": each})) for each in commands]
    assert [decision.cause for decision in decisions] == ["approved", "rejected", "approved", "policy", "policy"]
    assert decisions[-1].approval.id == pending
    assert host.confirm(callward.Event.tool_call(turn, "deploy", {"prod": True}, call_id="held"))
    assert host.evaluate(callward.Event.tool_call(turn, "deploy")).policy == "limits"


def test_a_store_of_version_1_opens_whole_on_hosts_that_start_together(url, server):
    policies = version_1(server, url)
    with ThreadPoolExecutor(4) as pool:
        assert [done.returncode for done in pool.map(lambda _: command("log", "--store", url), range(4))] == [0] * 4
    assert_whole(policies, url)


def test_an_upgrade_that_is_killed_halfway_leaves_version_1(url, server):
    policies = version_1(server, url)
    # The upgrade changes the entries, and then waits here for the records.
    holder = subprocess.Popen(["psql", url, "-Atq"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    print("BEGIN; SELECT count(*) FROM callward_records;", file=holder.stdin, flush=True)
    assert holder.stdout.readline()
    with subprocess.Popen(["callward", "log", "--store", url]) as upgrading:
        while server.sql(url, "SELECT count(*) FROM pg_locks WHERE NOT granted") == "0":
            assert upgrading.poll() is None
        upgrading.kill()
    holder.communicate()
    assert server.sql(url, "SELECT version FROM callward_meta") == "1"
    assert_whole(policies, url)


@pytest.mark.parametrize(
    ("case", "expected"),
    [("parent_exits", ["ALLOW"] * 62), ("child_exits", ["ALLOW"] * 62), ("busy_threads", [0] * 40)],
)
def test_fork(tmp_path, url, case, expected):
    words = [sys.executable, Path(__file__).parents[1] / "python/forking.py", case, tmp_path, url]
    assert json.loads(subprocess.run(words, stdout=subprocess.PIPE, timeout=300, check=True).stdout) == expected
    assert (
        callward.Host(tmp_path / "policies", store=url)
        .evaluate({"type": "tool_call", "data": {"name": "pay"}})
        .approval
    )
