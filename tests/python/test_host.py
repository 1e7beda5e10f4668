import asyncio
import os
import pickle
import subprocess
import sys
import threading
import time
from datetime import datetime, timedelta

import callward
import pytest
from callward import Answer, Event, Host, Turn
from conftest import SPINS, THREE_CALLS, TOOLS

HOLDS_THE_STORE = """
import sqlite3, sys
connection = sqlite3.connect(sys.argv[1])
print(connection.execute("BEGIN EXCLUSIVE"), flush=True)
sys.stdin.read()
"""


def eventually(probe):
    """Returns the first true value of `probe`, which has 30 seconds to give one."""
    for _ in range(3000):
        if found := probe():
            return found
        time.sleep(0.01)
    raise AssertionError("it never happened")


def spinning(folder, timeout):
    """Returns a host, and an event on which its policy runs until the timeout."""
    host = Host(folder(a_cel=SPINS, a_toml=f"fuel = 1_000_000_000_000_000\ntimeout = '{timeout}'"))
    return host, Event.tool_call(Turn.interactive("s1"), "t", {"l": [1] * 1000})


def test_a_folder_that_does_not_load_says_where(folder):
    with pytest.raises(callward.LoadError, match=r"a\.cel:2: .*evnt"):
        Host(folder(a_cel="\nevnt.x"))


def test_an_event_is_an_object_a_dict_or_text_and_only_an_allow_is_true(folder, turn):
    host = Host(folder(a_cel=TOOLS))
    text = '{"type": "tool_call", "data": {"name": "erase"}}'
    events = [Event.tool_call(turn, "read"), {"type": "tool_call", "data": {"name": "push"}}, text, text.encode()]
    decisions = [host.evaluate(event) for event in events]
    assert [(d.result, bool(d)) for d in decisions] == [("ALLOW", True), ("ASK", False), *[("DENY", False)] * 2]


def test_what_json_cannot_hold_is_denied_and_never_a_panic(folder, turn):
    host = Host(folder(a_cel=TOOLS))
    loop = []
    loop.append(loop)
    for value in (float("nan"), "\ud800", {1: 1, "1": 2}, loop, "x" * (17 << 20)):
        event = Event.tool_call(turn, "t", {"value": value})
        for decision in (host.evaluate(event), host.settle(event)):
            assert decision.result == "DENY" and decision.cause in ("invalid_event", "too_large")
    assert not host.dry_run("{")


def test_a_result_with_a_lone_surrogate_is_judged(folder, turn):
    assert Host(folder(a_cel="{}")).evaluate(Event.tool_call(turn, "t").result("caf\udce9"))


def test_text_that_is_not_ascii_counts_towards_the_size_limit_as_utf_8(folder, turn):
    host = Host(folder(a_cel=TOOLS))
    six_mebibytes = "é" * (3 << 20)
    assert host.evaluate(Event.tool_call(turn, "t", {"value": six_mebibytes})).result == "ALLOW"


def test_a_malformed_request_and_a_bad_store_raise_their_own_exceptions(tmp_path):
    with pytest.raises(ValueError, match="maybe"):
        callward.Store().records(result="maybe")
    (tmp_path / "s.db").write_text("This is not a database. " * 100)
    with pytest.raises(callward.StoreError):
        callward.Store(tmp_path / "s.db")


def test_a_turn_is_a_value():
    turn = Turn.unattended("s1", actor="op", tenant=7).child("worker").background()
    assert pickle.loads(pickle.dumps(turn)) == Turn(turn.to_dict()) == turn
    assert (turn.agents, turn.is_interactive, turn.to_dict()["actor"]) == (("root", "worker"), False, {"run_as": "op"})
    with pytest.raises(ValueError, match="interactive"):
        Turn({"session": "s1"})


def test_approvals_records_and_sessions_through_a_second_store(folder, tmp_path):
    host = Host(folder(a_cel=TOOLS), store=tmp_path / "s.db")
    store = callward.Store(tmp_path / "s.db")
    push = Event.tool_call(Turn.interactive("s1", actor="op"), "push")
    id = host.evaluate(push).approval.id
    assert store.approvals() == [store.approval(id)]
    store.answer(id, Answer(True, by="op", remember="tool", lasting=timedelta(hours=1)))
    store.widen(id)
    assert host.evaluate(Event.tool_call(Turn.unattended("s2", actor="op"), "push")).cause == "approved"
    store.revoke(id)
    with pytest.raises(callward.ApprovalError):
        store.answer(id, Answer(False))
    assert (store.remembered(), host.evaluate(push).result) == ([], "ASK")
    assert [record["session"] for record in store.records(result="allow")] == ["s2"]
    assert (store.expire_sessions(0), store.prune_records(datetime.now() + timedelta(days=1))) == (1, 6)


def test_dry_runs_and_confirming(folder, turn):
    host = Host(folder(a_cel=THREE_CALLS, b_cel=TOOLS), runtime_asks=True)
    push = Event.tool_call(turn, "push")
    assert host.dry_run(push, {"policies": {"a": {"n": 2}}}).state["policies"] == {"a": {"n": 3}}
    assert host.explain(push).policies[1]["result"] == "ASK"
    assert (host.store.approvals(), host.confirm(push), host.confirm(push)) == ([], True, False)


async def yes(approval):
    return Answer(approval.data["name"] == "push")


@pytest.mark.parametrize(
    ("approver", "cause"),
    [
        (yes, "approved"),
        (lambda _: Answer(False), "rejected"),
        (lambda _: 1 / 0, "undelivered"),
        (lambda _: True, "undelivered"),
    ],
)
def test_an_approver_is_waited_for(folder, turn, approver, cause):
    host = Host(folder(a_cel=TOOLS), approver=approver)
    push = Event.tool_call(turn, "push")
    assert host.settle(push).cause == asyncio.run(host.settle_async(push)).cause == cause


def test_an_approver_that_never_answers_is_left_at_the_deadline(folder, turn):
    never = threading.Event()
    host = Host(folder(a_cel=TOOLS, callward_toml="ask_timeout = '50ms'"), approver=lambda _: never.wait())
    assert host.settle(Event.tool_call(turn, "push")).cause == "approval_expired"
    never.set()


def test_an_async_approver_is_cancelled_before_the_tool_runs_if_someone_else_answers(folder, turn):
    async def main():
        was_cancelled = asyncio.Event()

        async def approver(approval):
            host.store.answer(approval.id, Answer(True))
            try:
                await asyncio.Event().wait()
            finally:
                was_cancelled.set()

        async def tool(_):
            return await asyncio.wait_for(was_cancelled.wait(), 30)

        host = Host(folder(a_cel=TOOLS), approver=approver)
        return await host.guard_async(Event.tool_call(turn, "push"), tool)

    assert asyncio.run(main()) is True


def test_the_loop_runs_while_a_policy_spins_and_cancelling_stops_it(folder):
    host, event = spinning(folder, "1h")

    async def main():
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(host.evaluate_async(event), 0.2)

    asyncio.run(main())
    assert eventually(host.store.records)[0]["cause"] == "timeout"


def test_other_threads_run_while_one_judges(folder, turn, tmp_path):
    """The first decision waits for a lock on the store, which only this thread can give up."""
    host = Host(folder(a_cel="{}", callward_toml="timeout = '1h'"), store=tmp_path / "s.db")
    command = [sys.executable, "-c", HOLDS_THE_STORE, tmp_path / "s.db"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline()
        decisions = []
        thread = threading.Thread(target=lambda: decisions.append(host.evaluate(Event.tool_call(turn, "t"))))
        thread.start()
        eventually(lambda: sys._current_frames()[thread.ident].f_code.co_name == "evaluate")
    thread.join()
    assert decisions[0].cause == "default"


def in_a_forked_child(check):
    if (child := os.fork()) == 0:
        try:
            os._exit(0 if check() else 1)
        finally:
            os._exit(2)
    return os.waitpid(child, 0)[1] == 0


def test_timeouts_fire_in_a_forked_child(folder):
    host, event = spinning(folder, "100ms")
    assert host.settle(event).cause == "timeout"
    assert in_a_forked_child(lambda: host.evaluate(event).cause == host.settle(event).cause == "timeout")


def test_a_watched_folder_is_reloaded_also_in_a_forked_child(folder, turn):
    host = Host(folder(a_cel="{}"), watch=True)
    erase = Event.tool_call(turn, "erase")
    folder(b_cel="(")
    assert "b.cel" in eventually(lambda: host.status().problems)[0] and host.evaluate(erase)
    assert in_a_forked_child(lambda: folder(b_cel=TOOLS) and eventually(lambda: not host.evaluate(erase)))
    eventually(lambda: not host.evaluate(erase))


def test_the_status_has_the_folders_warnings(folder):
    (warning,) = Host(folder(a_cel="size(event.facts.reads) > 0 ? {} : {}")).status().warnings
    assert "a.cel:1" in warning and "unknown" in warning
