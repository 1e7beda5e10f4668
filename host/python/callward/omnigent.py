"""A function policy for omnigent that runs a policies folder.

omnigent builds a new engine for each event, and may evaluate one call twice. So this only makes dry
runs, and keeps the policies' state in omnigent's own `session_state`.
"""

import json
import os
import re
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ._errors import CallwardError
from ._host import Host
from ._omnigent_state import SessionState

__all__ = ["POLICY_REGISTRY", "named_policy", "policy"]

Evaluator = Callable[[Mapping[str, Any]], dict[str, Any] | None]

_ROOT_VARIABLE = "CALLWARD_POLICY_ROOT"
_FOLDER_NAME = re.compile(r"\w[\w.-]*")
# The phases in which omnigent puts an ASK to a person.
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
    """The factory to register on a server: runs the folder of this name in `CALLWARD_POLICY_ROOT`.

    A server's users choose its argument, so it takes a name and never a path.

    Raises:
        CallwardError: The variable is not set, `name` is a path, or `policy` refuses the folder.
    """
    root = os.environ.get(_ROOT_VARIABLE)
    if not root:
        raise CallwardError(f"Set {_ROOT_VARIABLE} to the folder that holds the folders of policies.")
    if not isinstance(name, str) or not _FOLDER_NAME.fullmatch(name):
        raise CallwardError("`name` must be the name of one folder, not a path.")
    return policy(str(Path(root) / name))


def policy(
    policies: str, interactive: bool = True, workspace: str = "", home: str = "", replace_arguments: bool = False
) -> Evaluator:
    """The factory for an operator's own configuration: runs the policies folder at this path.

    `interactive`, `workspace` and `home` go into each event's context, as omnigent's lacks them.

    Most of omnigent's harnesses run a call's own arguments whatever a policy put in their place, and
    an event does not say which harness it came through. So such a call is denied, unless
    `replace_arguments` says that every tool here is behind omnigent's MCP route.

    Raises:
        CallwardError: The folder does not load, or a policy keeps state beyond one session.
    """
    folder = os.path.abspath(os.path.expanduser(policies))
    host = _host_for(folder)
    unsupported = [loaded["name"] for loaded in host.policies() if loaded["state"] != "session"]
    if unsupported:
        raise CallwardError(f"omnigent keeps state for a session only, and {', '.join(unsupported)} would need more.")
    if not isinstance(replace_arguments, bool):
        raise CallwardError("`replace_arguments` must be true or false, without quotes.")
    extra_context = {"interactive": interactive, "workspace": workspace, "home": home}

    def evaluate(event: Mapping[str, Any]) -> dict[str, Any] | None:
        if _is_launch_probe(event):
            return None
        state = SessionState(os.path.basename(folder), event.get("session_state") or {})
        return _respond(host, _translate_event(event, extra_context), state, replace_arguments)

    return evaluate


def _host_for(folder: str) -> Host:
    """omnigent calls the factory for each event, so each folder is loaded once and then watched."""
    with _hosts_lock:
        if folder not in _hosts:
            _hosts[folder] = Host(folder, watch=True)
        return _hosts[folder]


def _is_launch_probe(event: Mapping[str, Any]) -> bool:
    """omnigent sends this before launch. It is not the agent's call, so it must not count."""
    is_start = event["type"] == "tool_call" and event.get("target") == "sys_agent_start"
    return is_start and _session_of(event) is None


def _session_of(event: Mapping[str, Any]) -> Any:
    context = event.get("context") or {}
    return context.get("conversation_id")


def _translate_event(event: Mapping[str, Any], extra_context: Mapping[str, Any]) -> dict[str, Any]:
    """Turns one of omnigent's events into one of callward's."""
    context = event.get("context") or {}
    return {
        "type": event["type"],
        "target": event.get("target"),
        "request_data": event.get("request_data"),
        "data": _translate_data(event),
        "context": {**context, **extra_context, "session": _session_of(event)},
    }


def _translate_data(event: Mapping[str, Any]) -> Any:
    """Returns the payload in callward's shape.

    If an earlier policy replaced it, omnigent passes the bare arguments or result, without the
    object around them.
    """
    phase = event["type"]
    data = event.get("data")
    target = event.get("target")
    if phase == "tool_call" and target:
        is_whole = isinstance(data, dict) and data.get("name") == target and data.keys() <= {"name", "arguments"}
        return data if is_whole else {"name": target, "arguments": data}
    if phase == "tool_result" and not isinstance(data, dict):
        return {"result": data}
    if phase == "request" and isinstance(data, list):
        texts = (block.get("text", "") if isinstance(block, dict) else block for block in data)
        return {"user_content": "\n".join(map(str, texts)), "attachments": data}
    return data


def _respond(host: Host, event: Mapping[str, Any], state: SessionState, replace_arguments: bool) -> dict[str, Any]:
    """Judges one of callward's events, and returns the response that omnigent expects."""
    phase = event["type"]
    released = state.forget_expired() + state.release_held(phase, event["request_data"])
    run = host.dry_run(event, state.for_dry_run())
    decision = run.decision

    if decision.result == "ASK" and phase not in _PROMPTED_PHASES:
        # omnigent would not ask, and on some of its paths would let the result through.
        return {"result": "DENY", "reason": decision.reason, "state_updates": released}

    response: dict[str, Any] = {"result": decision.result, "reason": decision.reason}
    if decision.data is not None:
        if not _can_replace(event, replace_arguments):
            reason = "A policy changed this, and omnigent cannot use the change here."
            return {"result": "DENY", "reason": reason, "state_updates": released}
        response["data"] = _replacement(phase, decision.data)

    updates = state.translate(run.updates)
    if decision.result == "ASK":
        updates = state.hold(updates, phase, decision.data or event["data"])
    response["state_updates"] = released + updates
    return response


def _can_replace(event: Mapping[str, Any], replace_arguments: bool) -> bool:
    """Whether omnigent would use a payload that a policy changed."""
    harness = str(event["context"].get("harness") or "")
    if harness.endswith("-native"):
        return False
    return event["type"] == "tool_result" or (event["type"] == "tool_call" and replace_arguments)


def _replacement(phase: str, data: Mapping[str, Any]) -> Any:
    """Returns a changed payload in omnigent's shape: a call's arguments, or a result as text."""
    if phase == "tool_call":
        return data.get("arguments")
    result = data.get("result")
    return result if isinstance(result, str) else json.dumps(result)
