"""A policy host for AI agents: sandboxed WebAssembly and CEL policies answer ALLOW, ASK or DENY.

For example:

    host = callward.Host("policies")
    turn = callward.Turn.interactive("session-1")
    decision = host.evaluate(callward.Event.tool_call(turn, "Bash", {"command": "git push"}))
"""

from ._errors import ApprovalError, Blocked, CallwardError, LoadError, NoTurnError, StoreError, ToolError, Withheld
from ._event import Event, Phase
from ._host import Approver, Host
from ._store import Store
from ._turn import Turn
from ._values import Answer, Approval, Decision, DryRun, Pending, Status

__all__ = [
    "Answer",
    "Approval",
    "ApprovalError",
    "Approver",
    "Blocked",
    "CallwardError",
    "Decision",
    "DryRun",
    "Event",
    "Host",
    "LoadError",
    "NoTurnError",
    "Pending",
    "Phase",
    "Status",
    "Store",
    "StoreError",
    "ToolError",
    "Turn",
    "Withheld",
]
