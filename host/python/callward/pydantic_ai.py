"""Guards an agent of Pydantic AI.

An ASK becomes one of the approvals in the run's `DeferredToolRequests`. A DENY becomes a
`ToolFailed`, which uses up no retry.
"""

import dataclasses
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from typing import Any

from pydantic_ai import (
    ApprovalRequired,
    CallDeferred,
    CallToolsNode,
    DeferredToolRequests,
    DeferredToolResults,
    ModelRequestNode,
    ModelRetry,
    RunContext,
    ToolApproved,
    ToolDenied,
    ToolFailed,
    ToolReturn,
    UserPromptNode,
)
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.output import OutputContext
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool, WrapperToolset

from . import _calls, _gate, _json
from . import _pydantic_arguments as _arguments
from . import _pydantic_parts as _parts
from ._errors import Blocked
from ._event import Event
from ._gate import Gate, Ruling
from ._host import Host
from ._requests import check_requests
from ._step_turn import StepTurn, TurnSource, running, token_usage
from ._tool import is_pause
from ._values import Answer

__all__ = ["Guard", "guard"]

# The key of callward's question in a deferred call's metadata.
_QUESTION = "callward"

_HOW_TO_ANSWER = "This call is asked about again. Send your answer with `metadata=requests.metadata`."


def guard(host: Host, turn: TurnSource = None, *, unguarded: Collection[object] = ()) -> "Guard":
    """Returns a capability for an `Agent`, whose `output_type` must include `DeferredToolRequests`.

    Args:
        turn: A turn, or a function from the `RunContext` to one. Without it, run the agent within
            `with turn:`.
        unguarded: The names of external tools and output functions, and the kinds of native tool,
            to leave as they are.
    """
    _gate.require_pending_approvals(host)
    return Guard(Gate(host, turn, "pydantic-ai"), list(unguarded))


@dataclass
class Guard(AbstractCapability[Any]):
    """The capability that `guard` returns."""

    _gate: Gate
    _unguarded: list[object]
    _deferred: dict[str, Event] = dataclasses.field(default_factory=dict)
    """The calls of one run whose results will not come from their tools, by their ids."""

    def answered(self, requests: DeferredToolRequests) -> DeferredToolResults:
        """Returns the answers that were given to the store, such as from the command line.

        A call that still waits is left out, as is one that only its tool asked about.
        """
        results = DeferredToolResults(metadata=requests.metadata)
        for call in requests.approvals:
            named = _named_approval(requests.metadata.get(call.tool_call_id))
            if named and (answer := _calls.stored_answer(self._gate.host, named)):
                denial = ToolDenied(answer.message) if answer.message else ToolDenied()
                results.approvals[call.tool_call_id] = ToolApproved() if answer.approved else denial
        return results

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_ordering(self) -> CapabilityOrdering:
        # So no other capability can change what was judged.
        return CapabilityOrdering(position="innermost")

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        return _GuardedToolset(toolset, self._gate, self._deferred)

    async def for_run(self, ctx: RunContext[Any]) -> "Guard":
        return dataclasses.replace(self, _deferred={})

    async def before_node_run(self, ctx: RunContext[Any], *, node: Any) -> Any:
        if isinstance(node, UserPromptNode):
            await self._check_requests(ctx, node)
        elif isinstance(node, CallToolsNode):
            await self._note_results(ctx, node)
        elif isinstance(node, ModelRequestNode):
            node.request.parts = [await self._review_late(ctx, part) for part in node.request.parts]
        return node

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        offered = request_context.model_request_parameters
        for native in offered.native_tools:
            if native.kind not in self._unguarded and native not in self._unguarded and native.kind != "tool_search":
                raise _gate.unseen(f"The native tool `{native.kind}`", "the model's provider runs it")
        for tool in offered.function_tools:
            if tool.kind == "external" and tool.name not in self._unguarded:
                raise _gate.unseen(f"The external tool `{tool.name}`", "it runs outside the agent")
        messages = [(role, _parts.text_of(part)) for role, part in _parts.with_roles(request_context.messages)]
        instructions = [("system", part.content) for part in offered.instruction_parts or ()]
        turn = _turn(self._gate, ctx, request_context.model.model_name)
        await self._gate.check_model_request(turn, [*instructions, *messages])
        return request_context

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        turn = _turn(self._gate, ctx, request_context.model.model_name)
        await self._gate.check_model_response(
            turn, response.text or "", [call.tool_name for call in response.tool_calls]
        )
        return response

    async def wrap_output_process(
        self, ctx: RunContext[Any], *, output_context: OutputContext, output: Any, handler: Any
    ) -> Any:
        """Judges an output function as a call that cannot pause, and then the answer."""
        name = output_context.function_name
        if ctx.partial_output:
            # A streamed run calls an output function on each piece, before the call is whole.
            if output_context.has_function and name not in self._unguarded:
                raise _gate.unseen(f"The output function `{name}`", "a streamed run calls it on partial output")
            return await handler(output)
        turn = _turn(self._gate, ctx)
        if output_context.has_function and name not in self._unguarded:
            call = await self._admit_output_function(turn, str(name), output)
            answer = await _run_tool(self._gate, call, lambda: handler(output))
        else:
            answer = await handler(output)
        text = await self._gate.check_text(turn, "response", _gate.as_text(answer), can_replace=isinstance(answer, str))
        if not isinstance(answer, str) or text == answer:
            return answer
        _parts.replace_answer(ctx.messages, text)
        return text

    async def _check_requests(self, ctx: RunContext[Any], node: UserPromptNode[Any, Any]) -> None:
        """Judges the prompt, and the user's part of the history, which is where a UI's adapter puts the prompt."""
        listed = _parts.with_roles(ctx.messages)
        messages = [(role, _parts.text_of(part)) for role, part in listed]
        if node.user_prompt is not None:
            messages.append(("user", _parts.text_of(node.user_prompt)))
        elif node.deferred_tool_results is not None:
            messages.append(("tool", ""))
        prompts = [node.user_prompt, *(part for role, part in listed if role == "user")]
        turn = _turn(self._gate, ctx).of_request(
            has_outside_content=any(map(_parts.has_attachment, prompts)),
            has_relayed_text=_parts.ends_with_a_tools_text(ctx.messages),
        )
        for index, text in (await check_requests(self._gate, turn, messages)).items():
            if index < len(listed):
                _parts.replace_text(ctx.messages, listed[index][1], text)
            else:
                node.user_prompt = _parts.with_text(node.user_prompt, text)

    async def _note_results(self, ctx: RunContext[Any], node: CallToolsNode[Any, Any]) -> None:
        """Takes in what a run is resumed with, for the calls that will not reach their tools as they were asked."""
        turn = _turn(self._gate, ctx)
        for call in node.model_response.tool_calls:
            result = (node.tool_call_results or {}).get(call.tool_call_id, "skip")
            is_edited = isinstance(result, ToolApproved) and result.override_args is not None
            named = _named_approval((node.tool_call_metadata or {}).get(call.tool_call_id))
            if isinstance(result, ToolDenied) and named:
                await self._gate.answer(named, Answer(False, message=result.message))
            elif isinstance(result, ToolDenied) or is_edited:
                asked = await self._gate.approval_of(turn.session, call.tool_call_id, call.args_as_dict())
                if asked and isinstance(result, ToolDenied):
                    await self._gate.answer(asked.id, Answer(False, message=result.message))
                elif asked:
                    await self._gate.off_loop(_calls.withdraw, self._gate.host, asked.id)
            elif not isinstance(result, ToolApproved) and result != "skip":
                self._deferred[call.tool_call_id] = _calls.tool_call(
                    turn, call.tool_name, call.args_as_dict(), call.tool_call_id
                )

    async def _review_late(self, ctx: RunContext[Any], part: Any) -> Any:
        """Judges the result of a call that its tool deferred, and passes on the no of a handler within the run."""
        call_id = getattr(part, "tool_call_id", "")
        call = self._deferred.pop(call_id, None)
        if call is None:
            return part
        outcome = getattr(part, "outcome", "failed")
        if outcome == "denied":
            if asked := await self._gate.approval_of(call._turn.session, call_id, call["data"]["arguments"]):
                await self._gate.answer(asked.id, Answer(False, message=_parts.text_of(part)))
            return part
        reviewed = await self._gate.review(call, part.content, is_error=outcome != "success")
        return dataclasses.replace(part, content=reviewed.value) if reviewed.is_changed else part

    async def _admit_output_function(self, turn: StepTurn, name: str, output: Any) -> Event:
        shown = _arguments.plain(output)
        call = _calls.tool_call(turn, name, shown if isinstance(shown, dict) else {"output": shown}, None)
        ruling = await self._gate.admit(call)
        if ruling.refusal is not None:
            raise ModelRetry(ruling.refusal)
        if ruling.is_changed:
            raise Blocked(await self._gate.refuse(call, "A policy changed an output function's call, which cannot be."))
        return ruling.call


@dataclass
class _GuardedToolset(WrapperToolset[Any]):
    gate: Gate
    deferred: dict[str, Event]

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        turn = _turn(self.gate, ctx)
        call_id = str(ctx.tool_call_id)
        shown = _arguments.as_the_model_gives(tool_args, tool)
        call = _calls.tool_call(turn, name, shown, call_id, schema=_arguments.schema_of(tool))
        self.deferred.pop(call_id, None)
        ruling = await self._admit(call, ctx, turn)
        if ruling.question and not turn.is_nested:
            self.deferred[call_id] = ruling.call
            is_asked_again = ruling.call["call_id"] is None
            raise ApprovalRequired(
                {_QUESTION: {**ruling.question, "help": _HOW_TO_ANSWER} if is_asked_again else ruling.question}
            )
        if ruling.refusal is not None:
            raise ToolFailed(ruling.refusal)
        if ruling.is_changed:
            tool_args = tool.args_validator.validate_json(
                _json.encode(ruling.arguments), context=ctx.validation_context
            )
        try:
            result = await _run_tool(self.gate, ruling.call, lambda: self.wrapped.call_tool(name, tool_args, ctx, tool))
        except CallDeferred:
            self.deferred[call_id] = ruling.call
            raise
        return await self._review(ruling.call, result)

    async def _admit(self, call: Event, ctx: RunContext[Any], turn: StepTurn) -> Ruling:
        # An agent that works for a tool has nobody to hand its deferred calls to.
        if turn.is_nested:
            return await self.gate.admit(_calls.unbound(call))
        if not ctx.tool_call_approved:
            return await self.gate.admit_or_ask(call)
        # A later question about a call is unbound. A yes to it must name it, or an old yes could answer it.
        named = _named_approval(ctx.tool_call_metadata)
        if named and (await self.gate.preview(_calls.unbound(call))).pending == named:
            return await self.gate.resume(_calls.unbound(call), named, Answer(True))
        return await self.gate.admit_now(call, Answer(True), was_paused=True)

    async def _review(self, call: Event, result: Any) -> Any:
        """Judges all that the model would read. Images and files are passed on beside a replacement."""
        value, extra = (result.return_value, result.content) if isinstance(result, ToolReturn) else (result, None)
        parts = [*_parts.as_list(value), *_parts.as_list(extra or [])]
        media = [part for part in parts if _parts.is_media(part)]
        shown = (
            [_parts.as_read(part) for part in parts if not _parts.is_media(part)]
            if media or extra
            else _parts.as_read(value)
        )
        outcome = await self.gate.review(call, shown)
        if outcome.is_withheld:
            raise ToolFailed(outcome.text)
        if not outcome.is_changed:
            return result
        if isinstance(result, ToolReturn):
            return dataclasses.replace(result, return_value=outcome.value, content=media or None)
        return ToolReturn(outcome.value, content=media) if media else outcome.value


def _turn(gate: Gate, ctx: RunContext[Any], model: str | None = None) -> StepTurn:
    usage = token_usage(ctx.usage.input_tokens, ctx.usage.output_tokens)
    return gate.turn(ctx, ctx.agent.name if ctx.agent else None, model=model or ctx.model.model_name, usage=usage)


async def _run_tool(gate: Gate, call: Event, run: Callable[[], Awaitable[Any]]) -> Any:
    """Runs a tool in its call's turn, and judges its failure."""
    try:
        with running(call):
            return await run()
    except (ModelRetry, ToolFailed) as error:
        outcome = await gate.review(call, error.message, is_error=True)
        kind = ToolFailed if isinstance(error, ToolFailed) else ModelRetry
        failure: Exception = kind(outcome.text) if outcome.is_changed else error
    except Exception as error:
        if is_pause(error):
            raise
        failure = await gate.review_error(call, error)
    # It is raised out here, so that a masked error does not keep the original as its context.
    raise failure


def _named_approval(metadata: Any) -> str | None:
    question = metadata.get(_QUESTION) if isinstance(metadata, dict) else None
    return question.get("approval") if isinstance(question, dict) else None
