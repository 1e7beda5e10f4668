import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import callward
import pytest
from callward import Answer, Host, Turn
from conftest import TOOLS


@pytest.fixture
def host(folder):
    return Host(folder(a_cel=TOOLS, callward_toml="[tools.job]\narguments = { cancel = 'bool' }"))


def outcomes(host):
    return [(record["outcome"], record["ran"]) for record in host.store.records() if record["kind"] == "call"]


def test_a_call_and_its_result_are_both_judged(host, turn, tmp_path):
    read = host.guarded(name="read")(lambda path: path.read_text())
    erase = host.guarded(name="erase")(lambda path: path.unlink())
    file = tmp_path / "notes"
    with turn:
        file.write_text("say hush")
        assert read(file) == "say ***"
        with pytest.raises(callward.Blocked, match="Keep it"):
            erase(file)
        file.write_text("private")
        with pytest.raises(callward.Withheld):
            read(file)
        with pytest.raises(FileNotFoundError):
            read(tmp_path / "missing")
        with pytest.raises(callward.ToolError, match=r"\*\*\*") as raised:
            read(tmp_path / "hush")
    assert raised.value.__context__ is None
    assert outcomes(host) == [
        ("success", True),
        ("blocked", False),
        ("blocked", True),
        ("error", True),
        ("error", True),
    ]


def test_the_tool_gets_canonical_arguments_and_otherwise_the_callers_own_objects(host, turn):
    @dataclass
    class Job:
        path: Path

    class Jobs:
        @host.guarded(hidden=["lock"])
        def job(self, job, /, cancel="TRUE", *more, lock=None, **rest):
            return Job((job, cancel, more, lock is not None, rest))

    job = Job(Path("a"))
    with turn:
        assert Jobs().job(job, lock=threading.Lock(), n=1).path == (job, True, (), True, {"n": 1})
        assert Jobs().job(job, False, 1, 2).path[:3] == (job, False, (1, 2))
        with pytest.raises(TypeError, match="JSON"):
            Jobs().job(threading.Lock())
    assert host.store.records()[0]["data"]["arguments"] == {"job": {"path": "a"}, "cancel": True, "more": [], "n": 1}


def test_a_call_with_no_turn_says_how_to_bind_one(host):
    with pytest.raises(callward.NoTurnError, match=r"with callward\.Turn"):
        host.guarded(lambda: pytest.fail("it ran"))()


def test_the_turn_reaches_threads_and_pools_and_is_not_lent_to_other_work(host):
    session = host.guarded(lambda: Turn.current().session)
    seen = []
    go = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        with Turn.interactive("s1"):
            thread = threading.Thread(target=lambda: go.wait() and seen.append(session()))
            thread.start()
            assert pool.submit(session).result() == "s1"
        go.set()
        thread.join()
        assert isinstance(pool.submit(session).exception(), callward.NoTurnError)
        assert pool.submit(Turn.unattended("s2").bind(session)).result() == "s2"
    assert seen == ["s1"]


def test_a_task_keeps_its_turn_after_that_has_ended(host):
    @host.guarded
    async def session():
        await asyncio.sleep(0)
        return Turn.current().session

    async def main():
        tasks = []
        for name in ("s1", "s2"):
            with Turn.interactive(name):
                tasks.append(asyncio.create_task(session()))
        return await asyncio.gather(*tasks)

    assert asyncio.run(main()) == ["s1", "s2"]


def test_a_guarded_tool_can_call_another_and_wait_for_approval(folder, turn):
    host = Host(folder(a_cel=TOOLS), approver=lambda approval: Answer(list(approval.agents) == ["root", "worker"]))
    push = host.guarded(name="push")(lambda: "pushed")
    with turn:
        assert host.guarded(name="dispatch")(lambda: turn.child("worker").bind(push)())() == "pushed"


def test_an_interrupted_tool_leaves_its_record(host, turn):
    @host.guarded
    def stop():
        raise KeyboardInterrupt

    with turn, pytest.raises(KeyboardInterrupt):
        stop()
    assert outcomes(host) == [("error", True)]


def test_a_result_that_could_not_be_judged_is_refused(host, turn):
    def lines():
        yield "private"

    with pytest.raises(TypeError, match="generator"):
        host.guarded(lines)
    with turn, pytest.raises(TypeError, match="yet to run"):
        host.guarded(lambda: lines())()
