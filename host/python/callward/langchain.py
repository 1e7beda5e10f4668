"""Guards an agent of LangChain's `create_agent`, or the tools of a LangGraph graph.

An ASK becomes an `interrupt`. A DENY becomes a `ToolMessage` with the status `error`.
"""

import asyncio
from collections.abc import Callable, Collection, Sequence
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, ToolCallRequest
from langchain_core.messages import AIMessage
from langchain_core.runnables import Runnable, RunnableLambda
from langchain_core.tools import BaseTool
from langgraph.errors import GraphInterrupt
from langgraph.prebuilt import ToolNode
from langgraph.types import Command

from . import _gate
from ._host import Host
from ._langchain_messages import messages_of
from ._langchain_steps import Steps, as_async, run_to_end, start_task
from ._step_turn import TurnSource

__all__ = ["Guard", "guard"]


def guard(host: Host, turn: TurnSource = None, *, unguarded: Collection[object] = ()) -> "Guard":
    """Returns a middleware for `create_agent`. Put it last, so that no other changes what it judged.

    Args:
        turn: A turn, or a function from the run's config to one. Without it, run the agent within
            `with turn:`.
        unguarded: The provider's tools to leave as they are.
    """
    _gate.require_pending_approvals(host)
    return Guard(host, turn, unguarded)


class Guard(AgentMiddleware[Any, Any]):
    """The middleware that `guard` returns. For a graph of your own, use its `tool_node`."""

    def __init__(self, host: Host, turn: TurnSource, unguarded: Collection[object], key: str = "messages") -> None:
        super().__init__()
        self._settings = (host, turn, unguarded)
        self._sync = Steps(host, turn, unguarded, key, blocks=True)
        self._async = Steps(host, turn, unguarded, key, blocks=False)

    @property
    def name(self) -> str:
        return "callward"

    def before_agent(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        return run_to_end(self._sync.request(state))

    async def abefore_agent(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        return await self._async.request(state)

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[..., Any]) -> ModelResponse[Any]:
        return run_to_end(self._sync.model_call(request, as_async(handler)))

    async def awrap_model_call(self, request: ModelRequest[Any], handler: Callable[..., Any]) -> ModelResponse[Any]:
        return await self._async.model_call(request, handler)

    def after_agent(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        return run_to_end(self._sync.tool_answer(state))

    async def aafter_agent(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        return await self._async.tool_answer(state)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[..., Any]) -> Any:
        return run_to_end(self._sync.tool_call(request, as_async(handler)))

    async def awrap_tool_call(self, request: ToolCallRequest, handler: Callable[..., Any]) -> Any:
        return await self._async.tool_call(request, handler)

    def tool_node(self, tools: Sequence[BaseTool | Callable[..., Any]], **options: Any) -> Runnable[Any, Any]:
        """Returns a guarded `ToolNode`, which takes these `options`.

        Each call is a task of its own, so resuming one does not run its siblings again.
        """
        key = options.get("messages_key", "messages")
        hooks = Guard(*self._settings, key)
        node = ToolNode(tools, wrap_tool_call=hooks.wrap_tool_call, awrap_tool_call=hooks.awrap_tool_call, **options)

        def run_one(call: Any) -> Any:
            return node.invoke([call])

        async def run_one_async(call: Any) -> Any:
            return await node.ainvoke([call])

        def run(state: Any) -> Any:
            started = [start_task(run_one, call) for call in _last_calls(state, key)]
            return _combine([each.exception() or each.result() for each in started], key)

        async def run_async(state: Any) -> Any:
            started = [start_task(run_one_async, call) for call in _last_calls(state, key)]
            return _combine(await asyncio.gather(*started, return_exceptions=True), key)

        return RunnableLambda(run, run_async, name=node.name)


def _last_calls(state: Any, key: str) -> list[Any]:
    for message in reversed(messages_of(state, key)):
        if isinstance(message, AIMessage):
            return [{**call, "type": "tool_call"} for call in message.tool_calls]
    raise ValueError(f"The state has no AIMessage under `{key}`.")


def _combine(outputs: Sequence[Any], key: str) -> Any:
    """Joins what a ToolNode gave or raised for each call into what it would have for all."""
    errors = [output for output in outputs if isinstance(output, BaseException)]
    for error in errors:
        if not isinstance(error, GraphInterrupt):
            raise error
    if errors:
        raise GraphInterrupt([question for error in errors for question in error.args[0]])
    if all(isinstance(output, dict) for output in outputs):
        return {key: [message for output in outputs for message in output[key]]}
    updates = [update for output in outputs for update in (output if isinstance(output, list) else [output])]
    return [update if isinstance(update, Command) else Command(update=update) for update in updates]
