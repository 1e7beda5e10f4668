"""Guards a client of the Claude Agent SDK.

An ASK goes to the client's `can_use_tool` if it has one, and otherwise defers the call, which ends
the run until it is resumed. A DENY becomes a hook's denial, whose reason the model reads.
"""

import copy
import dataclasses
import os
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from claude_agent_sdk import (
    ClaudeAgentOptions,
    HookMatcher,
    PermissionResultAllow,
    PermissionResultDeny,
    ToolPermissionContext,
)

from . import _calls, _claude_outputs, _gate
from ._errors import Blocked, CallwardError, describe
from ._event import Event
from ._gate import Gate, Ruling
from ._host import Host
from ._step_turn import StepTurn, TurnSource
from ._values import Answer, Approval

__all__ = ["guard"]

_Input = dict[str, Any]
_Output = dict[str, Any]

# A hook may wait for a person, so callward's own `ask_timeout` must be what ends the wait.
_HOOK_TIMEOUT_SECONDS = 7 * 24 * 3600

# What a background task or a sub-agent reports comes as a prompt, within one of these.
_RELAYED_TAGS = ("<task-notification", "<agent-message")
# So does what another session, or a service that sends events, says.
_OUTSIDE_TAGS = ("<teammate-message", "<cross-session-message", "<non-user-message", "<channel ")


def guard(options: ClaudeAgentOptions, host: Host, turn: TurnSource = None) -> ClaudeAgentOptions:
    """Guards these options in place, and returns them. Call it once they are otherwise complete.

    It turns on `verbatim_prompts`, since no hook sees the files that `@path` in a prompt attaches.

    Args:
        turn: A turn, or a function from a hook's input to one. Without it, start the client within
            `with turn:`.

    Raises:
        CallwardError: The options turn hooks off, or are guarded already.
    """
    _gate.require_pending_approvals(host)
    if "bare" in options.extra_args:
        raise CallwardError("A client with `--bare` cannot be guarded: it runs no hooks.")
    earlier = (hook for matcher in (options.hooks or {}).get("PreToolUse", ()) for hook in matcher.hooks)
    if any(getattr(hook, "__module__", None) == __name__ for hook in earlier):
        raise CallwardError("These options are guarded already. Make new ones for each turn.")
    hooks = _Hooks(Gate(host, turn, "claude-agent-sdk"), options)
    callbacks = {
        "UserPromptSubmit": hooks.prompt,
        "PreToolUse": hooks.call,
        "PreSkillShellCommand": hooks.skill_command,
        "PostToolUse": hooks.result,
        "PostToolUseFailure": hooks.failure,
        "PostToolBatch": hooks.batch,
        "Stop": hooks.answer,
    }
    matchers: dict[Any, list[HookMatcher]] = dict(options.hooks or {})
    for event, callback in callbacks.items():
        matcher = HookMatcher(hooks=[hooks.failing_closed(callback)], timeout=_HOOK_TIMEOUT_SECONDS, on_failure="block")
        matchers[event] = [*matchers.get(event, ()), matcher]
    options.hooks = matchers
    options.verbatim_prompts = True
    if options.can_use_tool:
        options.can_use_tool = hooks.can_use_tool
    return options


class _Hooks:
    def __init__(self, gate: Gate, options: ClaudeAgentOptions) -> None:
        self._gate = gate
        self._can_use_tool = options.can_use_tool
        self._model = options.model
        self._workspace = os.path.abspath(options.cwd or ".")
        self._home = options.env.get("HOME") or str(Path.home())
        # The calls that were admitted and have no result yet, by their ids.
        self._admitted: dict[str, Event] = {}
        # The sessions that hold a text which the model must not read, each with the reason.
        self._spoilt: dict[str, str] = {}

    def failing_closed(self, callback: Callable[[_Input], Awaitable[_Output]]) -> Any:
        """Claude Code would go on after a hook that raises, at least once the tool has run."""

        async def run(hook_input: _Input, *_: object) -> _Output:
            try:
                return await callback(hook_input)
            except Exception as error:
                reason = f"callward could not judge this step. {describe(error)}"
                event = hook_input["hook_event_name"]
                if event == "PreToolUse":
                    return _permission("deny", reason)
                if event.startswith("PostToolUse"):
                    self._spoilt[hook_input["session_id"]] = reason
                return _stop(reason) if event == "Stop" else {"decision": "block", "reason": reason}

        return run

    async def prompt(self, hook_input: _Input) -> _Output:
        if reason := self._spoilt.get(hook_input["session_id"]):
            return {"decision": "block", "reason": f"{reason} Start a new session."}
        prompt = hook_input["prompt"]
        turn = self._turn(hook_input).of_request(
            has_outside_content=any(tag in prompt for tag in _OUTSIDE_TAGS),
            has_relayed_text=any(tag in prompt for tag in _OUTSIDE_TAGS + _RELAYED_TAGS),
        )
        try:
            await self._gate.check_text(turn, "request", prompt, can_replace=False)
        except Blocked as blocked:
            return {"decision": "block", "reason": _gate.explain(blocked.decision)}
        return {}

    async def answer(self, hook_input: _Input) -> _Output:
        # A call that Claude Code refused by itself never has a result.
        self._admitted.clear()
        text = hook_input.get("last_assistant_message") or ""
        try:
            await self._gate.check_text(self._turn(hook_input), "response", text, can_replace=False)
        except Blocked as blocked:
            reason = _gate.explain(blocked.decision)
            # The model is told why and answers again, once.
            return _stop(reason) if hook_input.get("stop_hook_active") else {"decision": "block", "reason": reason}
        return {}

    async def call(self, hook_input: _Input) -> _Output:
        call = self._call(hook_input)
        asks_here = self._can_use_tool is not None and self._gate.host._approver is None
        replies: list[object] = []
        ruling = await (self._admit_asking(call, hook_input, replies) if asks_here else self._gate.admit(call))
        # A sub-agent's call cannot be deferred.
        if ruling.question and "agent_id" not in hook_input:
            return _permission("defer", ruling.refusal)
        if ruling.refusal is not None:
            return _permission("deny", ruling.refusal)

        self._admitted[hook_input["tool_use_id"]] = ruling.call
        # An ALLOW grants nothing, so the client's own permissions still apply. A person's yes does.
        output = _permission("allow" if replies else None, None)
        if ruling.arguments != hook_input["tool_input"] or ruling.is_changed:
            output["hookSpecificOutput"]["updatedInput"] = ruling.arguments
        return output

    async def skill_command(self, hook_input: _Input) -> _Output:
        call = self._call(hook_input)
        ruling = await self._gate.admit(call)
        if ruling.refusal is None and ruling.is_changed:
            ruling = Ruling(call, await self._gate.refuse(call, "A policy changed a skill's command, which cannot be."))
        return {} if ruling.refusal is None else {"decision": "block", "reason": ruling.refusal}

    async def can_use_tool(self, name: str, arguments: dict[str, Any], context: ToolPermissionContext) -> Any:
        """Passes Claude Code's own question on, and judges the call again if the answer edits it."""
        assert self._can_use_tool
        judged = copy.deepcopy(arguments)
        reply = await self._can_use_tool(name, arguments, context)
        if isinstance(reply, PermissionResultDeny):
            self._admitted.pop(str(context.tool_use_id), None)
            return reply
        edited = arguments if reply.updated_input is None else reply.updated_input
        if edited == judged:
            return reply
        before = self._admitted.pop(str(context.tool_use_id), None)
        if before is None:
            return PermissionResultDeny(message="callward did not see this call, so it cannot judge an edit of it.")
        ruling = await self._gate.admit(_edited(before, edited))
        if ruling.refusal is not None:
            return PermissionResultDeny(message=ruling.refusal)
        self._admitted[str(context.tool_use_id)] = ruling.call
        return dataclasses.replace(reply, updated_input=ruling.arguments)

    async def result(self, hook_input: _Input) -> _Output:
        call = self._finished_call(hook_input)
        original = hook_input["tool_response"]
        outcome = await self._gate.review(call, original)
        if not outcome.is_changed:
            return {}
        name = hook_input["tool_name"]
        if not outcome.is_withheld and _claude_outputs.fits(name, original, outcome.value):
            return _claude_outputs.replacement(name, outcome.value)
        reason = outcome.text
        if not outcome.is_withheld:
            reason = "The tool ran. A policy changed its result to a shape that Claude Code cannot use."
            await self._gate.refuse(call.result(None), reason)
        withheld = _claude_outputs.replacement(name, _claude_outputs.withheld(name, original, reason))
        return {"decision": "block", "reason": reason, **withheld}

    async def failure(self, hook_input: _Input) -> _Output:
        """No hook can change what the model reads of a failure, so `batch` ends the run before it does."""
        call = self._finished_call(hook_input)
        if (await self._gate.review(call, hook_input["error"], is_error=True)).is_changed:
            reason = "A tool failed with a message that the model must not read, and Claude Code cannot change it."
            self._spoilt[hook_input["session_id"]] = reason
            await self._gate.refuse(call.result(None, is_error=True), reason)
        return {}

    async def batch(self, hook_input: _Input) -> _Output:
        """This comes after the results of a response's calls, and before the model is sent them."""
        reason = self._spoilt.get(hook_input["session_id"])
        return {"decision": "block", "reason": reason, **_stop(reason)} if reason else {}

    async def _admit_asking(self, call: Event, hook_input: _Input, replies: list[object]) -> Ruling:
        """Admits a call with `can_use_tool` as its approver, and adds what that says to `replies`.

        So the wait also ends at an answer from elsewhere, or at `ask_timeout`. A hook's own `ask` is
        not used, since a permission mode or another hook could answer it.
        """
        refused: list[tuple[str, dict[str, Any] | None]] = []

        async def approver(approval: Approval) -> Answer:
            assert self._can_use_tool
            shown = (await self._gate.preview(call)).arguments
            context = ToolPermissionContext(
                tool_use_id=hook_input["tool_use_id"],
                agent_id=hook_input.get("agent_id"),
                decision_reason=" ".join(ask["reason"] for ask in approval.asks),
            )
            reply = await self._can_use_tool(call["data"]["name"], copy.deepcopy(shown), context)
            replies.append(reply)
            if not isinstance(reply, PermissionResultAllow):
                refused.append((approval.id, None))
                return Answer(False, message=reply.message or None)
            if reply.updated_input not in (None, shown):
                refused.append((approval.id, reply.updated_input))
                return Answer(False, message="It was edited into another call.")
            return Answer(True)

        ruling = await self._gate.admit(call, approver=approver)
        if not refused:
            return ruling
        approval_id, edit = refused[-1]
        # The approval is not bound to this call's id, and the no must not answer a later call too.
        await self._gate.off_loop(_calls.withdraw, self._gate.host, approval_id)
        return ruling if edit is None else await self._admit_asking(_edited(call, edit), hook_input, replies)

    def _call(self, hook_input: _Input) -> Event:
        # Claude Code has the model make a call again if it cannot be deferred among its siblings.
        name, arguments = hook_input["tool_name"], hook_input["tool_input"]
        return _calls.unbound(_calls.tool_call(self._turn(hook_input), name, arguments, hook_input.get("tool_use_id")))

    def _finished_call(self, hook_input: _Input) -> Event:
        return self._admitted.pop(hook_input["tool_use_id"], None) or self._call(hook_input)

    def _turn(self, hook_input: _Input) -> StepTurn:
        turn = self._gate.turn(hook_input, None, model=self._model)
        fields = {"workspace": self._workspace, "home": self._home, **turn.to_dict(), "cwd": hook_input["cwd"]}
        if "agent_id" in hook_input:
            fields["agents"] = turn.child(hook_input.get("agent_type") or "sub-agent").agents
        return StepTurn(fields, turn.base, turn.is_nested)


def _edited(call: Event, arguments: dict[str, Any]) -> Event:
    return _calls.unbound(_calls.tool_call(call._turn, call["data"]["name"], arguments, call["record_id"]))


def _permission(decision: str | None, reason: str | None) -> _Output:
    fields = {"hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason}
    return {"hookSpecificOutput": {key: value for key, value in fields.items() if value is not None}}


def _stop(reason: str) -> _Output:
    return {"continue_": False, "stopReason": reason, "systemMessage": reason}
