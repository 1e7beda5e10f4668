"""What the adapters share: judging each kind of step, and wording the outcome.

An adapter only translates between this and its framework.
"""

import asyncio
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from . import _calls, _json
from ._decorator import refuse_borrowed_answer
from ._errors import ApprovalError, Blocked, CallwardError, ToolError, describe
from ._event import Event, Phase
from ._host import Approver, Host
from ._step_turn import StepTurn, TurnSource, find_turn
from ._turn import Turn
from ._values import Answer, Approval, Decision

R = TypeVar("R")


@dataclass(frozen=True)
class Ruling:
    """What is to become of a tool call."""

    call: Event
    """The call as it was judged."""
    decision: Decision
    pending: str | None = None
    """In a preview, the id of the approval that already waits for this very call."""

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
            "call_id": self.call["call_id"] or self.call.get("record_id"),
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
        return find_turn(self.source, context, agent, {"harness": self._harness, "model": model, "usage": usage})

    async def admit(self, call: Event, *, waits: bool = True, approver: Approver | None = None) -> Ruling:
        """Judges and counts a call that is about to run. With `waits`, an ASK goes to this approver or the host's."""
        if self.source is None:
            refuse_borrowed_answer(self.host, call)
        if approver:
            decision = await self.host._settle_async_with(call, approver)
        else:
            decision = await (self._settle(call) if waits else self._evaluate(call))
        return Ruling(call.as_judged(decision), decision)

    async def preview(self, call: Event) -> Ruling:
        """Says what `admit` would, and counts nothing."""
        run = await self.off_loop(self.host.dry_run, call)
        return Ruling(call.as_judged(run.decision), run.decision, run.pending)

    async def needs_answer(self, call: Event, preview: Ruling) -> bool:
        """Whether a call that could pause has a question which no answer covers, under its id or without one."""
        return preview.is_ask and (await self.preview(_calls.unbound(call))).is_ask

    async def admit_or_ask(self, call: Event) -> Ruling:
        """Admits a call that can pause. The ruling has a question if it must."""
        preview = await self.preview(call)
        is_answered = preview.is_ask and not await self.needs_answer(call, preview)
        return await self.admit(_calls.unbound(call) if is_answered else call)

    async def admit_now(self, call: Event, answer: Answer | None, *, was_paused: bool, waits: bool = True) -> Ruling:
        """Admits a call that cannot pause under its id, or not again. `answer` is the framework's about it.

        A yes goes only to the question that already waits for this very call. Any new one is unbound.
        """
        preview = await self.preview(call)
        approval_id = preview.pending
        if was_paused and approval_id is None:
            earlier = await self.approval_of(call._turn.session, call["call_id"], preview.arguments)
            is_no = earlier and (earlier.status == "rejected" or (answer and not answer.approved))
            approval_id = earlier.id if earlier and is_no else None
        if preview.is_ask and approval_id is None:
            call = _calls.unbound(call)
        ruling = await self.resume(call, approval_id, answer, waits=waits)
        if ruling.question is None or call["call_id"] is None:
            return ruling
        await self.off_loop(_calls.withdraw, self.host, ruling.question["approval"])
        return await self.admit(_calls.unbound(call), waits=waits)

    async def may_go_on(self, call: Event) -> Ruling | None:
        """Returns the ruling for a call that was counted before an agent within it paused, or None if there is none.

        A policy's DENY may be the call's own count at work, so it holds only if the policies have changed since.
        """
        filters = {"session": call._turn.session, "tool": call["data"]["name"], "result": "ALLOW"}
        records = await self.off_loop(lambda: self.host.store.records(**filters))
        own = [each for each in records if (each["type"], each.get("call_id")) == ("tool_call", call["call_id"])]
        preview = await self.preview(call)
        decision = preview.decision
        may_be_its_count = decision.cause == "policy" and any(each["revision"] == decision.revision for each in own)
        return preview if own and (decision.result != "DENY" or may_be_its_count) else None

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
        answerable = ("pending",) if answer.approved else ("pending", "approved")
        if approval.status not in answerable:
            return approval
        request = {**answer._to_json(), "id": approval_id, "unless_answered": answer.approved}
        try:
            await self.off_loop(lambda: self.host.store._call("answer", **request))
        except ApprovalError:
            # Someone else may have answered just now. If not, the answer itself was refused.
            if await self.off_loop(_calls.stored_answer, self.host, approval_id) is None:
                raise
        return await self.off_loop(self.host.store.approval, approval_id)

    async def approval_of(self, session: str, call_id: str | None, arguments: Any) -> Approval | None:
        """Returns the newest approval about this call."""
        return await self.off_loop(_calls.find_approval, self.host, session, call_id, arguments)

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
        return text if data is None else text_of(data)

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


def require_pending_approvals(host: Host) -> None:
    if host._runtime_asks:
        raise CallwardError("An adapter keeps its questions in the store, so give it a host without `runtime_asks`.")


def unseen(what: str, why: str) -> CallwardError:
    """The error for a tool that the adapter cannot judge."""
    return CallwardError(f"{what} cannot be guarded: {why}. Take it out, or name it in `unguarded`.")


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(_json.readable(value), ensure_ascii=False)


def text_of(data: Any) -> str:
    """Returns the text of a request's or an answer's payload."""
    return as_text(data.get("user_content", data) if isinstance(data, dict) else data)


def explain(decision: Decision) -> str:
    """Says why a step does not go ahead, and how it may."""
    if decision.approval:
        return f"{decision.reason} A person must approve this first (approval {decision.approval.id})."
    return str(decision.reason)
