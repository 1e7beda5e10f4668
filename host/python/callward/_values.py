"""What the host gives back, and a person's answer."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import timedelta
from typing import Any, Literal

Remember = Literal["arguments", "tool"]


def to_seconds(duration: timedelta | float) -> float:
    return duration.total_seconds() if isinstance(duration, timedelta) else duration


@dataclass(frozen=True)
class Pending:
    """The approval that an ASK waits for. `Store.approval` has the rest of it."""

    id: str
    expires_at: str
    asks: Sequence[str]


@dataclass(frozen=True)
class Decision:
    """The answer to an event. It is true only if it allows."""

    result: Literal["ALLOW", "ASK", "DENY"]
    cause: str
    """What the result rests on, such as `policy`, `approved` or `timeout`."""
    id: str
    """The id of its record in the audit log."""
    revision: str
    """The digest of the folder that decided."""
    policy: str | None = None
    """The first policy with the strictest verdict."""
    rule: str | None = None
    reason: str | None = None
    """Why, with secrets masked. An ASK or a DENY always has a reason."""
    data: Any = None
    """The payload that was judged, if it is not the event's own. Use it, or do not go ahead."""
    approval: Pending | None = None
    """The approval that an ASK waits for. There is none in a dry run, or with `runtime_asks`."""
    policies: Sequence[Mapping[str, Any]] = ()
    """Each policy's verdict, fuel and output, from `Host.explain` and from dry runs."""

    @property
    def allowed(self) -> bool:
        """Whether the step may go ahead, with `data` if there is any."""
        return self.result == "ALLOW"

    def __bool__(self) -> bool:
        return self.allowed

    @classmethod
    def _from_json(cls, fields: dict[str, Any]) -> "Decision":
        if "approval" in fields:
            fields["approval"] = Pending(**fields["approval"])
        return cls(**fields)


@dataclass(frozen=True)
class DryRun:
    """What a decision would be, and what it would change (for an ASK, if it were approved)."""

    decision: Decision
    updates: Sequence[Mapping[str, Any]]
    state: Mapping[str, Any] | None
    """The state that was given, with the updates made."""
    pending: str | None = None
    """The id of the approval that an earlier ASK about this very call left, if that still waits."""
    approval_prefix: str | None = None
    """If a rule asks, what the id of each approval of this very step starts with, as in the audit log."""

    def __bool__(self) -> bool:
        return self.decision.allowed


@dataclass(frozen=True)
class Status:
    """Which revision is in force, and why it is not the one on disk."""

    revision: str
    problems: Sequence[str]
    """Why the last attempt to load the folder failed. It is empty if that succeeded."""
    warnings: Sequence[str] = ()
    """The likely mistakes in the revision in force."""


@dataclass(frozen=True)
class Approval:
    """A question about one call. Secrets are masked, and nothing is cut."""

    id: str
    status: Literal["pending", "approved", "rejected", "expired"]
    expires_at: str
    asks: Sequence[Mapping[str, Any]]
    """The `policy`, `rule` and `reason` of each rule that asked."""
    type: str
    tool: Mapping[str, str] | None
    call_id: str | None
    session: str
    actor: str
    agents: Sequence[str]
    cwd: str
    data: Any
    request_data: Any
    facts: Mapping[str, Any]
    answered_by: str | None
    message: str | None

    @classmethod
    def _from_json(cls, fields: Mapping[str, Any]) -> "Approval":
        # The JSON has more keys than this class has fields.
        return cls(**{field.name: fields[field.name] for field in dataclasses.fields(cls)})


@dataclass(frozen=True)
class Answer:
    """A yes or a no about one call, which can also be remembered for later ones.

    For example, `Answer(True, by="op@example.com", remember="tool", lasting=600)`.
    """

    approved: bool
    _: KW_ONLY
    by: str | None = None
    """Who answered, for the audit log."""
    message: str | None = None
    """The reason that the agent is given."""
    remember: Remember | None = None
    """Also answers later calls: those with the same `arguments`, or all calls of the `tool`."""
    lasting: timedelta | float | None = None
    """How long it is remembered. A number is seconds. The default is as long as the session."""
    all_sessions: bool = False
    """Whether it is remembered in all of the actor's sessions."""

    def _to_json(self) -> dict[str, Any]:
        fields = dataclasses.asdict(self)
        lasting = fields.pop("lasting")
        fields["seconds"] = None if lasting is None else to_seconds(lasting)
        return fields
