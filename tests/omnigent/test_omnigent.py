"""Through omnigent's real loader and engine, offline. As on its server, engines are not reused."""

import asyncio
import json
import re
import time
from pathlib import Path

import pytest
import yaml
from omnigent.policies.registry import load_registry
from omnigent.policies.types import EvaluationContext
from omnigent.runner.policy import RunnerToolPolicyGate
from omnigent.runtime.policies import build_policy_engine
from omnigent.spec import load
from omnigent.spec.types import Phase
from omnigent.stores.conversation_store.sqlalchemy_store import SqlAlchemyConversationStore

ALLOWLIST = '{"result": event.type != "tool_call" || event.target in ["sys_session_send", "read"] ? "ALLOW" : "DENY"}'
TWO_CALLS = "builtin = 'limits'\nconfig.calls = [{ max = 2 }]"
PUSH_ASKS = 'event.type == "tool_call" && event.target == "push" ? {"result": "ASK", "reason": "Sure?"} : {}'


class Session:
    """One conversation, guarded by a folder of these files and then by the policies in `after`."""

    def __init__(self, root, files, function=None, after=None):
        (root / "strict").mkdir()
        for name, text in files.items():
            (root / "strict" / name).write_text(text)
        function = function or {"path": "callward.omnigent.policy", "arguments": {"policies": str(root / "strict")}}
        policies = {"callward": {"type": "function", "function": function}, **(after or {})}
        executor = {"type": "omnigent", "config": {"harness": "claude-sdk"}}
        config = {
            "spec_version": 1,
            "name": "t",
            "prompt": "unused",
            "executor": executor,
            "guardrails": {"policies": policies},
        }
        self.bundle = root / "bundle"
        self.bundle.mkdir()
        (self.bundle / "config.yaml").write_text(json.dumps(config))
        self.store = SqlAlchemyConversationStore(f"sqlite:///{root}/db.sqlite")
        self.id = self.store.create_conversation().id

    def engine(self):
        return build_policy_engine(spec=load(self.bundle), conversation_store=self.store, conversation_id=self.id)

    def judge(self, phase, data, tool=None, **more):
        return asyncio.run(self.engine().evaluate(EvaluationContext(phase, data, tool, **more)))

    def call(self, name, **arguments):
        return self.judge(Phase.TOOL_CALL, {"name": name, "arguments": arguments}, name)

    def result(self, name, text):
        return self.judge(Phase.TOOL_RESULT, {"result": text}, name, request_data={"name": name, "arguments": {}})

    def approve(self, asked):
        self.engine().apply_state_updates(asked.state_updates, approved=True)


def test_all_six_phases_reach_the_policies(tmp_path):
    session = Session(tmp_path, {"a.cel": '{"result": "DENY", "reason": event.type + " " + event.context.session}'})
    results = [
        session.judge(Phase.REQUEST, {"user_content": "hello", "attachments": []}),
        session.judge(Phase.LLM_REQUEST, {"model": "m"}),
        session.call("read"),
        session.result("read", "text"),
        session.judge(Phase.LLM_RESPONSE, {"model": "m"}),
        session.judge(Phase.RESPONSE, "bye"),
    ]
    phases = ["request", "llm_request", "tool_call", "tool_result", "llm_response", "response"]
    assert [result.reason for result in results] == [f"{phase} {session.id}" for phase in phases]


def test_an_allowlist_that_can_deny_lets_the_start_probe_and_dispatch_through(tmp_path):
    session = Session(tmp_path, {"a.cel": ALLOWLIST})
    probe = {"agent_name": "t", "harness": "claude-sdk", "sandbox": None}
    assert asyncio.run(RunnerToolPolicyGate.from_spec(load(session.bundle)).evaluate_agent_start(probe)) is None
    assert session.call("sys_agent_start").action.name == "DENY"
    assert [session.call(name).action.name for name in ("sys_session_send", "erase")] == ["ALLOW", "DENY"]


def test_a_call_that_is_evaluated_twice_and_approved_in_omnigent_counts_once(tmp_path):
    session = Session(tmp_path, {"a.toml": TWO_CALLS, "b.cel": PUSH_ASKS})
    first = session.call("push")
    second = session.call("push")
    assert first.action.name == second.action.name == "ASK" and "Sure?" in second.reason
    session.approve(second)
    assert [session.call("read").action.name for _ in range(2)] == ["ALLOW", "DENY"]


def test_a_grant_counts_only_once_its_call_has_run(tmp_path):
    grants = """event.type != "tool_call" || has(event.session_state.granted) ? {} :
        {"result": "ASK", "state_updates": [{"key": "granted", "action": "set", "value": true}]}"""
    denies = {
        "path": "omnigent.policies.function.make_fixed_action_callable",
        "arguments": {"action": "deny", "on_tools": ["erase"]},
    }
    session = Session(tmp_path, {"a.cel": grants}, after={"later": {"type": "function", "function": denies}})
    assert session.call("erase").action.name == "DENY"
    asked = session.call("read")
    assert asked.action.name == "ASK"
    session.approve(asked)
    session.result("read", "text")
    assert session.call("other").action.name == "ALLOW"


def test_replacements_are_in_omnigents_shape_and_an_ask_after_the_effect_denies(tmp_path):
    policy = """event.type == "tool_call" ? {"result": "ALLOW", "data": {"name": event.target, "arguments": {"n": 1}}} :
        event.type == "response" ? {"result": "ALLOW", "data": "changed"} :
        event.target == "push" ? {"result": "ASK"} : {"result": "ALLOW", "data": {"result": "***"}}"""
    arguments = {"policies": str(tmp_path / "strict"), "replace_arguments": True}
    session = Session(tmp_path, {"a.cel": policy}, {"path": "callward.omnigent.policy", "arguments": arguments})
    assert (session.call("read").data, session.result("read", "hush").data) == ({"n": 1}, "***")
    assert session.result("push", "text").action.name == session.judge(Phase.RESPONSE, "bye").action.name == "DENY"


def test_a_replaced_call_is_denied_unless_the_operator_opts_in(tmp_path):
    policy = '{"result": "ALLOW", "data": {"name": event.target, "arguments": {"n": 1}}}'
    assert Session(tmp_path, {"a.cel": policy}).call("read").action.name == "DENY"


@pytest.mark.parametrize(("ttl", "again"), [("1h", "DENY"), ("1ms", "ALLOW")])
def test_state_has_its_key_and_its_expiry(tmp_path, ttl, again):
    once = """has(event.session_state.n) ? {"result": "DENY"} :
        {"result": "ALLOW", "state_updates": [{"key": "n", "action": "increment", "value": 1}]}"""
    settings = f"on = ['tool_call']\nstate_key = '/data/arguments/id'\nstate_ttl = '{ttl}'"
    session = Session(tmp_path, {"a.cel": once, "a.toml": settings})
    assert [session.call("t", id=key).action.name for key in ("a", "b")] == ["ALLOW", "ALLOW"]
    time.sleep(0.01)
    assert session.call("t", id="a").action.name == again


def test_state_that_omnigent_cannot_keep_is_refused(tmp_path):
    with pytest.raises(Exception, match="session only"):
        Session(tmp_path, {"a.cel": "{}", "a.toml": "state = 'actor'"}).engine()


def test_a_server_takes_the_registered_factory_which_takes_no_path(tmp_path, monkeypatch):
    from callward.omnigent import named_policy

    monkeypatch.setenv("CALLWARD_POLICY_ROOT", str(tmp_path))
    function = {"path": "callward.omnigent.named_policy", "arguments": {"name": "strict"}}
    session = Session(tmp_path, {"a.cel": ALLOWLIST}, function)
    load_registry()
    with pytest.raises(Exception, match="named_policy"):
        load(session.bundle, enforce_handler_allowlist=True)
    load_registry(extra_modules=["callward.omnigent"])
    load(session.bundle, enforce_handler_allowlist=True)
    assert session.call("erase").action.name == "DENY"
    for name in ("../strict", str(tmp_path / "strict"), ".."):
        with pytest.raises(Exception, match="not a path"):
            named_policy(name)


def test_the_manuals_settings_let_the_starter_folder_pass_honest_work(tmp_path):
    root = Path(__file__).parents[2]
    example = re.search("```yaml\n(.*?)```", (root / "docs/adapters.md").read_text(), re.DOTALL)[1]
    assert len(example.splitlines()) <= 10
    settings = yaml.safe_load(example.replace("/etc/callward/policies", str(root / "policies/starter")))
    session = Session(tmp_path, {"a.cel": "{}"}, after=settings["guardrails"]["policies"])
    results = [session.call("sys_os_shell", command=command) for command in ("ls src", "cat ~/.ssh/id_ed25519")]
    assert [result.action.value for result in results] == ["allow", "deny"]
