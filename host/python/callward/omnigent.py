"""A function policy for omnigent that runs a policies folder.

omnigent builds a new engine for each event and may evaluate one call twice. So this only makes dry runs,
and keeps the policies' state in omnigent's own `session_state`, under keys that start with `callward`.
"""

import hashlib
import json
import os
import re
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ._errors import CallwardError
from ._host import Host

__all__ = ["POLICY_REGISTRY", "named_policy", "policy"]

Evaluator = Callable[[Mapping[str, Any]], dict[str, Any] | None]
Update = dict[str, Any]

_ROOT_VARIABLE = "CALLWARD_POLICY_ROOT"
_PROMPTED_PHASES = ("request", "llm_request", "tool_call")

_hosts: dict[str, Host] = {}
_hosts_lock = threading.Lock()

POLICY_REGISTRY: list[dict[str, object]] = [
    {
        "handler": "callward.omnigent.named_policy",
        "kind": "factory",
        "name": "callward",
        "description": f"Runs one of the callward policy folders that the administrator keeps in {_ROOT_VARIABLE}.",
        "params_schema": {
            "type": "object",
            "properties": {"name": {"type": "string", "description": "The folder's name."}},
            "required": ["name"],
        },
    }
]


def named_policy(name: str) -> Evaluator:
    """The factory to register on a server. Tenants choose its argument, so it takes a name and not a path."""
    root = os.environ.get(_ROOT_VARIABLE)
    if not root:
        raise CallwardError(f"Set {_ROOT_VARIABLE} to the folder that holds the folders of policies.")
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w.-]*", name):
        raise CallwardError("`name` must be the name of one folder, not a path.")
    return policy(str(Path(root) / name))


def policy(policies: str, interactive: bool = True, workspace: str = "", home: str = "") -> Evaluator:
    """The factory for an operator's own configuration. omnigent's events have none of the other three."""
    folder = os.path.abspath(os.path.expanduser(policies))
    with _hosts_lock:
        if folder not in _hosts:
            _hosts[folder] = Host(folder, watch=True)
        host = _hosts[folder]
    if shared := [loaded["name"] for loaded in host.policies() if loaded["state"] != "session"]:
        raise CallwardError(f"omnigent keeps state for a session only, and {', '.join(shared)} would need more.")
    context = {"interactive": interactive, "workspace": workspace, "home": home}

    def evaluate(event: Mapping[str, Any]) -> dict[str, Any] | None:
        return _Evaluation(event, os.path.basename(folder)).respond(host, context)

    return evaluate


class _Evaluation:
    def __init__(self, event: Mapping[str, Any], folder: str) -> None:
        self._event, self._phase, self._folder = event, event["type"], folder
        self._state: dict[str, Any] = dict(event.get("session_state") or {})

    def respond(self, host: Host, extra: Mapping[str, Any]) -> dict[str, Any] | None:
        context = dict(self._event.get("context") or {})
        session = context.get("conversation_id")
        # The probe before launch is no call of the agent's. It must be neither judged nor counted.
        if self._phase == "tool_call" and self._event.get("target") == "sys_agent_start" and session is None:
            return None
        event = {key: self._event.get(key) for key in ("type", "target", "request_data")}
        event |= {"data": self._data(), "context": {**context, **extra, "session": session}}

        released = self._release(event)
        run = host.dry_run(event, self._policies_state())
        decision, updates = run.decision, self._translate(run.updates)
        response = {"result": decision.result, "reason": decision.reason}
        if decision.result == "ASK" and self._phase not in _PROMPTED_PHASES:
            # omnigent would not ask, and on some of its paths would let the result through.
            return {**response, "result": "DENY", "state_updates": released}
        if decision.data is not None:
            harness = str(context.get("harness") or "")
            if not self._phase.startswith("tool_") or harness.endswith("-native"):
                reason = "A policy changed this, and omnigent cannot use the change here."
                return {"result": "DENY", "reason": reason, "state_updates": released}
            replacement = decision.data.get("arguments" if self._phase == "tool_call" else "result")
            is_text = isinstance(replacement, str) or self._phase == "tool_call"
            response["data"] = replacement if is_text else json.dumps(replacement)
        if decision.result == "ASK":
            updates = self._hold(updates, decision.data or event["data"])
        return {**response, "state_updates": released + updates}

    def _data(self) -> Any:
        """An earlier policy's replacement comes without its envelope."""
        data, target = self._event.get("data"), self._event.get("target")
        if self._phase == "tool_call" and target:
            is_whole = isinstance(data, dict) and data.get("name") == target and data.keys() <= {"name", "arguments"}
            return data if is_whole else {"name": target, "arguments": data}
        if self._phase == "tool_result" and not isinstance(data, dict):
            return {"result": data}
        if self._phase == "request" and isinstance(data, list):
            texts = (block.get("text", "") if isinstance(block, dict) else block for block in data)
            return {"user_content": "\n".join(map(str, texts)), "attachments": data}
        return data

    def _key(self, *parts: str) -> str:
        return "callward" + json.dumps([self._folder, *parts])

    def _entries(self, kind: str) -> list[tuple[str, list[str], Any]]:
        start = self._key(kind)[:-1] + ","
        found = [(key, value) for key, value in self._state.items() if key.startswith(start)]
        return [(key, json.loads(key.removeprefix("callward"))[2:], value) for key, value in found]

    def _policies_state(self) -> dict[str, Any]:
        policies: dict[str, dict[str, Any]] = {}
        for _, (name, key), value in self._entries("state"):
            policies.setdefault(name, {})[key] = value
        return {"policies": policies, "labels": {name: value for _, (name,), value in self._entries("label")}}

    def _translate(self, changes: Sequence[Mapping[str, Any]]) -> list[Update]:
        updates = []
        for change in changes:
            for update in change["state_updates"]:
                updates.append({**update, "key": self._key("state", change["policy"], update["key"])})
            for name, value in change["set_labels"].items():
                updates.append({"key": self._key("label", name), "action": "set", "value": value})
        return updates

    def _hold(self, updates: list[Update], data: Any) -> list[Update]:
        """omnigent commits an ASK's updates on a yes, and also when a later policy denies.

        That is harmless for a count. Any other update may be a grant, so it waits for a sign that the step went ahead.
        """
        others = {update["key"] for update in updates if update["action"] != "increment" or update["value"] < 0}
        held = [update for update in updates if update["key"] in others]
        key = self._key("held", self._phase, _digest(data) if self._phase == "tool_call" else "")
        counts = [update for update in updates if update["key"] not in others]
        return [*counts, {"key": key, "action": "set", "value": held}] if held else counts

    def _release(self, event: Mapping[str, Any]) -> list[Update]:
        """A call went ahead if its result comes. A request did if the model or a tool follows it."""
        released: list[Update] = []
        for key, (phase, digest), held in self._entries("held"):
            if phase == "tool_call":
                went_ahead = self._phase == "tool_result" and digest == _digest(event["request_data"])
            else:
                went_ahead = self._phase not in ("request", phase, "tool_result")
            if went_ahead or self._phase == "request":
                released += [*(held if went_ahead else []), {"key": key, "action": "delete"}]
        for update in released:
            _apply(self._state, update)
        return released


def _digest(call: Any) -> str:
    parts = [call.get("name"), call.get("arguments") or {}] if isinstance(call, dict) else None
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def _apply(state: dict[str, Any], update: Update) -> None:
    """Does what omnigent is about to, so that this evaluation sees it."""
    key, action = update["key"], update["action"]
    if action == "delete":
        state.pop(key, None)
    elif action == "increment":
        state[key] = state.get(key, 0) + update["value"]
    else:
        state[key] = [*state.get(key, []), update["value"]] if action == "append" else update["value"]
