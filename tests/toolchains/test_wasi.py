"""Stock toolchains' WASI gives a policy nothing, and each language's failures are explained."""

import socket
from datetime import datetime
from pathlib import Path

import pytest

GUESTS = Path(__file__).parent / "guests"
FILES = {"python": "curious.py", "js": "curious.js", "c": "curious.c", "rust": "curious.rs"}


@pytest.fixture(scope="module")
def guest(new):
    built = {}

    def build(language):
        if language not in built:
            built[language] = new(language).build((GUESTS / FILES[language]).read_text())
            built[language].settings("labels = ['seen']")
        return built[language]

    return build


@pytest.mark.parametrize("language", ["python", "c"])
def test_a_guest_gets_no_file(guest, language, tmp_path):
    (tmp_path / "private").write_text("hush")
    for name in ("private", "new"):
        for mode in ("r", "w"):
            decision = guest(language).call("open", path=str(tmp_path / name), mode=mode)
            assert (decision["result"], decision["cause"]) == ("DENY", "policy_error")
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"private": "hush"}


def test_a_guest_reaches_no_listener(guest):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        decision = guest("python").call("connect", port=listener.getsockname()[1])
        assert (decision["result"], decision["cause"]) == ("DENY", "policy_error")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize("language", ["python", "c"])
def test_a_guest_sees_no_variable(guest, language, monkeypatch):
    monkeypatch.setenv("PRIVATE_VARIABLE", "hush")
    assert guest(language).call("environment")["reason"] == "none"


@pytest.mark.parametrize("language", ["python", "c"])
def test_a_sleep_of_a_minute_ends_within_the_deadline_of_a_second(guest, language):
    assert guest(language).call("sleep")["reason"] == "awake"


@pytest.mark.parametrize("language", ["python", "js", "c"])
def test_the_clock_shows_the_events_time(guest, language):
    seconds, time = guest(language).call("clock")["reason"].split()
    assert int(seconds) == int(datetime.fromisoformat(time).timestamp())


@pytest.mark.parametrize("language", ["python", "js", "c"])
def test_output_is_shown_and_capped(guest, language):
    output = guest(language).call("print")["policies"][0]["output"]
    assert output.startswith("line 0\nline 1\n") and len(output) < 17_000


@pytest.mark.parametrize("language", ["python", "js", "c"])
def test_an_endless_loop_is_stopped(guest, language):
    assert guest(language).call("spin")["cause"] in ("out_of_fuel", "timeout")


@pytest.mark.parametrize(
    ("language", "cause", "part"),
    [
        ("python", "policy_error", "KeyError: 'broken' (policy.py:"),
        ("js", "policy_error", "Error: broken"),
        ("rust", "trap", "broken"),
    ],
)
def test_an_exception_or_a_panic_reaches_the_reason(guest, language, cause, part):
    decision = guest(language).call("fail")
    assert (decision["result"], decision["cause"]) == ("DENY", cause)
    assert part in decision["reason"]


@pytest.mark.parametrize("language", ["python", "js"])
def test_a_value_that_is_no_verdict_is_an_error(guest, language):
    assert guest(language).call("true")["cause"] == "policy_error"


@pytest.mark.parametrize("language", FILES)
def test_turn_facts_state_and_labels_cross_the_boundary(guest, language):
    call = {"name": "Bash", "arguments": {"command": "nice git push"}}
    context = {"session": "s1", "agents": ["lead", "worker"]}
    event = {"type": "tool_result", "data": {"result": ""}, "request_data": call, "context": context}
    reasons = [decision["reason"] for decision in guest(language).judge(event, event)]
    assert reasons == ["s1 worker git - -", "s1 worker git kept yes"]


@pytest.mark.parametrize("language", ["python", "js", "c"])
def test_each_named_rule_asks(guest, language):
    assert guest(language).call("rules")["approval"]["asks"] == ["refund-guard:a + b", "refund-guard:c"]
