"""Keeps a resumed run of the OpenAI Agents SDK and callward's store in step about people's answers.

The SDK calls no hook for a call that it was told to reject, or that it has no answer to. It does ask
the run's context about each interruption, so that is where answers are exchanged.
"""

import functools
import json
from dataclasses import dataclass
from typing import Any, cast

from agents import RunContextWrapper, ToolApprovalItem

from . import _calls
from ._host import Host
from ._values import Answer, Approval

# The attribute of a run's context that holds its `_Exchange`.
_EXCHANGE = "_callward_exchange"


def connect(context: RunContextWrapper[Any], host: Host, session: str) -> None:
    """Makes a run's context, and the copies that its states make, exchange answers with the store."""
    if not hasattr(type(context), _EXCHANGE):
        context.__class__ = _exchanging_class(cast(Any, type(context)))
    setattr(context, _EXCHANGE, _Exchange(host, session))


def approval_of(host: Host, session: str, item: ToolApprovalItem) -> Approval | None:
    """Returns callward's question about an interruption. A model may use an id again, for another call."""
    approval = _calls.find_approval(host, session, item.call_id, parse_arguments(item.arguments or ""))
    return approval if approval and approval.tool and _is_named(item, approval.tool["name"]) else None


def parse_arguments(arguments: str) -> Any:
    """Text that is not JSON stays as it is. As a function's arguments, the host denies it."""
    try:
        return json.loads(arguments or "{}")
    except (ValueError, RecursionError):
        return arguments


@dataclass(frozen=True)
class _Exchange:
    host: Host
    session: str

    def __deepcopy__(self, memo: object) -> "_Exchange":
        return self

    def exchange(self, context: RunContextWrapper[Any], item: ToolApprovalItem, status: bool | None) -> None:
        """Gives the store the run's no, or else gives a run that has no answer the store's.

        A yes is passed on later, when the call is about to run.
        """
        approval = approval_of(self.host, self.session, item)
        if approval is None:
            return
        if status is False and approval.status in ("pending", "approved"):
            message = context.get_rejection_message(item.name or "", str(item.call_id), existing_pending=item)
            self.host.store.answer(approval.id, Answer(False, message=message))
        elif status is None and (answer := _calls.stored_answer(self.host, approval.id)):
            if answer.approved:
                context.approve_tool(item)
            else:
                context.reject_tool(item, rejection_message=answer.message)


def _is_named(item: ToolApprovalItem, name: str) -> bool:
    """The run may know an MCP tool by a name that has its server's in it."""
    is_from_a_server = item.tool_origin is not None and item.tool_origin.mcp_server_name is not None
    return is_from_a_server or name in (item.name, item.qualified_name)


@functools.cache
def _exchanging_class(kind: Any) -> Any:
    def get_approval_status(context: Any, tool_name: str, call_id: str, **details: Any) -> Any:
        status = kind.get_approval_status(context, tool_name, call_id, **details)
        exchange = getattr(context, _EXCHANGE)
        item = details.get("existing_pending")
        if status is True or exchange is None or item is None:
            return status
        exchange.exchange(context, item, status)
        return kind.get_approval_status(context, tool_name, call_id, **details)

    return type(kind.__name__, (kind,), {_EXCHANGE: None, "get_approval_status": get_approval_status})
