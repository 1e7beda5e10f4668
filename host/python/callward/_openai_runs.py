"""Follows the runs of the OpenAI Agents SDK: their requests, answers, model calls and handoffs."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from agents import (
    Agent,
    AgentHooks,
    GuardrailFunctionOutput,
    InputGuardrail,
    ItemHelpers,
    ModelResponse,
    OutputGuardrail,
    RunContextWrapper,
)

from . import _gate
from ._errors import Blocked
from ._event import Event
from ._gate import Gate
from ._requests import check_requests
from ._step_turn import StepTurn, token_usage
from ._values import Approval

GUARDRAIL_NAME = "callward"

# All the contexts of one run share its `usage` object, so its notes are kept there, under this name.
_NOTES = "_callward_run"

# How far back the log is searched for the chain of a run that was resumed in a new process.
_RECALLED_RECORDS = 500


@dataclass
class RunNotes:
    handoffs: dict[str, list[str]] = field(default_factory=dict)
    """For each agent by name, the agents that handed the run on until it got it."""
    has_paused: bool = True
    """Whether a person may have answered a call. A run that was not seen to start has been resumed."""
    waiting: dict[str, list[Approval]] = field(default_factory=dict)
    """For each session, the approvals that were pending when the run was last resumed."""
    requests: dict[str, str] | None = None
    """What the model is to read for each text of the user's, once the run's input has been judged."""


def notes_of(context: RunContextWrapper[Any]) -> RunNotes:
    notes: RunNotes = vars(context.usage).setdefault(_NOTES, RunNotes())
    return notes


class Runs:
    """Judges the steps of a run that are not tool calls, and knows the turn of each step."""

    def __init__(self, gate: Gate) -> None:
        self.gate = gate

    def watch(self, agent: Agent[Any]) -> None:
        """Gives the agent the guardrails and hooks that it lacks."""
        if not any(each.guardrail_function == self._check_request for each in agent.input_guardrails):
            request: InputGuardrail[Any] = InputGuardrail(self._check_request, GUARDRAIL_NAME, run_in_parallel=False)
            agent.input_guardrails = [request, *agent.input_guardrails]
        if not any(each.guardrail_function == self._check_answer for each in agent.output_guardrails):
            agent.output_guardrails = [*agent.output_guardrails, OutputGuardrail(self._check_answer, GUARDRAIL_NAME)]
        if not isinstance(agent.hooks, _Hooks):
            agent.hooks = _Hooks(self, agent.hooks or AgentHooks())

    async def turn(self, context: RunContextWrapper[Any], agent: Agent[Any]) -> StepTurn:
        model = agent.model if isinstance(agent.model, str) else getattr(agent.model, "model", None)
        usage = token_usage(context.usage.input_tokens, context.usage.output_tokens)
        turn = self.gate.turn(context, agent.name, model=model if isinstance(model, str) else None, usage=usage)
        handoffs = notes_of(context).handoffs
        if agent.name not in handoffs:
            handoffs[agent.name] = await self.gate.off_loop(self._recall_handoffs, turn)
        return turn.with_agents([*turn.agents[:-1], *handoffs[agent.name], agent.name])

    def _recall_handoffs(self, turn: StepTurn) -> list[str]:
        """A saved run does not show its handoffs, so they come from the agent's last decision."""
        callers = list(turn.agents[:-1])
        for record in reversed(self.gate.host.store.records(session=turn.session, last=_RECALLED_RECORDS)):
            agents = (record.get("context") or {}).get("agents")
            if isinstance(agents, list) and agents[-1:] == [turn.agents[-1]] and agents[: len(callers)] == callers:
                return agents[len(callers) : -1]
        return []

    async def _check_request(self, context: RunContextWrapper[Any], agent: Agent[Any], items: Any) -> Any:
        if _NOTES not in vars(context.usage):
            notes_of(context).has_paused = False
        notes_of(context).handoffs.setdefault(agent.name, [])
        listed = ItemHelpers.input_to_new_input_list(items)
        turn = (await self.turn(context, agent)).of_request(has_outside_content=any(map(_has_attachment, listed)))
        await self._judge_requests(context, turn, _messages(listed))
        return GuardrailFunctionOutput(None, tripwire_triggered=False)

    async def _judge_requests(
        self, context: RunContextWrapper[Any], turn: StepTurn, messages: list[tuple[str, str]]
    ) -> None:
        changes = await check_requests(self.gate, turn, messages)
        if not turn.is_nested:
            users = [(index, text) for index, (role, text) in enumerate(messages) if role == "user"]
            notes_of(context).requests = {text: changes.get(index, text) for index, text in users}

    async def replace_requests(self, context: RunContextWrapper[Any], turn: StepTurn, items: list[Any]) -> None:
        """Changes the list that is about to be sent to the model, since a guardrail cannot change the input.

        A session keeps even a request that was stopped, and gives it to each later run.
        """
        notes = notes_of(context)
        if notes.requests is None:
            await self._judge_requests(context, turn, [*_messages(items), ("tool", "")])
        changed = {old: new for old, new in (notes.requests or {}).items() if old != new}
        for index, item in enumerate(items if changed else ()):
            for role, text in _messages([item]):
                if role == "user" and text in changed:
                    items[index] = _with_text(item, changed[text])
                elif role == "assistant" and any(old in text or json.dumps(old)[1:-1] in text for old in changed):
                    reason = "A handoff's summary quotes a `request` that a policy changed or denied."
                    raise Blocked(await self.gate.refuse(Event.request(turn, ""), reason))

    async def _check_answer(self, context: RunContextWrapper[Any], agent: Agent[Any], output: Any) -> Any:
        turn = await self.turn(context, agent)
        try:
            await self.gate.check_text(turn, "response", _gate.as_text(output), can_replace=False)
        except Blocked as blocked:
            return GuardrailFunctionOutput(blocked.decision, tripwire_triggered=True)
        return GuardrailFunctionOutput(None, tripwire_triggered=False)


class _Hooks(AgentHooks[Any]):
    """Judges the model's calls and notes handoffs. It passes every hook on to the agent's own."""

    def __init__(self, runs: Runs, own: AgentHooks[Any]) -> None:
        self._runs = runs
        self._own = own

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__dict__.get("_own"), name)

    async def on_start(self, context: Any, agent: Agent[Any]) -> None:
        await self._own.on_start(context, agent)

    async def on_end(self, context: Any, agent: Agent[Any], output: Any) -> None:
        await self._own.on_end(context, agent, output)

    async def on_tool_start(self, context: Any, agent: Agent[Any], tool: Any) -> None:
        await self._own.on_tool_start(context, agent, tool)

    async def on_tool_end(self, context: Any, agent: Agent[Any], tool: Any, result: object) -> None:
        await self._own.on_tool_end(context, agent, tool, result)

    async def on_handoff(self, context: Any, agent: Agent[Any], source: Agent[Any]) -> None:
        handoffs = notes_of(context).handoffs
        await self._runs.turn(context, source)
        chain = [*handoffs[source.name], source.name]
        # A run that comes back to an agent has the chain that it had then.
        handoffs[agent.name] = chain[: chain.index(agent.name)] if agent.name in chain else chain
        await self._own.on_handoff(context, agent, source)

    async def on_llm_start(self, context: Any, agent: Agent[Any], system_prompt: str | None, input_items: Any) -> None:
        await self._own.on_llm_start(context, agent, system_prompt, input_items)
        system = [("system", system_prompt)] if system_prompt else []
        turn = await self._runs.turn(context, agent)
        await self._runs.replace_requests(context, turn, input_items)
        await self._runs.gate.check_model_request(turn, [*system, *_messages(input_items)])

    async def on_llm_end(self, context: Any, agent: Agent[Any], response: ModelResponse) -> None:
        items: list[Any] = response.to_input_items()
        text = "\n".join(text for _, text in _messages(items))
        tools = [item["name"] for item in items if "call_id" in item and "name" in item]
        await self._runs.gate.check_model_response(await self._runs.turn(context, agent), text, tools)
        await self._own.on_llm_end(context, agent, response)


def _with_text(item: dict[str, Any], text: str) -> dict[str, Any]:
    """Returns a user's message with this text in place of its own. Its images and files stay."""
    others = [] if isinstance(item["content"], str) else [part for part in item["content"] if "text" not in part]
    return {**item, "content": [{"type": "input_text", "text": text}, *others]}


def _has_attachment(item: Any) -> bool:
    content = item.get("content") if item.get("role") == "user" else None
    return isinstance(content, list) and any("text" not in part for part in content)


def _messages(items: Sequence[Any]) -> list[tuple[str, str]]:
    """Returns the role and the text of each message and each tool's output."""
    messages = []
    for item in items:
        content = item.get("content") if "role" in item else item.get("output")
        if isinstance(content, list):
            content = "\n".join(part["text"] for part in content if isinstance(part, dict) and "text" in part)
        if isinstance(content, str):
            messages.append((item.get("role", "tool"), content))
    return messages
