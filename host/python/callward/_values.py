"""What the host gives back, and a person's answer."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import timedelta
from typing import Any, Literal

Remember = Literal["arguments", "tool"]


def _known(kind: Any, fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name in kind.__dataclass_fields__}


def seconds(time: timedelta | float) -> float:
    return time.total_seconds() if isinstance(time, timedelta) else time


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
    id: str
    revision: str
    policy: str | None = None
    rule: str | None = None
    reason: str | None = None
    data: Any = None
    """The payload that was judged, if it is not the event's own. Use it, or do not go ahead."""
    approval: Pending | None = None
    policies: Sequence[Mapping[str, Any]] = ()
    """Each policy's verdict, fuel and output, from `Host.explain` and from dry runs."""

    @property
    def allowed(self) -> bool:
        return self.result == "ALLOW"

    def __bool__(self) -> bool:
        return self.allowed

    @classmethod
    def _of(cls, fields: dict[str, Any]) -> "Decision":
        if "approval" in fields:
            fields["approval"] = Pending(**fields["approval"])
        # A frozen dataclass's own constructor takes a quarter as long as the whole decision.
        decision = object.__new__(cls)
        decision.__dict__.update(fields)
        return decision


@dataclass(frozen=True)
class DryRun:
    """What a decision would be, and what it would change. For an ASK, that is if a person approved."""

    decision: Decision
    updates: Sequence[Mapping[str, Any]]
    state: Mapping[str, Any] | None
    """The state that was given, with the updates made."""

    def __bool__(self) -> bool:
        return self.decision.allowed


@dataclass(frozen=True)
class Status:
    """Which revision is in force, and why it is not the one on disk."""

    revision: str
    problems: Sequence[str]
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
    def _of(cls, fields: Mapping[str, Any]) -> "Approval":
        return cls(**_known(cls, fields))


@dataclass(frozen=True)
class Answer:
    """A yes or a no about one call, which can also be remembered for later ones."""

    approved: bool
    _: KW_ONLY
    by: str | None = None
    message: str | None = None
    """The reason that the agent is given."""
    remember: Remember | None = None
    lasting: timedelta | float | None = None
    """How long it is remembered. A number is seconds."""
    all_sessions: bool = False

    def _request(self) -> dict[str, Any]:
        fields = dataclasses.asdict(self)
        lasting = fields.pop("lasting")
        return {**fields, "seconds": None if lasting is None else seconds(lasting)}
