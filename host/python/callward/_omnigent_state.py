"""Keeps the state of callward's policies in omnigent's flat `session_state`.

Each key is `callward` followed by a JSON list:

| The list | The value |
|---|---|
| `[FOLDER, "state", POLICY, KEY]` | One key of a policy's state. With a `state_key`, POLICY is `NAME//VALUE`. |
| `[FOLDER, "expires", POLICY]` | When that state is forgotten, if its policy has a `state_ttl` |
| `[FOLDER, "label", NAME]` | One of the session's labels |
| `[FOLDER, "held", PHASE, DIGEST]` | The updates of an ASK, until its step has gone ahead |
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any

Update = dict[str, Any]
"""One of omnigent's state updates, which has a `key`, an `action` and usually a `value`."""

_KEY_PREFIX = "callward"


@dataclass(frozen=True)
class _Entry:
    key: str
    names: list[str]
    """The parts of the key that follow the folder and the kind."""
    value: Any


class SessionState:
    """One policies folder's part of a session's state. It works on a copy, and returns updates."""

    def __init__(self, folder_name: str, values: Mapping[str, Any]) -> None:
        self._folder_name = folder_name
        self._values = dict(values)

    def for_dry_run(self) -> dict[str, Any]:
        """Returns the state in the form that `Host.dry_run` takes."""
        policies: dict[str, dict[str, Any]] = {}
        for entry in self._entries("state"):
            policy, key = entry.names
            policies.setdefault(policy, {})[key] = entry.value
        labels = {}
        for entry in self._entries("label"):
            (name,) = entry.names
            labels[name] = entry.value
        return {"policies": policies, "labels": labels}

    def translate(self, changes: Sequence[Mapping[str, Any]]) -> list[Update]:
        """Turns the updates of a dry run into omnigent's."""
        updates = []
        for change in changes:
            policy = change["policy"]
            if "state_key" in change:
                policy += "//" + change["state_key"]
            for update in change["state_updates"]:
                updates.append({**update, "key": self._key("state", policy, update["key"])})
            if change["state_updates"] and "lifetime" in change:
                until = change["lifetime"]["until"]
                updates.append({"key": self._key("expires", policy), "action": "set", "value": until})
            for name, value in change["set_labels"].items():
                updates.append({"key": self._key("label", name), "action": "set", "value": value})
        return updates

    def hold(self, updates: list[Update], phase: str, data: Any) -> list[Update]:
        """Returns the updates that are safe to send with an ASK.

        omnigent commits an ASK's updates on a yes, and also when a later policy denies. That is
        harmless for a counter that goes up. Any other update may grant something, so it is stored
        under a `held` key until there is a sign that the step went ahead.
        """
        held_keys = {update["key"] for update in updates if not _counts_up(update)}
        held = [update for update in updates if update["key"] in held_keys]
        counts = [update for update in updates if update["key"] not in held_keys]
        if not held:
            return counts
        digest = _digest(data) if phase == "tool_call" else ""
        return [*counts, {"key": self._key("held", phase, digest), "action": "set", "value": held}]

    def release_held(self, phase: str, request_data: Any) -> list[Update]:
        """Returns the held updates whose step went ahead, as an event of this phase shows.

        They are also applied to this copy, so that the event is judged with them. A new request
        drops whatever is still held.
        """
        released: list[Update] = []
        for entry in self._entries("held"):
            went_ahead = _went_ahead(entry, phase, request_data)
            if went_ahead:
                released.extend(entry.value)
            if went_ahead or phase == "request":
                released.append({"key": entry.key, "action": "delete"})
        for update in released:
            self._apply(update)
        return released

    def forget_expired(self) -> list[Update]:
        """Returns the updates that delete each state whose time is up, and applies them to this copy."""
        # These times all have one form, so they sort as text.
        now = datetime.now(timezone.utc).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        expired = {entry.names[0] for entry in self._entries("expires") if entry.value <= now}
        entries = self._entries("state") + self._entries("expires")
        deletions = [{"key": entry.key, "action": "delete"} for entry in entries if entry.names[0] in expired]
        for update in deletions:
            self._apply(update)
        return deletions

    def _apply(self, update: Update) -> None:
        """Makes the change that omnigent will make for this update."""
        key = update["key"]
        action = update["action"]
        if action == "delete":
            self._values.pop(key, None)
        elif action == "increment":
            self._values[key] = self._values.get(key, 0) + update["value"]
        elif action == "append":
            self._values[key] = [*self._values.get(key, []), update["value"]]
        else:
            self._values[key] = update["value"]

    def _key(self, kind: str, *names: str) -> str:
        return _KEY_PREFIX + json.dumps([self._folder_name, kind, *names])

    def _entries(self, kind: str) -> list[_Entry]:
        prefix = self._key(kind).removesuffix("]") + ","
        entries = []
        for key, value in self._values.items():
            if key.startswith(prefix):
                _folder, _kind, *names = json.loads(key.removeprefix(_KEY_PREFIX))
                entries.append(_Entry(key, names, value))
        return entries


def _counts_up(update: Update) -> bool:
    return update["action"] == "increment" and bool(update["value"] >= 0)


def _went_ahead(held: _Entry, phase: str, request_data: Any) -> bool:
    """A call went ahead if its result comes. A request did if the model or a tool follows it."""
    held_phase, digest = held.names
    if held_phase == "tool_call":
        return phase == "tool_result" and digest == _digest(request_data)
    return phase not in ("request", held_phase, "tool_result")


def _digest(call: Any) -> str:
    """Identifies a tool call by its name and its arguments."""
    parts = [call.get("name"), call.get("arguments") or {}] if isinstance(call, dict) else None
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
