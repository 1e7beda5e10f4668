"""Guards the tools of an agent of the OpenAI Agents SDK.

An ASK becomes one of the run's interruptions, and a DENY a guardrail's rejection, whose reason the model reads.
Remembered answers are kept by callward, so that an answer about one call always wins.
"""

import asyncio
import copy
import json
from collections.abc import Callable, Collection, Iterator
from contextvars import ContextVar
from typing import Any

from agents import (
    Agent,
    FunctionTool,
    RunContextWrapper,
    RunState,
    ToolApprovalItem,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolInputGuardrailData,
    ToolOutputGuardrail,
    ToolOutputGuardrailData,
)
from agents.tool_context import ToolContext

from . import _json
from ._errors import ApprovalError, Blocked, CallwardError, NoTurnError
from ._event import Event
from ._host import Host
from ._turn import Turn
from ._values import Answer, Approval, Decision

__all__ = ["Guard", "guard"]

TurnSource = Turn | Callable[[RunContextWrapper[Any]], Turn] | None

# The turn of an agent that runs as another's tool.
_nested: ContextVar[Turn | None] = ContextVar("callward.nested", default=None)


def guard(agent: Agent[Any], host: Host, turn: TurnSource = None, *, unguarded: Collection[object] = ()) -> "Guard":
    """Guards, in place, the tools of this agent and of those that it hands off to or calls as tools.

    `turn` is a turn, or a function from the run's context to one. Without it, run the agent within `with turn:`.
    Only function tools can be guarded. Any other tool or MCP server is refused, unless it is in `unguarded`.
    """
    agents, result = list(_reachable(agent, [], unguarded)), Guard(host, turn)
    for each in agents:
        for part in [*each.tools, *each.mcp_servers]:
            if _is_among(part, unguarded):
                continue
            if not isinstance(part, FunctionTool):
                raise CallwardError(
                    f"The agent `{each.name}` has a {type(part).__name__}, which cannot be guarded: the SDK does not "
                    "show its calls to a guardrail. Make it a function tool, put an MCP server behind "
                    "`callward mcp`, or name it in `unguarded`."
                )
            if isinstance(getattr(part.on_invoke_tool, "__self__", None), _GuardedTool):
                raise CallwardError(f"The agent `{each.name}` is guarded already.")
    for each in agents:
        each.tools = [
            _GuardedTool(result, each.name, tool).build()
            if isinstance(tool, FunctionTool) and not _is_among(tool, unguarded)
            else tool
            for tool in each.tools
        ]
    return result


class Guard:
    """Answers the interruptions of a guarded agent."""

    def __init__(self, host: Host, turn: TurnSource) -> None:
        self._host, self._turn = host, turn

    def approval(self, state: RunState[Any], item: ToolApprovalItem) -> Approval | None:
        """Why callward asks about an interruption. None if it is only the tool's own `needs_approval` that does."""
        return self._waiting(self._turn_of(state._context, item.agent.name).session, item.call_id)

    def answer(self, state: RunState[Any], item: ToolApprovalItem, answer: Answer) -> None:
        """Gives the answer to callward, which records and may remember it, and to the run, for this call only."""
        if approval := self.approval(state, item):
            self._host.store.answer(approval.id, answer)
        elif answer.remember:
            raise ApprovalError("callward has no question about this call, so it cannot remember an answer.")
        if answer.approved:
            state.approve(item)
        else:
            state.reject(item, rejection_message=answer.message)

    def _waiting(self, session: str, call_id: str | None) -> Approval | None:
        found = (each for each in reversed(self._host.store.approvals()) if each.type == "tool_call")
        return next((each for each in found if (each.session, each.call_id) == (session, call_id)), None)

    def _turn_of(self, context: Any, agent: str) -> Turn:
        turn = _nested.get() or (self._turn(context) if callable(self._turn) else self._turn) or Turn.current()
        if turn is None:
            raise NoTurnError("Pass `turn` to guard(), or run the agent within `with turn:`.")
        return turn.replace(agents=[*turn.agents[:-1], agent])


class _GuardedTool:
    def __init__(self, guard: Guard, agent: str, tool: FunctionTool) -> None:
        self._guard, self._host, self._agent, self._tool = guard, guard._host, agent, tool

    def build(self) -> FunctionTool:
        tool = copy.copy(self._tool)
        # With a plain function here the SDK asks `needs_approval` about every call. The schema then stands in
        # for its own check that the tool will get the arguments as they were given.
        tool.on_invoke_tool, tool.needs_approval = self.invoke, self.needs_approval
        tool.tool_input_guardrails = [*(tool.tool_input_guardrails or []), ToolInputGuardrail(self.before, "callward")]
        tool.tool_output_guardrails = [
            *(tool.tool_output_guardrails or []),
            ToolOutputGuardrail(self.after, "callward"),
        ]
        return tool

    async def needs_approval(self, context: RunContextWrapper[Any], arguments: dict[str, Any], call_id: str) -> bool:
        """Commits nothing but the question: the call is counted when it is about to run."""
        call = self._call(context, arguments, call_id)
        decision = (await self._host.dry_run_async(call)).decision
        if decision.result == "ASK":
            return (await self._host.evaluate_async(call)).result == "ASK"
        own = self._tool.needs_approval
        if decision.result == "DENY" or not callable(own):
            return decision.allowed and bool(own)
        needed: Any = own(context, call.as_judged(decision)["data"]["arguments"], call_id)
        return bool(await needed if asyncio.iscoroutine(needed) else needed)

    async def before(self, data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
        context = data.context
        call = self._call(context, _parsed(context.tool_arguments), context.tool_call_id)
        execution = context.run_config and context.run_config.tool_execution
        is_approved = self._status(context, context.tool_call_id)
        if execution and execution.pre_approval_tool_input_guardrails and not is_approved:
            # This may be the extra run before the pause, which must not count. If not, `invoke` judges the call.
            if (await self._host.dry_run_async(call)).decision.result != "DENY":
                return ToolGuardrailFunctionOutput.allow()
        elif is_approved:
            await asyncio.to_thread(self._pass_on_approval, context, call)
        decision = await self._judge(context, call)
        return ToolGuardrailFunctionOutput.allow(decision) if decision.allowed else _rejection(decision)

    async def invoke(self, context: ToolContext[Any], arguments: str) -> Any:
        call, inner = self._call(context, _parsed(arguments), context.tool_call_id), self._tool._agent_instance
        if "_callward_call" not in vars(context):
            # An agent that resumes within a tool skips the guardrails: its call was judged before it paused.
            is_resuming = inner is not None and self._was_allowed(call)
            if is_resuming:
                vars(context)["_callward_call"] = call.as_judged((await self._host.dry_run_async(call)).decision)
            elif not (decision := await self._judge(context, call)).allowed:
                raise Blocked(decision)
        judged: Event = vars(context)["_callward_call"]
        token = _nested.set(call._turn.child(inner.name) if inner else _nested.get())
        try:
            with call._turn:
                result = await self._tool.on_invoke_tool(context, _json.encode(judged["data"]["arguments"]).decode())
        finally:
            _nested.reset(token)
        vars(context)["_callward_failed"] = getattr(context, "_function_tool_default_failure_handled", False)
        return result

    async def after(self, data: ToolOutputGuardrailData) -> ToolGuardrailFunctionOutput:
        context = data.context
        call = vars(context).get("_callward_call") or self._call(
            context, _parsed(context.tool_arguments), context.tool_call_id
        )
        result = call.result(
            json.loads(_json.of_result(data.output)), is_error=vars(context).get("_callward_failed", True)
        )
        decision = await self._host.settle_async(result)
        if not decision.allowed:
            return _rejection(decision, "The tool ran, and its result is withheld. ")
        if decision.data is None:
            return ToolGuardrailFunctionOutput.allow(decision)
        masked = decision.data.get("result")
        return ToolGuardrailFunctionOutput.reject_content(
            masked if isinstance(masked, str) else json.dumps(masked), decision
        )

    async def _judge(self, context: ToolContext[Any], call: Event) -> Decision:
        decision = await self._host.evaluate_async(call)
        if decision.allowed:
            vars(context)["_callward_call"] = call.as_judged(decision)
        return decision

    def _call(self, context: Any, arguments: Any, call_id: str) -> Event:
        schema = self._tool.params_json_schema
        if isinstance(arguments, dict):
            defaults = {
                name: part["default"] for name, part in schema.get("properties", {}).items() if "default" in part
            }
            arguments = {**defaults, **arguments}
        turn = self._guard._turn_of(context, self._agent)
        return Event.tool_call(turn, self._tool.qualified_name, arguments, call_id=call_id, input_schema=schema)

    def _status(self, context: ToolContext[Any], call_id: str) -> bool:
        return context.is_tool_approved(self._tool.qualified_name, call_id) is True

    def _pass_on_approval(self, context: ToolContext[Any], call: Event) -> None:
        """For a person who answered the run and not the guard. Only a question that the run showed is answered so."""
        approval = self._guard._waiting(call._turn.session, context.tool_call_id)
        if approval and approval.status == "pending":
            is_always = bool(approval.session) and self._status(context, "a call that was never made")
            self._host.store.answer(approval.id, Answer(True, remember="tool" if is_always else None))

    def _was_allowed(self, call: Event) -> bool:
        records = self._host.store.records(session=call._turn.session, result="ALLOW")
        return any((record.get("type"), record.get("call_id")) == ("tool_call", call["call_id"]) for record in records)


def _parsed(arguments: str) -> Any:
    """Text that is not JSON goes to the host as it is, and is denied there."""
    try:
        return json.loads(arguments or "{}")
    except (ValueError, RecursionError):
        return arguments


def _rejection(decision: Decision, preface: str = "") -> ToolGuardrailFunctionOutput:
    waiting = f" A person must approve this first (approval {decision.approval.id})." if decision.approval else ""
    return ToolGuardrailFunctionOutput.reject_content(f"{preface}{decision.reason}{waiting}", decision)


def _is_among(item: object, items: Collection[object]) -> bool:
    return any(item is other for other in items)


def _reachable(agent: Agent[Any], seen: list[object], unguarded: Collection[object]) -> Iterator[Agent[Any]]:
    if _is_among(agent, seen) or _is_among(agent, unguarded):
        return
    seen.append(agent)
    yield agent
    others = [getattr(tool, "_agent_instance", None) for tool in agent.tools]
    for handoff in agent.handoffs:
        target = handoff if isinstance(handoff, Agent) else handoff._agent_ref and handoff._agent_ref()
        if not isinstance(target, Agent) and not _is_among(handoff, unguarded):
            raise CallwardError(
                f"The agent `{agent.name}` has a handoff whose agent is not known. Name it in `unguarded`."
            )
        others.append(target)
    for other in others:
        if isinstance(other, Agent):
            yield from _reachable(other, seen, unguarded)
