"""The threads that calls wait on, and the turns that threads inherit."""

import asyncio
import os
import queue
import signal
import subprocess
import sys
import threading

import callward
import pytest
from callward import Answer, Event, Host, Turn
from conftest import TOOLS

IS_INTERRUPTED = """
import asyncio, signal, sys, callward
# A shell's background job starts with SIGINT ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
host = callward.Host(sys.argv[1], store=sys.argv[2])
async def tool(_):
    print("running", flush=True)
    await asyncio.sleep(90)
call = callward.Event.tool_call(callward.Turn.interactive("s1"), "t")
asyncio.new_event_loop().run_until_complete(host.guard_async(call, tool))
"""


def count_threads():
    return len(os.listdir("/proc/self/task"))


def test_a_thousand_async_guards_take_a_handful_of_threads(folder, turn):
    host = Host(folder(a_cel=TOOLS))
    before = count_threads()

    async def main():
        all_are_running = asyncio.Barrier(1000)

        async def tool(_):
            await all_are_running.wait()
            return count_threads()

        return await asyncio.gather(*(host.guard_async(Event.tool_call(turn, "t"), tool) for _ in range(1000)))

    assert max(asyncio.run(main())) - before <= 20


def test_ctrl_c_in_a_bare_loop_ends_the_process_and_leaves_the_record(folder, tmp_path):
    command = [sys.executable, "-c", IS_INTERRUPTED, folder(a_cel=TOOLS), tmp_path / "s.db"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
    record = callward.Store(tmp_path / "s.db").records()[-1]
    assert (record["outcome"], record["ran"]) == ("error", True)


@pytest.mark.parametrize("kind", [queue.Queue, queue.LifoQueue, queue.SimpleQueue])
def test_a_worker_that_starts_in_one_session_lends_its_answers_to_no_other(folder, kind):
    host = Host(folder(a_cel=TOOLS), approver=lambda approval: Answer(approval.session == "a", remember="tool"))
    push = host.guarded(name="push")(lambda: "pushed")
    jobs, outcomes = kind(), queue.SimpleQueue()

    def work():
        while job := jobs.get():
            try:
                outcomes.put(job())
            except callward.CallwardError as error:
                outcomes.put(type(error))

    def outcome_of(job):
        jobs.put(job)
        return outcomes.get()

    with Turn.interactive("a") as first:
        threading.Thread(target=work).start()
        seen = [outcome_of(push), outcome_of(push)]
        with Turn.interactive("b") as second:
            seen += [outcome_of(push), outcome_of(second.bind(push)), outcome_of(first.bind(push))]
    jobs.put(None)
    assert seen == ["pushed", "pushed", callward.NoTurnError, callward.Blocked, "pushed"]


def test_a_worker_loses_its_turn_when_another_session_feeds_its_queue_and_a_plain_thread_does_not():
    jobs = queue.Queue()
    seen = {}
    with Turn.interactive("a"):
        worker = threading.Thread(target=lambda: jobs.get() and seen.update(worker=Turn.current()))
        plain = threading.Thread(target=lambda: worker.join() or seen.update(plain=Turn.current().session))
        worker.start()
        plain.start()
    with Turn.interactive("b"):
        jobs.put("a job")
    plain.join()
    assert seen == {"worker": None, "plain": "a"}
