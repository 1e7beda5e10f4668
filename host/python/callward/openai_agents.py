"""Guards an agent of the OpenAI Agents SDK.

An ASK becomes one of the run's interruptions. A DENY becomes a guardrail's rejection, whose reason
the model reads. callward keeps remembered answers itself, so that an answer about one call always
wins over them.
"""

import contextlib
from collections.abc import Callable, Collection, Iterator
from typing import Any

from agents import Agent, CustomTool, FunctionTool, Handoff, RunContextWrapper, RunState, Tool, ToolApprovalItem
from agents.sandbox.capabilities import Memory

from . import _gate, _openai_answers, _openai_tools
from ._errors import ApprovalError, CallwardError, NoTurnError
from ._host import Host
from ._openai_runs import Runs
from ._turn import Turn
from ._values import Answer, Approval

__all__ = ["Guard", "guard"]

TurnSource = Turn | Callable[[RunContextWrapper[Any]], Turn] | None


def guard(agent: Agent[Any], host: Host, turn: TurnSource = None, *, unguarded: Collection[object] = ()) -> "Guard":
    """Guards, in place, this agent, those that it hands off to or calls as tools, and their clones.

    Args:
        turn: A turn, or a function from the run's context to one. Without it, run the agent within
            `with turn:`.
        unguarded: The tools, MCP servers, capabilities, handoffs and agents to leave as they are.

    Raises:
        CallwardError: An agent has something that cannot be guarded and is not in `unguarded`, or is
            guarded already with another host or turn. No agent has been changed.
    """
    new_guard = Guard(host, turn, unguarded)
    for each in new_guard._adopt(agent):
        each.tools = new_guard._guard_tools(each, each.tools)
    return new_guard


class Guard:
    """Answers the interruptions of a guarded agent. `guard` returns one."""

    def __init__(self, host: Host, turn: TurnSource, unguarded: Collection[object] = ()) -> None:
        self._host = host
        self._unguarded = list(unguarded)
        self._runs = Runs(_gate.Gate(host, turn, "openai-agents"))

    def approval(self, state: RunState[Any], item: ToolApprovalItem) -> Approval | None:
        """Returns callward's question about an interruption.

        It is None if only the tool's own `needs_approval` asked for the interruption.
        """
        turn = self._runs.gate.turn(state._context, item.agent.name)
        return _openai_answers.approval_of(self._host, turn.session, item)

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

    def _adopt(self, agent: Agent[Any]) -> list[Agent[Any]]:
        """Checks each agent that this one reaches, and then guards and returns those that were not."""
        new_agents = []
        for each in _reachable_agents(agent, [], self._unguarded):
            other: Guard | None = getattr(each, "_callward", None)
            if other is None:
                self._check_guardable(each)
                new_agents.append(each)
            elif other._host is not self._host or other._runs.gate.source != self._runs.gate.source:
                raise CallwardError(
                    f"The agent `{each.name}` is guarded already, with another host or turn. To use it in "
                    "several turns, guard it without one, and run it within `with turn:`."
                )
        for each in new_agents:
            each.__class__ = self._guarded_class(type(each))
            self._runs.watch(each)
        return new_agents

    def _guarded_class(self, kind: type[Agent[Any]]) -> type[Agent[Any]]:
        """Returns a subclass that guards its tools as a run asks for them.

        That is when MCP servers and a sandbox add theirs. A clone has the same class, so it is
        guarded too, whatever tools and handoffs it is given.
        """

        def post_init(agent: Agent[Any]) -> None:
            kind.__post_init__(agent)  # type: ignore[no-untyped-call]
            self._runs.watch(agent)

        async def get_all_tools(agent: Agent[Any], run_context: RunContextWrapper[Any]) -> list[Tool]:
            self._check_guardable(agent)
            self._adopt(agent)
            self._runs.watch(agent)
            # A state can be restored outside any turn. Its run asks for the tools again.
            with contextlib.suppress(NoTurnError):
                _openai_answers.connect(run_context, self._host, self._runs.gate.turn(run_context, agent.name).session)
            return self._guard_tools(agent, await kind.get_all_tools(agent, run_context))

        members = {"_callward": self, "__post_init__": post_init, "get_all_tools": get_all_tools}
        return type(kind.__name__, (kind,), {"__module__": kind.__module__, **members})

    def _guard_tools(self, agent: Agent[Any], tools: list[Tool]) -> list[Tool]:
        exempt_servers = [server.name for server in agent.mcp_servers if _is_among(server, self._unguarded)]
        guarded: list[Tool] = []
        for tool in tools:
            is_guardable = isinstance(tool, (FunctionTool, CustomTool)) and not _is_among(tool, self._unguarded)
            if is_guardable and _openai_tools.server_of(tool) not in exempt_servers:
                tool = _openai_tools.guarded(self._runs, agent, tool)
            guarded.append(tool)
        return guarded

    def _check_guardable(self, agent: Agent[Any]) -> None:
        for tool in agent.tools:
            if not isinstance(tool, (FunctionTool, CustomTool)) and not _is_among(tool, self._unguarded):
                raise CallwardError(
                    f"The agent `{agent.name}` has a {type(tool).__name__}, which cannot be guarded: only a function "
                    "tool or a custom tool lets a call be judged and answered in the run. Make it one of those, or "
                    "name it in `unguarded`."
                )
        for capability in getattr(agent, "capabilities", ()):
            # A run gives the agent copies of its capabilities.
            is_exempt = any(isinstance(other, Memory) for other in self._unguarded)
            if isinstance(capability, Memory) and capability.generate is not None and not is_exempt:
                raise _gate.unseen(f"The Memory of `{agent.name}`", "it runs agents of its own, with a shell")


def _reachable_agents(agent: Agent[Any], seen: list[object], unguarded: Collection[object]) -> Iterator[Agent[Any]]:
    """Yields this agent, and each that it can hand off to or call as a tool, once."""
    if _is_among(agent, seen) or _is_among(agent, unguarded):
        return
    seen.append(agent)
    yield agent

    # An agent that was guarded earlier has been checked, with the exceptions that were named then.
    earlier: Guard | None = getattr(agent, "_callward", None)
    if earlier:
        unguarded = [*unguarded, *earlier._unguarded]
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
