"""What the adapters share: finding a step's turn, judging the step, and wording the outcome.

An adapter only translates between this and its framework.
"""

import asyncio
import contextlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from . import _json
from ._decorator import refuse_borrowed_answer
from ._errors import ApprovalError, Blocked, CallwardError, NoTurnError, ToolError, describe
from ._event import Event, Phase
from ._host import Host
from ._turn import Turn
from ._values import Answer, Approval, Decision

R = TypeVar("R")

TurnSource = Turn | Callable[[Any], Turn] | None
"""A turn, a function from the framework's context to one, or None for that of `with turn:`."""


class StepTurn(Turn):
    """The turn of one step: the caller's turn, with what the framework shows of the step."""

    def __init__(self, context: Mapping[str, Any], base: Turn, is_nested: bool, tool: str | None = None) -> None:
        super().__init__(context)
        self.base = base
        self.is_nested = is_nested
        """Whether the agent works for a tool, so that its prompt and its answer are not a person's."""
        self.tool = tool
        """The tool that runs in this turn, if any."""
        self.is_running = True

    def with_agents(self, agents: Sequence[str]) -> "StepTurn":
        return StepTurn({**self._context, "agents": list(agents)}, self.base, self.is_nested)


@dataclass(frozen=True)
class Ruling:
    """What is to become of a tool call."""

    call: Event
    """The call as it was judged."""
    decision: Decision

    @property
    def refusal(self) -> str | None:
        """What to tell the model in place of running the tool, or None if the tool may run."""
        return None if self.decision.allowed else explain(self.decision)

    @property
    def arguments(self) -> Any:
        return self.call["data"]["arguments"]

    @property
    def is_changed(self) -> bool:
        return self.decision.data is not None

    @property
    def is_ask(self) -> bool:
        return self.decision.result == "ASK"

    @property
    def question(self) -> dict[str, Any] | None:
        """What to show a person, if the run should pause for them."""
        if self.decision.approval is None:
            return None
        return {
            "approval": self.decision.approval.id,
            "reason": self.decision.reason,
            "tool": self.call["data"]["name"],
            "call_id": self.call["call_id"],
        }


@dataclass(frozen=True)
class Outcome:
    """What the model may read of a tool's result."""

    value: Any
    """The tool's own result, or else the replacement or the refusal."""
    decision: Decision

    @property
    def is_withheld(self) -> bool:
        return not self.decision.allowed

    @property
    def is_changed(self) -> bool:
        return self.is_withheld or self.decision.data is not None

    @property
    def text(self) -> str:
        return as_text(self.value)


class Gate:
    """Judges one framework's steps.

    Its methods are async so that an adapter is written once. With `blocks` they never suspend, so
    they can be run without an event loop.
    """

    def __init__(self, host: Host, turn: TurnSource, harness: str, *, blocks: bool = False) -> None:
        if not (turn is None or isinstance(turn, Turn) or callable(turn)):
            raise TypeError(f"`turn` is a callward.Turn or a function that returns one, not {type(turn).__name__}")
        self.host = host
        self.source = turn
        self._harness = harness
        self._blocks = blocks

    def turn(
        self, context: Any, agent: str | None, *, model: str | None = None, usage: Mapping[str, int] | None = None
    ) -> StepTurn:
        """Returns the turn that this agent acts in. An agent that runs within a tool gets that tool's."""
        bound = Turn.current()
        tool_turn = bound if isinstance(bound, StepTurn) and bound.tool else None
        base = self._base_turn(context, bound, tool_turn)
        fields = base.to_dict()
        is_nested = tool_turn is not None and tool_turn.session == base.session
        if tool_turn and is_nested:
            fields["agents"] = list(tool_turn.child(agent or str(tool_turn.tool)).agents)
            if not tool_turn.is_running:
                fields["background"] = True
            fields["interactive"] = base.is_interactive and tool_turn.is_interactive
        elif agent:
            fields["agents"] = [*base.agents[:-1], agent]
        fields["harness"] = fields.get("harness") or self._harness
        if model:
            fields["model"] = model
        if usage:
            # The caller's totals may cover the whole session, and the framework's only this run.
            fields["usage"] = {**usage, **(fields.get("usage") or {})}
        return StepTurn(fields, base, is_nested)

    def _base_turn(self, context: Any, bound: Turn | None, tool_turn: StepTurn | None) -> Turn:
        if tool_turn and tool_turn.is_running:
            is_unattended = isinstance(self.source, Turn) and not self.source.is_interactive
            return tool_turn.base.replace(interactive=False) if is_unattended else tool_turn.base
        # A task that a tool left behind may since have taken up another session's work.
        turn = self.source(context) if callable(self.source) else self.source
        turn = turn or (tool_turn.base if tool_turn else bound)
        if turn is None:
            raise NoTurnError("Pass `turn` to guard(), or run the agent within `with turn:`.")
        return turn

    async def admit(self, call: Event, *, waits: bool = True) -> Ruling:
        """Judges and counts a call that is about to run. With `waits`, an ASK goes to the host's approver."""
        if self.source is None:
            refuse_borrowed_answer(self.host, call)
        return _ruling(call, await (self._settle(call) if waits else self._evaluate(call)))

    async def preview(self, call: Event) -> Ruling:
        """Says what `admit` would, and counts nothing."""
        run = await self.off_loop(self.host.dry_run, call)
        return _ruling(call, run.decision)

    async def resume(
        self, call: Event, approval_id: str | None, answer: Answer | None, *, waits: bool = True
    ) -> Ruling:
        """Admits a call that was paused, given the answer that the framework brought, if any.

        A no holds even if the policies would no longer ask.
        """
        approval = await self.answer(approval_id, answer) if approval_id else None
        if approval and approval.status == "rejected":
            answer = Answer(False, message=approval.message)
        if answer and not answer.approved and (await self.preview(call)).decision.cause != "rejected":
            reason = f"A person rejected this call. {answer.message or ''}".strip()
            return Ruling(call, await self.refuse(call, reason))
        return await self.admit(call, waits=waits)

    async def answer(self, approval_id: str, answer: Answer | None) -> Approval | None:
        """Records an answer that was given to the framework, and returns the approval as it then is.

        A yes never reverses a no that was given elsewhere.
        """
        approval = await self.off_loop(self.host.store.approval, approval_id)
        if approval is None or answer is None:
            return approval
        if approval.status == "pending" or (approval.status == "approved" and not answer.approved):
            return await self.off_loop(self.host.store.answer, approval_id, answer)
        return approval

    async def approval_of(self, session: str, call_id: str | None) -> Approval | None:
        """Returns the newest approval about this call."""
        return await self.off_loop(find_approval, self.host, session, call_id)

    async def review(self, call: Event, result: Any, *, is_error: bool = False) -> Outcome:
        """Judges the result of a call that was admitted."""
        decision = await self._settle(call.result(_json.readable(result), is_error=is_error))
        if not decision.allowed:
            return Outcome(f"The tool ran, and its result is withheld. {explain(decision)}", decision)
        return Outcome(result if decision.data is None else decision.data.get("result"), decision)

    async def review_error(self, call: Event, error: Exception) -> Exception:
        """Judges a tool's exception, and returns the one to raise in its place."""
        outcome = await self.review(call, describe(error), is_error=True)
        return ToolError(outcome.text) if outcome.is_changed else error

    async def check_text(self, turn: StepTurn, phase: Phase, text: str, *, can_replace: bool = True) -> str:
        """Judges a request or an answer, and returns the text to go on with.

        Raises:
            Blocked: The run must end.
        """
        if turn.is_nested:
            # It is judged as the call that started this agent, or as that call's result.
            return text
        data = await self._check(Event(turn, phase, text), can_replace)
        if data is None:
            return text
        return as_text(data.get("user_content", data) if isinstance(data, dict) else data)

    async def check_model_request(self, turn: Turn, messages: Sequence[tuple[str, str]]) -> None:
        """Judges a conversation, as the role and the text of each message, on its way to a model."""
        listed = [{"role": role, "text": text} for role, text in messages]
        await self._check(Event(turn, "llm_request", {"model": turn._context.get("model"), "messages": listed}), False)

    async def check_model_response(self, turn: Turn, text: str, tools: Sequence[str]) -> None:
        """Judges what a model said, and the names of the tools that it calls."""
        data = {"model": turn._context.get("model"), "text": text, "tools": list(tools)}
        await self._check(Event(turn, "llm_response", data), False)

    async def refuse(self, event: Event, reason: str) -> Decision:
        """Records that a step does not go ahead, for a reason that is not a policy's verdict."""
        text = _json.encode(event).decode()
        await self.off_loop(lambda: self.host.store._call("record_refusal", event=text, reason=reason))
        return Decision("DENY", "refused", id="", revision="", reason=reason)

    async def off_loop(self, work: Callable[..., R], *args: Any) -> R:
        return work(*args) if self._blocks else await asyncio.to_thread(work, *args)

    async def _check(self, event: Event, can_replace: bool) -> Any:
        decision = await self._settle(event)
        if not decision.allowed:
            raise Blocked(decision)
        if decision.data is not None and not can_replace:
            reason = f"A policy changed this `{event['type']}`, and the framework cannot use the change."
            raise Blocked(await self.refuse(event, reason))
        return decision.data

    async def _settle(self, event: Event) -> Decision:
        return self.host.settle(event) if self._blocks else await self.host.settle_async(event)

    async def _evaluate(self, event: Event) -> Decision:
        return self.host.evaluate(event) if self._blocks else await self.host.evaluate_async(event)


def tool_call(
    turn: Turn,
    name: str,
    arguments: Any,
    call_id: str | None,
    *,
    schema: Mapping[str, Any] | None = None,
    server: str | None = None,
    keeps_id: bool = True,
) -> Event:
    """Returns a call's event, with the defaults of the schema's top-level properties filled in.

    Without `keeps_id` a retry gets a new id, so an approval must not be bound to this one.
    """
    if schema and isinstance(arguments, dict):
        properties = schema.get("properties") or {}
        defaults = {
            key: part["default"] for key, part in properties.items() if isinstance(part, dict) and "default" in part
        }
        arguments = {**defaults, **arguments}
    data = {"name": name, "arguments": arguments, "server": server}
    ids: dict[str, Any] = {"call_id": call_id} if keeps_id else {"record_id": call_id}
    return Event(turn, "tool_call", data, input_schema=schema, **ids)


@contextlib.contextmanager
def running(call: Event) -> Iterator[None]:
    """Binds a call's turn while its tool runs, for the guarded functions and agents that it starts."""
    turn = call._turn
    base, is_nested = (turn.base, turn.is_nested) if isinstance(turn, StepTurn) else (turn, False)
    tool_turn = StepTurn(turn._context, base, is_nested, call["data"]["name"])
    try:
        with tool_turn:
            yield
    finally:
        tool_turn.is_running = False


def find_approval(host: Host, session: str, call_id: str | None) -> Approval | None:
    for approval in reversed(host.store.approvals()):
        if approval.type == "tool_call" and approval.session == session and approval.call_id == call_id:
            return approval
    return None


def stored_answer(host: Host, approval_id: str) -> Answer | None:
    """Returns the answer that an approval has been given, or None while it waits for one."""
    approval = host.store.approval(approval_id)
    if approval is None or approval.status == "expired":
        return Answer(False, message="Nobody answered before the approval expired or was withdrawn.")
    if approval.status == "pending":
        return None
    return Answer(approval.status == "approved", by=approval.answered_by, message=approval.message)


def withdraw(host: Host, approval_id: str) -> None:
    """Takes back a question that nobody will answer now."""
    with contextlib.suppress(ApprovalError):
        host.store.revoke(approval_id)


def require_pending_approvals(host: Host) -> None:
    if host._runtime_asks:
        raise CallwardError("An adapter keeps its questions in the store, so give it a host without `runtime_asks`.")


def unseen(what: str, why: str) -> CallwardError:
    """The error for a tool that the adapter cannot judge."""
    return CallwardError(f"{what} cannot be guarded: {why}. Take it out, or name it in `unguarded`.")


def token_usage(input_tokens: int | None, output_tokens: int | None) -> dict[str, int]:
    used_in, used_out = input_tokens or 0, output_tokens or 0
    return {"input_tokens": used_in, "output_tokens": used_out, "total_tokens": used_in + used_out}


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(_json.readable(value), ensure_ascii=False)


def _ruling(call: Event, decision: Decision) -> Ruling:
    return Ruling(call.as_judged(decision), decision)


def explain(decision: Decision) -> str:
    """Says why a step does not go ahead, and how it may."""
    if decision.approval:
        return f"{decision.reason} A person must approve this first (approval {decision.approval.id})."
    return str(decision.reason)
