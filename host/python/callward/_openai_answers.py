"""Keeps a resumed run of the OpenAI Agents SDK and callward's store in step about people's answers.

The SDK calls no hook for a call that it was told to reject, or that it has no answer to.
"""

import functools
from collections.abc import Sequence
from typing import Any

from agents import RunContextWrapper, Tool
from agents.agent_tool_state import get_agent_tool_state_scope, peek_agent_tool_run_result
from agents.tool_context import ToolContext

from ._gate import Gate
from ._values import Answer, Approval

# The attribute of a run's context that holds the answered approvals, by the ids of their calls.
_ANSWERED = "_callward_answered"


async def exchange(gate: Gate, session: str, context: RunContextWrapper[Any], tools: Sequence[Tool]) -> None:
    """Gives the store each no that a person gave to the run, and the run each answer that is in the store."""
    approvals = await _approvals_in(gate, session)
    for call_id, approval in approvals.items():
        for name in (getattr(tool, "qualified_name", tool.name) for tool in tools):
            # After `always_reject` the SDK says no to any id, so the tool must be the approval's.
            if _is_about(approval, name) and context.is_tool_approved(name, call_id) is False:
                await gate.answer(approval.id, Answer(False, message=context.get_rejection_message(name, call_id)))
    _tell(context, approvals)


async def tell_nested_run(gate: Gate, session: str, context: ToolContext[Any]) -> None:
    """Gives the store's answers to the run that paused within this call, if one did."""
    paused = context.tool_call and peek_agent_tool_run_result(
        context.tool_call, scope_id=get_agent_tool_state_scope(context)
    )
    if paused and paused.interruptions:
        # A run that was restored from JSON has only its state.
        nested_context = getattr(paused, "context_wrapper", None) or paused.to_state()._context
        _tell(nested_context, await _approvals_in(gate, session))


async def _approvals_in(gate: Gate, session: str) -> dict[str, Approval]:
    """Returns the newest approval of each call."""
    approvals = await gate.off_loop(gate.host.store.approvals)
    return {
        each.call_id: each
        for each in approvals
        if each.session == session and each.call_id and each.type == "tool_call"
    }


def _is_about(approval: Approval, tool_name: str) -> bool:
    """The run may know a tool by a name that has its namespace's or its server's in front."""
    return approval.tool is not None and (
        tool_name.endswith(approval.tool["name"]) or approval.tool["name"].endswith(f".{tool_name}")
    )


def _tell(context: Any, approvals: dict[str, Approval]) -> None:
    answered = {call_id: each for call_id, each in approvals.items() if each.status != "pending"}
    if answered and not hasattr(context, _ANSWERED):
        context.__class__ = _consulting_class(context.__class__)
    if hasattr(context, _ANSWERED):
        setattr(context, _ANSWERED, answered)


@functools.cache
def _consulting_class(kind: Any) -> Any:
    """Returns a subclass of a run's context, which takes a stored answer when it is asked about an interruption.

    An answer can be given to the run only with the interruption itself, and no hook is shown that.
    """

    def get_approval_status(context: Any, tool_name: str, call_id: str, **details: Any) -> Any:
        status = kind.get_approval_status(context, tool_name, call_id, **details)
        approval = getattr(context, _ANSWERED).get(call_id)
        item = details.get("existing_pending")
        if status is not None or approval is None or item is None or not _is_about(approval, tool_name):
            return status
        if approval.status == "approved":
            context.approve_tool(item)
        else:
            has_expired = approval.status == "expired"
            message = "Nobody answered before the approval expired." if has_expired else approval.message
            context.reject_tool(item, rejection_message=message)
        return kind.get_approval_status(context, tool_name, call_id, **details)

    return type(kind.__name__, (kind,), {_ANSWERED: {}, "get_approval_status": get_approval_status})
