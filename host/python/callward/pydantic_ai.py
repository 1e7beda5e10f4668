"""Guards an agent of Pydantic AI.

An ASK becomes one of the approvals in the run's `DeferredToolRequests`. A DENY becomes a
`ToolFailed`, which uses up no retry.
"""

import dataclasses
import decimal
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Secret, SecretBytes, SecretStr, ValidationError
from pydantic_ai import (
    ApprovalRequired,
    CallToolsNode,
    DeferredToolRequests,
    DeferredToolResults,
    ModelRetry,
    RunContext,
    ToolApproved,
    ToolDenied,
    ToolFailed,
    ToolReturn,
    UserPromptNode,
)
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart, ToolReturnPart, is_multi_modal_content
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.output import OutputContext
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool, WrapperToolset
from pydantic_core import to_jsonable_python

from . import _gate, _json
from ._errors import Blocked
from ._event import Event
from ._gate import Gate, Ruling, StepTurn, TurnSource
from ._host import Host
from ._tool import is_pause
from ._values import Answer

__all__ = ["Guard", "guard"]

# The key of callward's question in a deferred call's metadata.
_QUESTION = "callward"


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

    def answered(self, requests: DeferredToolRequests) -> DeferredToolResults:
        """Returns the answers that were given to the store, such as from the command line.

        A call that still waits is left out, as is one that only its tool asked about.
        """
        results = DeferredToolResults(metadata=requests.metadata)
        for call in requests.approvals:
            question = requests.metadata.get(call.tool_call_id, {}).get(_QUESTION)
            if question and (answer := _gate.stored_answer(self._gate.host, question["approval"])):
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
        return _GuardedToolset(toolset, self._gate)

    async def before_node_run(self, ctx: RunContext[Any], *, node: Any) -> Any:
        if isinstance(node, UserPromptNode) and node.user_prompt is not None:
            node.user_prompt = await self._check_prompt(_turn(self._gate, ctx), node.user_prompt)
        if isinstance(node, CallToolsNode):
            for call_id, result in (node.tool_call_results or {}).items():
                if isinstance(result, ToolDenied):
                    await self._pass_on_denial(ctx, call_id, result.message)
        return node

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        # A handler that answers within the run leaves no other sign of its no.
        for part in request_context.messages[-1].parts:
            if isinstance(part, ToolReturnPart) and part.outcome == "denied":
                await self._pass_on_denial(ctx, part.tool_call_id, part.model_response_str())
        offered = request_context.model_request_parameters
        for native in offered.native_tools:
            if native.kind not in self._unguarded and native not in self._unguarded and native.kind != "tool_search":
                raise _gate.unseen(f"The native tool `{native.kind}`", "the model's provider runs it")
        for tool in offered.function_tools:
            if tool.kind == "external" and tool.name not in self._unguarded:
                raise _gate.unseen(f"The external tool `{tool.name}`", "it runs outside the agent")
        instructions = [("system", part.content) for part in offered.instruction_parts or ()]
        turn = _turn(self._gate, ctx, request_context.model.model_name)
        await self._gate.check_model_request(turn, [*instructions, *_messages(request_context.messages)])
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
            await self._admit_output_function(turn, str(name), output)
        answer = await handler(output)
        text = await self._gate.check_text(turn, "response", _gate.as_text(answer), can_replace=isinstance(answer, str))
        return text if isinstance(answer, str) else answer

    async def _pass_on_denial(self, ctx: RunContext[Any], call_id: str, message: str) -> None:
        if approval := await self._gate.approval_of(_turn(self._gate, ctx).session, call_id):
            await self._gate.answer(approval.id, Answer(False, message=message))

    async def _admit_output_function(self, turn: StepTurn, name: str, output: Any) -> None:
        shown = _plain(output)
        call = _gate.tool_call(turn, name, shown if isinstance(shown, dict) else {"output": shown}, None)
        ruling = await self._gate.admit(call)
        if ruling.refusal is not None:
            raise ModelRetry(ruling.refusal)
        if ruling.is_changed:
            raise Blocked(await self._gate.refuse(call, "A policy changed an output function's call, which cannot be."))

    async def _check_prompt(self, turn: StepTurn, prompt: str | Sequence[Any]) -> str | Sequence[Any]:
        if isinstance(prompt, str):
            return await self._gate.check_text(turn, "request", prompt)
        text = _text(prompt)
        judged = await self._gate.check_text(turn, "request", text)
        return prompt if judged == text else [judged, *(part for part in prompt if not _text([part]))]


@dataclass
class _GuardedToolset(WrapperToolset[Any]):
    gate: Gate

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        turn = _turn(self.gate, ctx)
        # An agent that works for a tool has nobody to hand its deferred calls to.
        can_pause = not turn.is_nested
        schema = tool.tool_def.parameters_json_schema
        shown = _as_the_model_gives(tool_args, tool)
        call = _gate.tool_call(turn, name, shown, ctx.tool_call_id, schema=schema, keeps_id=can_pause)
        ruling = await (self._resume(call) if ctx.tool_call_approved else self.gate.admit(call))
        if ruling.question and can_pause:
            raise ApprovalRequired({_QUESTION: ruling.question})
        if ruling.refusal is not None:
            raise ToolFailed(ruling.refusal)
        if ruling.is_changed:
            tool_args = tool.args_validator.validate_json(
                _json.encode(ruling.arguments), context=ctx.validation_context
            )

        try:
            with _gate.running(ruling.call):
                result = await self.wrapped.call_tool(name, tool_args, ctx, tool)
        except (ModelRetry, ToolFailed) as error:
            outcome = await self.gate.review(ruling.call, error.message, is_error=True)
            kind = ToolFailed if outcome.is_withheld or isinstance(error, ToolFailed) else ModelRetry
            failure: Exception = kind(outcome.text) if outcome.is_changed else error
        except Exception as error:
            if is_pause(error):
                raise
            failure = await self.gate.review_error(ruling.call, error)
        else:
            return await self._review(ruling.call, result)
        raise failure

    async def _resume(self, call: Event) -> Ruling:
        """Admits a call that the run was told to approve. Its arguments may have been edited with that yes."""
        asked = await self.gate.approval_of(call._turn.session, call["call_id"])
        if asked is None or asked.status != "pending":
            return await self.gate.resume(call, asked.id if asked else None, None)
        ruling = await self.gate.admit(call, waits=False)
        if ruling.question and ruling.question["approval"] == asked.id:
            return await self.gate.resume(call, asked.id, Answer(True))
        await self.gate.off_loop(_gate.withdraw, self.gate.host, asked.id)
        return ruling

    async def _review(self, call: Event, result: Any) -> Any:
        """Judges all that the model would read. Images and files are passed on beside a replacement."""
        value, extra = (result.return_value, result.content) if isinstance(result, ToolReturn) else (result, None)
        parts = [*_as_list(value), *_as_list(extra or [])]
        media = [part for part in parts if is_multi_modal_content(part)]
        shown = [part for part in parts if not is_multi_modal_content(part)] if media or extra else value
        outcome = await self.gate.review(call, shown)
        if outcome.is_withheld:
            raise ToolFailed(outcome.text)
        if not outcome.is_changed:
            return result
        if isinstance(result, ToolReturn):
            return dataclasses.replace(result, return_value=outcome.value, content=media or None)
        return ToolReturn(outcome.value, content=media) if media else outcome.value


def _turn(gate: Gate, ctx: RunContext[Any], model: str | None = None) -> StepTurn:
    usage = _gate.token_usage(ctx.usage.input_tokens, ctx.usage.output_tokens)
    return gate.turn(ctx, ctx.agent.name if ctx.agent else None, model=model or ctx.model.model_name, usage=usage)


def _as_the_model_gives(arguments: dict[str, Any], tool: ToolsetTool[Any]) -> Any:
    """Returns validated arguments in the shape of the tool's schema, which flattens a lone model."""
    shown = _plain(arguments)
    if len(arguments) != 1 or list(tool.tool_def.parameters_json_schema.get("properties", {})) == list(arguments):
        return shown
    ((name, value),) = arguments.items()
    if isinstance(value, BaseModel) or dataclasses.is_dataclass(value):
        return shown[name]
    if not isinstance(value, dict):
        return shown
    try:
        validated = tool.args_validator.validate_python(value)
    except ValidationError:
        return shown
    return shown[name] if validated != value and list(validated) == [name] else shown


def _plain(value: Any) -> Any:
    """Converts as Pydantic does, but a Decimal stays a number, and no value is hidden or rounded."""
    if isinstance(value, BaseModel):
        aliases = {name: field.alias or name for name, field in type(value).model_fields.items()}
        fields = {aliases.get(name, name): _plain(field) for name, field in value}
        return fields["root"] if value.__pydantic_root_model__ else fields
    if dataclasses.is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, dict):
        return {to_jsonable_python(key): _plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_plain(item) for item in value]
    if isinstance(value, (set, frozenset)):
        return [_plain(item) for item in sorted(value, key=repr)]
    if isinstance(value, (Secret, SecretStr, SecretBytes)):
        return _plain(value.get_secret_value())
    return value if isinstance(value, (decimal.Decimal, bytes, float)) else to_jsonable_python(value)


def _messages(messages: Sequence[ModelMessage]) -> list[tuple[str, str]]:
    roles = {"system-prompt": "system", "user-prompt": "user"}
    listed = []
    for part in (part for message in messages for part in message.parts):
        if isinstance(part, ToolReturnPart):
            listed.append(("tool", part.model_response_str()))
        elif isinstance(part, TextPart):
            listed.append(("assistant", part.content))
        elif part.part_kind in roles:
            listed.append((roles[part.part_kind], _text(_as_list(getattr(part, "content", "")))))
    return listed


def _text(parts: Sequence[Any]) -> str:
    texts = (getattr(part, "content", part) for part in parts)
    return "\n".join(text for text in texts if isinstance(text, str))


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, (list, tuple)) else [value]
