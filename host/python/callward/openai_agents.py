"""Guards the tools of an agent of the OpenAI Agents SDK.

An ASK becomes one of the run's interruptions. A DENY becomes a guardrail's rejection, whose reason
the model reads. callward keeps remembered answers itself, so that an answer about one call always
wins over them.
"""

import asyncio
import copy
import json
from collections.abc import Callable, Collection, Iterator, Mapping
from contextvars import ContextVar
from typing import Any

from agents import (
    Agent,
    FunctionTool,
    Handoff,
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

_GUARDRAIL_NAME = "callward"

# The SDK passes one context object to each stage of a call, so the stages leave notes on it under
# these names: the call as it was judged and allowed, and whether the tool then failed.
_JUDGED_CALL = "_callward_call"
_TOOL_FAILED = "_callward_failed"

# The SDK says that a call which was never made is approved only after `always_approve`.
_UNUSED_CALL_ID = "a call that was never made"

# The turn of an agent that runs as another's tool.
_nested_turn: ContextVar[Turn | None] = ContextVar("callward.nested", default=None)


def guard(agent: Agent[Any], host: Host, turn: TurnSource = None, *, unguarded: Collection[object] = ()) -> "Guard":
    """Guards, in place, the tools of this agent and of those it hands off to or calls as tools.

    Args:
        turn: A turn, or a function from the run's context to one. Without it, run the agent within
            `with turn:`.
        unguarded: The tools, MCP servers, handoffs and agents to leave as they are.

    Raises:
        CallwardError: An agent is guarded already, or has something that cannot be guarded and is
            not in `unguarded`. Only function tools can be guarded. No agent has been changed.
    """
    agents = list(_reachable_agents(agent, [], unguarded))
    for each in agents:
        _check_guardable(each, unguarded)

    new_guard = Guard(host, turn)
    for each in agents:
        tools = []
        for tool in each.tools:
            if isinstance(tool, FunctionTool) and not _is_among(tool, unguarded):
                tool = _GuardedTool(new_guard, each.name, tool).build()
            tools.append(tool)
        each.tools = tools
    return new_guard


class Guard:
    """Answers the interruptions of a guarded agent. `guard` returns one."""

    def __init__(self, host: Host, turn: TurnSource) -> None:
        self._host = host
        self._turn = turn

    def approval(self, state: RunState[Any], item: ToolApprovalItem) -> Approval | None:
        """Returns callward's question about an interruption.

        It is None if only the tool's own `needs_approval` asked for the interruption.
        """
        turn = self._turn_of(state._context, item.agent.name)
        return self._find_approval(turn.session, item.call_id)

    def answer(self, state: RunState[Any], item: ToolApprovalItem, answer: Answer) -> None:
        """Answers an interruption.

        callward records the answer, and may remember it. The run is told about this call only.

        Raises:
            ApprovalError: callward refused the answer, or has no question to remember it for.
        """
        if approval := self.approval(state, item):
            self._host.store.answer(approval.id, answer)
        elif answer.remember:
            raise ApprovalError("callward has no question about this call, so it cannot remember an answer.")
        if answer.approved:
            state.approve(item)
        else:
            state.reject(item, rejection_message=answer.message)

    def _find_approval(self, session: str, call_id: str | None) -> Approval | None:
        """Returns the newest approval for this call."""
        for approval in reversed(self._host.store.approvals()):
            if approval.type == "tool_call" and approval.session == session and approval.call_id == call_id:
                return approval
        return None

    def _turn_of(self, context: Any, agent_name: str) -> Turn:
        """Returns the turn that this agent acts in. After a handoff, it replaces the last agent."""
        turn = _nested_turn.get() or self._configured_turn(context) or Turn.current()
        if turn is None:
            raise NoTurnError("Pass `turn` to guard(), or run the agent within `with turn:`.")
        return turn.replace(agents=[*turn.agents[:-1], agent_name])

    def _configured_turn(self, context: Any) -> Turn | None:
        return self._turn(context) if callable(self._turn) else self._turn


class _GuardedTool:
    """Hooks into the stages of a call, which the SDK runs in the order of the methods below."""

    def __init__(self, guard: Guard, agent_name: str, tool: FunctionTool) -> None:
        self._guard = guard
        self._host = guard._host
        self._agent_name = agent_name
        self._tool = tool

    def build(self) -> FunctionTool:
        """Returns a copy of the tool, with the hooks in it."""
        tool = copy.copy(self._tool)
        # With a plain function here, the SDK asks `needs_approval` about every call. It then skips
        # its check that the tool gets the arguments as they were given. Making them canonical by
        # the tool's schema does that job instead.
        tool.on_invoke_tool = self.invoke
        tool.needs_approval = self.needs_approval
        input_guardrail: ToolInputGuardrail[Any] = ToolInputGuardrail(self.check_input, _GUARDRAIL_NAME)
        output_guardrail: ToolOutputGuardrail[Any] = ToolOutputGuardrail(self.check_output, _GUARDRAIL_NAME)
        tool.tool_input_guardrails = [*(tool.tool_input_guardrails or []), input_guardrail]
        tool.tool_output_guardrails = [*(tool.tool_output_guardrails or []), output_guardrail]
        return tool

    async def needs_approval(self, context: RunContextWrapper[Any], arguments: dict[str, Any], call_id: str) -> bool:
        """Says whether the run must pause for this call.

        It stores only the question. The call is counted later, when it is about to run.
        """
        call = self._event(context, arguments, call_id)
        decision = await self._dry_run(call)
        if decision.result == "ASK":
            decision = await self._host.evaluate_async(call)
            return decision.result == "ASK"
        if decision.result == "DENY":
            # Nobody is asked about a call that `check_input` will reject.
            return False

        own_check = self._tool.needs_approval
        if not callable(own_check):
            return bool(own_check)
        is_needed: Any = own_check(context, call.as_judged(decision)["data"]["arguments"], call_id)
        if asyncio.iscoroutine(is_needed):
            is_needed = await is_needed
        return bool(is_needed)

    async def check_input(self, data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
        """Judges the call, and rejects it unless it is allowed."""
        context = data.context
        call = self._event_for(context, context.tool_arguments)
        if self._is_approved_in_run(context, context.tool_call_id):
            await asyncio.to_thread(self._pass_on_approval, context, call)
        elif _runs_guardrails_before_pausing(context):
            # This may be the extra run before the pause, which must not count. If it is not,
            # `invoke` judges the call.
            preview = await self._dry_run(call)
            if preview.result != "DENY":
                return ToolGuardrailFunctionOutput.allow()

        decision = await self._judge(context, call)
        if not decision.allowed:
            return _rejection(decision)
        return ToolGuardrailFunctionOutput.allow(decision)

    async def invoke(self, context: ToolContext[Any], arguments: str) -> Any:
        """Runs the tool in the call's turn, with the arguments that were judged."""
        call = self._event_for(context, arguments)
        if _JUDGED_CALL not in vars(context):
            await self._judge_unchecked(context, call)
        judged_arguments = vars(context)[_JUDGED_CALL]["data"]["arguments"]

        inner_agent = self._tool._agent_instance
        nested_turn = call._turn.child(inner_agent.name) if inner_agent else _nested_turn.get()
        token = _nested_turn.set(nested_turn)
        try:
            with call._turn:
                result = await self._tool.on_invoke_tool(context, _json.encode(judged_arguments).decode())
        finally:
            _nested_turn.reset(token)
        # The SDK turns a tool's exception into a result, and sets this flag.
        vars(context)[_TOOL_FAILED] = getattr(context, "_function_tool_default_failure_handled", False)
        return result

    async def check_output(self, data: ToolOutputGuardrailData) -> ToolGuardrailFunctionOutput:
        """Judges the result, and withholds or replaces it as the policies say."""
        context = data.context
        call = vars(context).get(_JUDGED_CALL) or self._event_for(context, context.tool_arguments)
        output = json.loads(_json.encode_result(data.output))
        # If `invoke` left no note, it raised.
        has_failed = vars(context).get(_TOOL_FAILED, True)

        decision = await self._host.settle_async(call.result(output, is_error=has_failed))
        if not decision.allowed:
            return _rejection(decision, "The tool ran, and its result is withheld. ")
        if decision.data is None:
            return ToolGuardrailFunctionOutput.allow(decision)
        # A rejection is the only way for a guardrail to change what the model reads.
        replacement = decision.data.get("result")
        text = replacement if isinstance(replacement, str) else json.dumps(replacement)
        return ToolGuardrailFunctionOutput.reject_content(text, decision)

    async def _judge(self, context: ToolContext[Any], call: Event) -> Decision:
        """Judges and counts a call. If it is allowed, notes what `invoke` must run."""
        decision = await self._host.evaluate_async(call)
        if decision.allowed:
            vars(context)[_JUDGED_CALL] = call.as_judged(decision)
        return decision

    async def _judge_unchecked(self, context: ToolContext[Any], call: Event) -> None:
        """Judges a call that `check_input` has not, and raises `Blocked` unless it is allowed."""
        # An agent that resumes within a tool skips the guardrails. Its call was judged and counted
        # before it paused, so only the arguments are worked out again.
        if self._tool._agent_instance is not None and self._was_allowed(call):
            vars(context)[_JUDGED_CALL] = call.as_judged(await self._dry_run(call))
            return
        decision = await self._judge(context, call)
        if not decision.allowed:
            raise Blocked(decision)

    async def _dry_run(self, call: Event) -> Decision:
        run = await self._host.dry_run_async(call)
        return run.decision

    def _event_for(self, context: ToolContext[Any], arguments: str) -> Event:
        """Returns the event for the context's call, whose arguments are still JSON text."""
        return self._event(context, _parse_arguments(arguments), context.tool_call_id)

    def _event(self, context: Any, arguments: Any, call_id: str) -> Event:
        schema = self._tool.params_json_schema
        if isinstance(arguments, dict):
            arguments = {**_default_arguments(schema), **arguments}
        turn = self._guard._turn_of(context, self._agent_name)
        return Event.tool_call(turn, self._tool.qualified_name, arguments, call_id=call_id, input_schema=schema)

    def _is_approved_in_run(self, context: ToolContext[Any], call_id: str) -> bool:
        return context.is_tool_approved(self._tool.qualified_name, call_id) is True

    def _pass_on_approval(self, context: ToolContext[Any], call: Event) -> None:
        """Gives callward a yes that a person gave to the run, with `state.approve`.

        It answers only a question that is already pending, which is one that the run showed.
        """
        approval = self._guard._find_approval(call._turn.session, context.tool_call_id)
        if approval and approval.status == "pending":
            is_always = bool(approval.session) and self._is_approved_in_run(context, _UNUSED_CALL_ID)
            self._host.store.answer(approval.id, Answer(True, remember="tool" if is_always else None))

    def _was_allowed(self, call: Event) -> bool:
        records = self._host.store.records(session=call._turn.session, result="ALLOW")
        return any(record.get("type") == "tool_call" and record.get("call_id") == call["call_id"] for record in records)


def _runs_guardrails_before_pausing(context: ToolContext[Any]) -> bool:
    execution = context.run_config.tool_execution if context.run_config else None
    return bool(execution and execution.pre_approval_tool_input_guardrails)


def _default_arguments(schema: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the defaults of a schema's top-level properties."""
    properties = schema.get("properties", {})
    return {name: subschema["default"] for name, subschema in properties.items() if "default" in subschema}


def _parse_arguments(arguments: str) -> Any:
    """Text that is not JSON goes to the host as it is, and is denied there."""
    try:
        return json.loads(arguments or "{}")
    except (ValueError, RecursionError):
        return arguments


def _rejection(decision: Decision, preface: str = "") -> ToolGuardrailFunctionOutput:
    message = f"{preface}{decision.reason}"
    if decision.approval:
        message += f" A person must approve this first (approval {decision.approval.id})."
    return ToolGuardrailFunctionOutput.reject_content(message, decision)


def _check_guardable(agent: Agent[Any], unguarded: Collection[object]) -> None:
    for tool in [*agent.tools, *agent.mcp_servers]:
        if _is_among(tool, unguarded):
            continue
        if not isinstance(tool, FunctionTool):
            raise CallwardError(
                f"The agent `{agent.name}` has a {type(tool).__name__}, which cannot be guarded: the SDK does not "
                "show its calls to a guardrail. Make it a function tool, put an MCP server behind "
                "`callward mcp`, or name it in `unguarded`."
            )
        if isinstance(getattr(tool.on_invoke_tool, "__self__", None), _GuardedTool):
            raise CallwardError(f"The agent `{agent.name}` is guarded already.")


def _reachable_agents(agent: Agent[Any], seen: list[object], unguarded: Collection[object]) -> Iterator[Agent[Any]]:
    """Yields this agent, and each that it can hand off to or call as a tool, once."""
    if _is_among(agent, seen) or _is_among(agent, unguarded):
        return
    seen.append(agent)
    yield agent

    others = [getattr(tool, "_agent_instance", None) for tool in agent.tools]
    for handoff in agent.handoffs:
        target = _handoff_target(handoff)
        if not isinstance(target, Agent) and not _is_among(handoff, unguarded):
            raise CallwardError(
                f"The agent `{agent.name}` has a handoff whose agent is not known. Name it in `unguarded`."
            )
        others.append(target)
    for other in others:
        if isinstance(other, Agent):
            yield from _reachable_agents(other, seen, unguarded)


def _handoff_target(handoff: Agent[Any] | Handoff[Any, Any]) -> object:
    """Returns the agent that a handoff leads to, or None if the SDK does not know it."""
    if isinstance(handoff, Agent):
        return handoff
    if handoff._agent_ref is None:
        return None
    return handoff._agent_ref()


def _is_among(item: object, items: Collection[object]) -> bool:
    """Compares by identity, since two different tools or agents can be equal."""
    return any(item is other for other in items)
