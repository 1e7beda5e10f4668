"""Hooks into the tools of the OpenAI Agents SDK."""

import copy
import inspect
from typing import Any

from agents import (
    Agent,
    CustomTool,
    FunctionTool,
    RunContextWrapper,
    Tool,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolInputGuardrailData,
    ToolOutputGuardrail,
    ToolOutputGuardrailData,
)
from agents.tool_context import ToolContext

from . import _calls, _json
from ._errors import Blocked
from ._event import Event
from ._gate import Ruling
from ._openai_answers import approval_of, parse_arguments
from ._openai_runs import GUARDRAIL_NAME, RunNotes, Runs, notes_of
from ._step_turn import running
from ._values import Answer, Approval

# The SDK passes one context object to each stage of a call, so the stages leave notes on it under
# these names: the call as it was judged and allowed, and whether the tool then failed.
_JUDGED_CALL = "_callward_call"
_TOOL_FAILED = "_callward_failed"

# The SDK says that a call which was never made is approved only after `always_approve`.
_UNUSED_CALL_ID = "a call that was never made"


def guarded(runs: Runs, agent: Agent[Any], tool: Any) -> Tool:
    """Returns a copy of a function tool or a custom tool, whose calls are judged as this agent's."""
    if hooks := _hooks_of(tool):
        if hooks.agent is agent:
            return tool  # type: ignore[no-any-return]
        tool = hooks.tool
    kind = _FunctionHooks if isinstance(tool, FunctionTool) else _CustomHooks
    return kind(runs, agent, tool).build()


def server_of(tool: Tool) -> str | None:
    """Returns the name of the MCP server that a tool is from."""
    binding = getattr(tool, "_mcp_tool_binding", None)
    return binding[0] if binding else None


def _hooks_of(tool: Any) -> "_Hooks | None":
    hooks = getattr(getattr(tool, "on_invoke_tool", None), "__self__", None)
    return hooks if isinstance(hooks, _Hooks) else None


class _Hooks:
    """What both kinds of tool need."""

    def __init__(self, runs: Runs, agent: Agent[Any], tool: Any) -> None:
        self.agent = agent
        self.tool = tool
        self.run_name: str = getattr(tool, "qualified_name", tool.name)
        self._runs = runs
        self._gate = runs.gate

    async def _event(self, context: RunContextWrapper[Any], arguments: Any, call_id: str) -> Event:
        turn = await self._runs.turn(context, self.agent)
        # The run may know an MCP tool by a name that has its server's in it.
        server, name = (getattr(self.tool, "_mcp_tool_binding", None) or (None, self.run_name))[:2]
        schema = getattr(self.tool, "params_json_schema", None)
        return _calls.tool_call(turn, name, arguments, call_id, schema=schema, server=server)

    async def _needs_pause(self, context: RunContextWrapper[Any], call: Event, own_check: Any, key: str | None) -> bool:
        """Says whether the run must pause for this call. `key` picks what `own_check` is given.

        It stores only the question. The call is counted later, when it is about to run.
        """
        notes = notes_of(context)
        ruling = await self._gate.preview(call)
        if await self._gate.needs_answer(call, ruling):
            notes.has_paused = True
            notes.waiting.clear()
            return (await self._gate.admit(call, waits=False)).is_ask
        if ruling.refusal is not None:
            # Nobody is asked about a call that will be rejected.
            return False
        if not callable(own_check):
            return bool(own_check)
        is_needed = own_check(context, ruling.arguments[key] if key else ruling.arguments, call["call_id"])
        return bool(await is_needed if inspect.isawaitable(is_needed) else is_needed)

    async def _admit(self, context: ToolContext[Any], call: Event) -> Ruling:
        """Judges and counts a call, after giving callward any yes that `state.approve` gave the run.

        That answers only a question that is already pending, which is one that the run showed.
        """
        notes = notes_of(context)
        answer = None
        if self._is_approved_in_run(context, context.tool_call_id):
            is_always = bool(call._turn.session) and self._is_approved_in_run(context, _UNUSED_CALL_ID)
            answer = await self._always_answer(notes, call) if is_always else Answer(True)
        return await self._gate.admit_now(call, answer, was_paused=notes.has_paused, waits=False)

    async def _always_answer(self, notes: RunNotes, call: Event) -> Answer | None:
        """Returns the answer that `always_approve` gives to this call's question, if it gives one.

        The run does not say which of a tool's calls that was said about. So it covers only a question
        whose rules each of the others has too.
        """
        approvals = await self._gate.off_loop(self._gate.host.store.approvals)
        # The siblings are answered side by side, so the first to get here notes them all.
        waiting = notes.waiting.setdefault(call._turn.session, [each for each in approvals if each.status == "pending"])
        pending = (await self._gate.preview(call)).pending
        own = next((each for each in waiting if each.id == pending), None)
        if own is None:
            return None
        siblings = (each for each in waiting if each.call_id and (each.session, each.tool) == (own.session, own.tool))
        return Answer(True, remember="tool") if all(_rules(own) <= _rules(each) for each in siblings) else None

    def _is_approved_in_run(self, context: ToolContext[Any], call_id: str) -> bool:
        return context.is_tool_approved(self.run_name, call_id) is True


class _FunctionHooks(_Hooks):
    """Hooks into the stages of a call, which the SDK runs in the order of the methods below."""

    def build(self) -> Tool:
        tool: FunctionTool = copy.copy(self.tool)
        # With a plain function here, the SDK asks `needs_approval` about every call. It then skips
        # its check that the tool gets the arguments as they were given. Making them canonical by
        # the tool's schema does that job instead.
        tool.on_invoke_tool = self.invoke
        tool.needs_approval = self.needs_approval
        input_guardrail: ToolInputGuardrail[Any] = ToolInputGuardrail(self.check_input, GUARDRAIL_NAME)
        output_guardrail: ToolOutputGuardrail[Any] = ToolOutputGuardrail(self.check_output, GUARDRAIL_NAME)
        tool.tool_input_guardrails = [*(tool.tool_input_guardrails or []), input_guardrail]
        tool.tool_output_guardrails = [*(tool.tool_output_guardrails or []), output_guardrail]
        return tool

    async def needs_approval(self, context: RunContextWrapper[Any], arguments: dict[str, Any], call_id: str) -> bool:
        call = await self._event(context, arguments, call_id)
        return await self._needs_pause(context, call, self.tool.needs_approval, None)

    async def check_input(self, data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
        """Judges the call, and rejects it unless it is allowed."""
        context = data.context
        call = await self._event_for(context, context.tool_arguments)
        if reason := await self._missed_by_name(call):
            await self._gate.refuse(call, reason)
            return ToolGuardrailFunctionOutput.reject_content(reason)
        if _runs_guardrails_before_pausing(context) and not self._is_approved_in_run(context, context.tool_call_id):
            # This may be the extra run before the pause, which must not count. If it is not,
            # `invoke` judges the call.
            preview = await self._gate.preview(call)
            if preview.refusal is None or preview.is_ask:
                return ToolGuardrailFunctionOutput.allow()

        ruling = await self._admit(context, call)
        if ruling.refusal is not None:
            return ToolGuardrailFunctionOutput.reject_content(ruling.refusal, ruling.decision)
        vars(context)[_JUDGED_CALL] = ruling.call
        return ToolGuardrailFunctionOutput.allow(ruling.decision)

    async def invoke(self, context: ToolContext[Any], arguments: str) -> Any:
        """Runs the tool in the call's turn, with the arguments that were judged."""
        if _JUDGED_CALL not in vars(context):
            vars(context)[_JUDGED_CALL] = await self._judge_unchecked(
                context, await self._event_for(context, arguments)
            )
        call = vars(context)[_JUDGED_CALL]
        with running(call):
            result = await self.tool.on_invoke_tool(context, _json.encode(call["data"]["arguments"]).decode())
        # The SDK turns a tool's exception into a result, and sets this flag.
        vars(context)[_TOOL_FAILED] = getattr(context, "_function_tool_default_failure_handled", False)
        return result

    async def check_output(self, data: ToolOutputGuardrailData) -> ToolGuardrailFunctionOutput:
        """Judges the result, and withholds or replaces it as the policies say."""
        context = data.context
        call = vars(context).get(_JUDGED_CALL) or await self._event_for(context, context.tool_arguments)
        # If `invoke` left no note, it raised.
        outcome = await self._gate.review(call, data.output, is_error=vars(context).get(_TOOL_FAILED, True))
        if not outcome.is_changed:
            return ToolGuardrailFunctionOutput.allow(outcome.decision)
        # A rejection is the only way for a guardrail to change what the model reads. The SDK
        # converts it as it does a tool's own result, so text and images stay apart.
        replacement = outcome.value if _is_content(outcome.value) else outcome.text
        return ToolGuardrailFunctionOutput.reject_content(replacement, outcome.decision)

    async def _judge_unchecked(self, context: ToolContext[Any], call: Event) -> Event:
        """Judges a call that `check_input` has not, and raises `Blocked` unless it is allowed."""
        # An agent that resumes within a tool skips the guardrails. Its call was judged and counted
        # before it paused, so only the arguments are worked out again.
        if self.tool._agent_instance is not None and (earlier := await self._gate.may_go_on(call)):
            return earlier.call
        ruling = await self._admit(context, call)
        if ruling.refusal is not None:
            raise Blocked(ruling.decision)
        return ruling.call

    async def _missed_by_name(self, call: Event) -> str | None:
        """Says so if a policy picks this tool by its bare name, and so would miss it in its namespace."""
        bare_name = self.tool.name
        if bare_name == self.run_name or any(getattr(t, "qualified_name", "") == bare_name for t in self.agent.tools):
            return None
        bare_call = Event.tool_call(call._turn, bare_name, call["data"]["arguments"])
        consulted = []
        for event in (call, bare_call):
            decision = (await self._gate.preview(event)).decision
            consulted.append({step["policy"] for step in decision.policies})
        missing = sorted(consulted[1] - consulted[0])
        if not missing:
            return None
        remedy = f"Add `{self.run_name}` to its `tools`."
        return f"The policy `{missing[0]}` is for `{bare_name}`, and would miss this tool. {remedy}"

    async def _event_for(self, context: ToolContext[Any], arguments: str) -> Event:
        """Returns the event for the context's call, whose arguments are still JSON text."""
        return await self._event(context, parse_arguments(arguments), context.tool_call_id)


class _CustomHooks(_Hooks):
    """A custom tool takes text, which policies see as the argument `input`. It has no guardrails."""

    def build(self) -> Tool:
        tool: CustomTool = copy.copy(self.tool)
        tool.on_invoke_tool = self.invoke
        tool.runtime_needs_approval = lambda: self.needs_approval  # type: ignore[method-assign]
        # Its own handler must not answer callward's questions, which are for a person.
        tool.runtime_on_approval = lambda: self.on_approval  # type: ignore[method-assign]
        return tool

    async def needs_approval(self, context: RunContextWrapper[Any], text: str, call_id: str) -> bool:
        call = await self._event(context, {"input": text}, call_id)
        return await self._needs_pause(context, call, self.tool.runtime_needs_approval(), "input")

    async def on_approval(self, context: RunContextWrapper[Any], item: Any) -> Any:
        own_handler = self.tool.runtime_on_approval()
        session = self._gate.turn(context, self.agent.name).session
        question = await self._gate.off_loop(approval_of, self._gate.host, session, item)
        if own_handler is None or question is not None:
            return {}
        answer = own_handler(context, item)
        return await answer if inspect.isawaitable(answer) else answer

    async def invoke(self, context: ToolContext[Any], text: str) -> str:
        ruling = await self._admit(context, await self._event(context, {"input": text}, context.tool_call_id))
        if ruling.refusal is not None:
            return ruling.refusal
        try:
            with running(ruling.call):
                result = self.tool.on_invoke_tool(context, ruling.arguments["input"])
                result = await result if inspect.isawaitable(result) else result
        except Exception as error:
            failure = await self._gate.review_error(ruling.call, error)
        else:
            return (await self._gate.review(ruling.call, str(result))).text
        raise failure


def _rules(approval: Approval) -> set[tuple[str, str]]:
    return {(ask["policy"], ask["rule"]) for ask in approval.asks}


def _runs_guardrails_before_pausing(context: ToolContext[Any]) -> bool:
    execution = context.run_config.tool_execution if context.run_config else None
    return bool(execution and execution.pre_approval_tool_input_guardrails)


def _is_content(value: Any) -> bool:
    """Whether it is one or more of the SDK's texts, images and files."""
    parts = value if isinstance(value, list) else [value]
    return bool(parts) and all(
        isinstance(part, dict) and part.get("type") in ("text", "image", "file") for part in parts
    )
