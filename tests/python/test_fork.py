"""A host works in a forked child, whatever the parent's threads do and whoever exits first."""

import json
import subprocess
import sys
from pathlib import Path

import callward
import pytest

SCRIPT = Path(__file__).with_name("forking.py")


def run(*arguments):
    """Runs a case in a new process, and waits until both that and its child have exited."""
    command = [sys.executable, SCRIPT, *map(str, arguments)]
    done = subprocess.run(command, stdout=subprocess.PIPE, timeout=300, check=True)
    return json.loads(done.stdout)


@pytest.mark.parametrize("case", ["parent_exits", "parent_is_killed", "child_opens_anew", "child_exits"])
def test_no_commit_is_lost_and_an_approval_is_used_once(tmp_path, case):
    store = tmp_path / "s.db"
    assert run(case, tmp_path, store) == ["ALLOW"] * 62
    host = callward.Host(tmp_path / "policies", store=store)
    assert host.evaluate({"type": "tool_call", "data": {"name": "pay"}}).result == "ASK"
    assert host.evaluate({"type": "tool_call", "data": {"name": "count"}}).reason == "61"
    assert len(host.store.records()) == 66


@pytest.mark.parametrize("store", ["", "s.db"])
def test_children_judge_though_the_parents_threads_were_judging_and_reloading(tmp_path, store):
    assert run("busy_threads", tmp_path, store and tmp_path / store) == [0] * 40


def test_a_yes_in_a_store_in_memory_is_the_parents_to_use(tmp_path):
    assert run("inherits_a_yes", tmp_path, "") == {"child": ["ASK", "ALLOW", "ASK"], "parent": ["ALLOW", "ASK"]}


def test_a_host_that_can_start_no_thread_for_the_facts_denies(tmp_path):
    assert run("no_thread", tmp_path, "") == ["DENY", "trap", "trap"]
