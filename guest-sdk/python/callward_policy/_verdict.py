"""A policy's answer."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Literal

Outcome = Literal["abstain", "allow", "ask", "deny"]


@dataclass(frozen=True)
class StateUpdate:
    """A change to a policy's own state, which the host commits with the decision."""

    key: str
    action: Literal["set", "increment", "delete", "append"]
    value: Any = None


@dataclass(frozen=True)
class Verdict:
    """A policy's answer.

    Start from one of the four outcomes and chain the rest. Each method returns a new verdict.

        Verdict.ask("That is a large refund.", rule="large").increment("refunded", 9000)
    """

    outcome: Outcome
    reason: str | None = None
    rule: str | None = None
    replacement: Any = None
    state_updates: tuple[StateUpdate, ...] = ()
    labels: tuple[tuple[str, str], ...] = ()
    rules: tuple[tuple[str, str | None], ...] = ()

    @classmethod
    def abstain(cls) -> "Verdict":
        """No opinion. Updates and a replacement still count."""
        return cls("abstain")

    @classmethod
    def allow(cls, reason: str | None = None, *, rule: str | None = None) -> "Verdict":
        """Lets the step go ahead, unless another policy is stricter."""
        return cls("allow", reason, rule)

    @classmethod
    def ask(cls, reason: str, *, rule: str | None = None) -> "Verdict":
        """A person must approve first. A remembered answer covers only this `rule`."""
        return cls("ask", reason, rule)

    @classmethod
    def deny(cls, reason: str, *, rule: str | None = None) -> "Verdict":
        """Stops the step, whatever other policies say."""
        return cls("deny", reason, rule)

    def replace(self, data: Any) -> "Verdict":
        """Replaces the event's `data`. The operator must have set `rewrite = true`."""
        return dataclasses.replace(self, replacement=data)

    def set(self, key: str, value: Any) -> "Verdict":
        """Sets a key of the policy's state."""
        return self._update(StateUpdate(key, "set", value))

    def increment(self, key: str, by: float = 1) -> "Verdict":
        """Adds to a number in the policy's state. A missing key counts as 0."""
        return self._update(StateUpdate(key, "increment", by))

    def append(self, key: str, item: Any) -> "Verdict":
        """Appends to a list in the policy's state. A missing key counts as an empty list."""
        return self._update(StateUpdate(key, "append", item))

    def delete(self, key: str) -> "Verdict":
        """Removes a key of the policy's state."""
        return self._update(StateUpdate(key, "delete"))

    def label(self, name: str, value: str) -> "Verdict":
        """Sets one of the session's labels. The operator must have listed it in `labels`."""
        return dataclasses.replace(self, labels=(*self.labels, (name, value)))

    def name_rule(self, name: str, reason: str | None = None) -> "Verdict":
        """Names one of several rules behind the verdict. Name them all.

        Each needs an answer of its own, so a remembered yes to one does not cover the others.
        """
        return dataclasses.replace(self, rules=(*self.rules, (name, reason)))

    def _update(self, update: StateUpdate) -> "Verdict":
        return dataclasses.replace(self, state_updates=(*self.state_updates, update))
