"""Stock toolchains' WASI gives a policy nothing, and each language's failures are explained."""

import socket
from datetime import datetime
from pathlib import Path

import pytest

GUESTS = Path(__file__).parent / "guests"
FILES = {"python": "curious.py", "js": "curious.js", "go": "curious.go", "c": "curious.c", "rust": "curious.rs"}


@pytest.fixture(scope="module")
def guest(new):
    built = {}

    def build(language):
        if language not in built:
            built[language] = new(language).build((GUESTS / FILES[language]).read_text())
            built[language].settings("labels = ['seen']")
        return built[language]

    return build


@pytest.mark.parametrize("language", ["python", "go", "c"])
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


@pytest.mark.parametrize("language", ["python", "go", "c"])
def test_a_guest_sees_no_variable(guest, language, monkeypatch):
    monkeypatch.setenv("PRIVATE_VARIABLE", "hush")
    assert guest(language).call("environment")["reason"] == "none"


@pytest.mark.parametrize("language", ["python", "c"])
def test_a_sleep_of_a_minute_ends_within_the_deadline_of_a_second(guest, language):
    assert guest(language).call("sleep")["reason"] == "awake"


@pytest.mark.parametrize("language", ["python", "js", "go", "c"])
def test_the_clock_shows_the_events_time(guest, language):
    seconds, time = guest(language).call("clock")["reason"].split()
    assert int(seconds) == int(datetime.fromisoformat(time).timestamp())


@pytest.mark.parametrize("language", ["python", "js", "go", "c"])
def test_output_is_shown_and_capped(guest, language):
    output = guest(language).call("print")["policies"][0]["output"]
    assert output.startswith("line 0\nline 1\n") and len(output) < 17_000


@pytest.mark.parametrize("language", ["python", "js", "go", "c"])
def test_an_endless_loop_is_stopped(guest, language):
    assert guest(language).call("spin")["cause"] in ("out_of_fuel", "timeout")


@pytest.mark.parametrize(
    ("language", "cause", "part"),
    [
        ("python", "policy_error", "KeyError: 'broken' (policy.py:"),
        ("js", "policy_error", "Error: broken (policy.js:15)"),
        ("go", "trap", "broken (policy.go:41)"),
        ("rust", "trap", "broken"),
    ],
)
def test_an_exception_or_a_panic_reaches_the_reason(guest, language, cause, part):
    decision = guest(language).call("fail")
    assert (decision["result"], decision["cause"]) == ("DENY", cause)
    assert part in decision["reason"]


@pytest.mark.parametrize("language", ["python", "js", "go"])
def test_a_value_that_is_no_verdict_is_an_error(guest, language):
    assert guest(language).call("true")["cause"] == "policy_error"


@pytest.mark.parametrize("language", FILES)
def test_turn_facts_state_and_labels_cross_the_boundary(guest, language):
    call = {"name": "Bash", "arguments": {"command": "nice git push"}}
    context = {"session": "s1", "agents": ["lead", "worker"]}
    event = {"type": "tool_result", "data": {"result": ""}, "request_data": call, "context": context}
    reasons = [decision["reason"] for decision in guest(language).judge(event, event)]
    assert reasons == ["s1 worker git - -", "s1 worker git kept yes"]


@pytest.mark.parametrize("language", ["python", "js", "go", "c"])
def test_each_named_rule_asks(guest, language):
    assert guest(language).call("rules")["approval"]["asks"] == ["refund-guard:a + b", "refund-guard:c"]


def test_go_is_sound_when_it_is_reused(guest):
    """Its collector runs many times, while the host hands over texts of many sizes."""
    project = guest("go")
    project.settings("isolation = 'reuse'")
    sizes = [20_000] * 1500 + [4 << power for power in range(21)] + [4]
    events = [
        {
            "type": "tool_call",
            "data": {"name": "echo", "arguments": {"text": f"{number:04}".rjust(size)}},
            "context": {"session": "s" * (number % 200 + 1)},
        }
        for number, size in enumerate(sizes)
    ]
    reasons = [decision["reason"] for decision in project.judge(*events)]
    project.settings("labels = ['seen']")
    assert reasons == [f"{size}{number:04}{number % 200 + 1}" for number, size in enumerate(sizes)]


def test_half_a_character_from_go_is_no_trap(guest):
    assert guest("go").call("half")["reason"] == "\ufffd"


def test_javascript_does_not_pretend_to_know_a_time_zone(guest):
    assert "knows no time zones" in guest("js").call("zone")["reason"]


def test_javascript_takes_a_rule_as_a_string_and_says_what_was_returned(guest):
    assert guest("js").call("short")["rule"] == "my-rule"
    assert "returned a boolean" in guest("js").call("true")["reason"]


def test_python_has_what_is_loaded_late_or_says_what_to_do(guest):
    assert guest("python").call("late", zone="America/New_York")["reason"] == "28 19 1/2 /// The UTC"
    assert "import it at the top" in guest("python").call("missing")["reason"]


@pytest.mark.parametrize(("to", "reason"), [(["a", "b"], "to a b"), ("a", "to a"), ([], "to"), (None, "to")])
def test_in_c_one_value_is_a_list_of_one(guest, to, reason):
    assert guest("c").call("each", to=to)["reason"] == reason
