"""Guards an app of Google's Agent Development Kit.

An ASK becomes a request for confirmation. A DENY becomes the call's response, under `error`.
"""

import contextlib
import inspect
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

from google.adk.agents.base_agent import BaseAgent
from google.adk.agents.context import Context
from google.adk.agents.invocation_context import InvocationContext
from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.apps import App
from google.adk.events import Event as AdkEvent
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.plugins import BasePlugin
from google.adk.tools.agent_tool import AgentTool
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.set_model_response_tool import SetModelResponseTool
from google.genai import types

from . import _calls, _gate
from ._event import Event
from ._gate import Gate, Outcome
from ._host import Host
from ._requests import check_requests
from ._step_turn import StepTurn, TurnSource, running, token_usage
from ._values import Answer

__all__ = ["Guard", "guard"]

_CONFIRMATION = "adk_request_confirmation"
# The key of callward's question in a confirmation's payload.
_QUESTION = "callward"


def guard(app: App, host: Host, turn: TurnSource = None, *, unguarded: Collection[object] = ()) -> "Guard":
    """Guards an app in place, by putting a plugin before its others. Call it before you make the runner.

    Args:
        turn: A turn, or a function from a `ReadonlyContext` to one. Without it, run the app within
            `with turn:`.
        unguarded: The code executors and agent tools, and the names of the model's built-in tools,
            to leave as they are.

    Raises:
        CallwardError: The app has something that cannot be guarded and is not in `unguarded`.
    """
    _gate.require_pending_approvals(host)
    plugin = Guard(Gate(host, turn, "google-adk"), list(unguarded))
    for agent in _reachable_agents(app.root_agent):
        plugin._check_guardable(agent)
    app.plugins = [plugin, *app.plugins]
    return plugin


@dataclass
class _Running:
    """A call that was admitted, from then until its result is judged."""

    call: Event
    turn_binding: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)
    has_failed: bool = False


class Guard(BasePlugin):
    """The plugin that `guard` adds and returns."""

    def __init__(self, gate: Gate, unguarded: list[object]) -> None:
        super().__init__("callward")
        self._gate = gate
        self._unguarded = unguarded
        self._running: WeakKeyDictionary[Context, _Running] = WeakKeyDictionary()

    def answered(self, events: Iterable[AdkEvent]) -> types.Content:
        """Returns a message that resumes a run with the answers that were given to the store.

        `events` are those of the run that paused. A call that still waits is left out.
        """
        parts = []
        for request in (call for event in events for call in event.get_function_calls() if call.name == _CONFIRMATION):
            payload = (request.args or {})["toolConfirmation"].get("payload")
            question = payload.get(_QUESTION) if isinstance(payload, dict) else None
            if question and (answer := _calls.stored_answer(self._gate.host, question["approval"])):
                reply = types.FunctionResponse(
                    id=request.id, name=_CONFIRMATION, response={"confirmed": answer.approved}
                )
                parts.append(types.Part(function_response=reply))
        return types.Content(role="user", parts=parts)

    async def on_user_message_callback(
        self, *, invocation_context: InvocationContext, user_message: types.Content
    ) -> None:
        turn = self._turn(invocation_context)
        # After a transfer the user's message goes to a sub-agent, but it is still the root's request.
        root_turn = turn.with_agents(turn.agents[: len(turn.agents) - len(_lineage(invocation_context.agent)[1:])])
        has_attachment = any(part.inline_data or part.file_data for part in user_message.parts or ())
        text = _text(user_message)
        if text or has_attachment:
            request_turn = root_turn.of_request(has_outside_content=has_attachment)
            _set_text(user_message, await self._gate.check_text(request_turn, "request", text))
        # The result of a long-running tool comes this way too, as do the answers to ADK's own requests.
        for part in user_message.parts or ():
            if part.function_response and not str(part.function_response.name).startswith("adk_request_"):
                await self._review_late(turn, invocation_context, part.function_response)

    async def before_model_callback(self, *, callback_context: Context, llm_request: LlmRequest) -> None:
        invocation = callback_context.get_invocation_context()
        self._check_guardable(invocation.agent)
        for tool in llm_request.config.tools or ():
            kinds = tool.model_dump(exclude_none=True) if isinstance(tool, types.Tool) else {type(tool).__name__: tool}
            for kind in kinds.keys() - {"function_declarations"}:
                if kind not in self._unguarded:
                    raise _gate.unseen(f"The built-in tool `{kind}`", "the model's provider runs it")
        await self._recheck_requests(invocation, llm_request)
        system = llm_request.config.system_instruction
        messages = [("system", _gate.as_text(system))] if system else []
        await self._gate.check_model_request(self._turn(invocation), [*messages, *_messages(llm_request.contents)])

    async def after_model_callback(self, *, callback_context: Context, llm_response: LlmResponse) -> None:
        content = llm_response.content
        if llm_response.partial or content is None:
            return
        turn = self._turn(callback_context.get_invocation_context(), llm_response)
        tools = [str(part.function_call.name) for part in content.parts or () if part.function_call]
        await self._gate.check_model_response(turn, _text(content), tools)
        if not tools:
            _set_text(content, await self._gate.check_text(turn, "response", _text(content)))

    async def before_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: Context
    ) -> dict[str, Any] | None:
        if isinstance(tool, AgentTool):
            self._check_agent_tool(tool)
        turn = self._turn(tool_context.get_invocation_context())
        if isinstance(tool, SetModelResponseTool):
            # This is how an agent that has tools gives a structured answer.
            await self._gate.check_text(turn, "response", _gate.as_text(tool_args), can_replace=False)
            return None
        call = _calls.tool_call(turn, tool.name, tool_args, tool_context.function_call_id, schema=_schema(tool))

        # A tool that wants a yes of its own will pause for it. The call is counted when it comes back.
        is_first_time = tool_context.tool_confirmation is None
        wants_a_yes = is_first_time and await tool.check_require_confirmation(tool_args, tool_context)
        if wants_a_yes and (await self._gate.preview(call)).refusal is None:
            return _pause(tool_context, f"`{tool.name}` needs your confirmation.", None)
        # ADK pauses a call only once. And an AgentTool throws its agent's session away, so cannot resume it.
        can_pause = is_first_time and not turn.is_nested
        answer = None if tool_context.tool_confirmation is None else Answer(tool_context.tool_confirmation.confirmed)
        ruling = await (
            self._gate.admit_or_ask(call)
            if can_pause
            else self._gate.admit_now(call, answer, was_paused=not is_first_time)
        )
        if ruling.question and can_pause:
            return _pause(tool_context, ruling.question["reason"], {_QUESTION: ruling.question})
        if ruling.refusal is not None:
            return {"error": ruling.refusal}

        judged = dict(ruling.arguments)
        tool_args.clear()
        tool_args.update(judged)
        self._running[tool_context] = _Running(ruling.call)
        self._running[tool_context].turn_binding.enter_context(running(ruling.call))
        return None

    async def on_tool_error_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: Context, error: Exception
    ) -> None:
        """Notes the failure. If another callback turns it into a result, that is judged next."""
        if failed := self._running.get(tool_context):
            failed.turn_binding.close()
            failed.has_failed = True

    async def after_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: Context, result: Any
    ) -> dict[str, Any] | None:
        # This also runs for a call that was blocked or paused.
        ended = self._running.pop(tool_context, None)
        if ended is None:
            return None
        ended.turn_binding.close()
        outcome = await self._gate.review(ended.call, result, is_error=ended.has_failed)
        if not outcome.is_changed:
            return None
        response = _as_response(outcome)
        return await self._run_other_callbacks(tool, tool_args, tool_context, response) or response

    async def _run_other_callbacks(
        self, tool: BaseTool, args: dict[str, Any], context: Context, response: dict[str, Any]
    ) -> Any:
        """ADK skips the later plugins and the agent's own callbacks once a plugin changes a result."""
        invocation = context.get_invocation_context()
        plugins = invocation.plugin_manager.plugins
        for plugin in plugins[plugins.index(self) + 1 :]:
            changed = await plugin.after_tool_callback(tool=tool, tool_args=args, tool_context=context, result=response)
            if changed is not None:
                return changed
        for callback in getattr(invocation.agent, "canonical_after_tool_callbacks", ()):
            changed = callback(tool=tool, args=args, tool_context=context, tool_response=response)
            if inspect.isawaitable(changed):
                changed = await changed
            if changed is not None:
                return changed
        return None

    async def _recheck_requests(self, invocation: InvocationContext, llm_request: LlmRequest) -> None:
        """Masks or withholds the user's earlier messages again, since the policies may have changed."""
        sent = [event.content for event in invocation.session.events if event.author == "user" and event.content]
        texts = [text for text in map(_text, sent) if text]
        # They have all been judged, as in a run that is resumed.
        messages = [*(("user", text) for text in texts), ("tool", "")]
        changes = await check_requests(self._gate, self._turn(invocation), messages)
        changed = {texts[index]: text for index, text in changes.items()}
        for index, content in enumerate(llm_request.contents):
            if content.role == "user" and _text(content) in changed:
                llm_request.contents[index] = content.model_copy()
                _set_text(llm_request.contents[index], changed[_text(content)])

    async def _review_late(self, turn: StepTurn, invocation: InvocationContext, late: types.FunctionResponse) -> None:
        calls = (call for event in reversed(invocation.session.events) for call in event.get_function_calls())
        arguments = next((call.args for call in calls if call.id == late.id), None)
        outcome = await self._gate.review(_calls.tool_call(turn, str(late.name), arguments, late.id), late.response)
        if outcome.is_changed:
            late.response = _as_response(outcome)

    def _turn(self, invocation: InvocationContext, latest: LlmResponse | None = None) -> StepTurn:
        agent = invocation.agent
        responses = [*invocation.session.events, latest] if latest else invocation.session.events
        used = [each.usage_metadata for each in responses if each.usage_metadata]
        usage = token_usage(
            sum(each.prompt_token_count or 0 for each in used), sum(each.candidates_token_count or 0 for each in used)
        )
        chain = [each.name for each in _lineage(agent)]
        turn = self._gate.turn(
            ReadonlyContext(invocation), chain[-1] if chain else None, model=_model_name(agent), usage=usage
        )
        return turn.with_agents([*turn.agents[:-1], *chain]) if chain else turn

    def _check_guardable(self, agent: Any) -> None:
        executor = getattr(agent, "code_executor", None)
        if executor is not None and not self._is_exempt(executor):
            raise _gate.unseen(f"The code executor of `{agent.name}`", "a plugin does not see the code that it runs")
        for tool in getattr(agent, "tools", ()):
            if isinstance(tool, AgentTool):
                self._check_agent_tool(tool)

    def _check_agent_tool(self, tool: AgentTool) -> None:
        if not tool.include_plugins and not self._is_exempt(tool):
            raise _gate.unseen(f"The agent tool `{tool.name}`", "without `include_plugins` its calls reach no plugin")

    def _is_exempt(self, item: object) -> bool:
        return any(item is other for other in self._unguarded)


def _as_response(outcome: Outcome) -> dict[str, Any]:
    if outcome.is_withheld:
        return {"error": outcome.value}
    return outcome.value if isinstance(outcome.value, dict) else {"result": outcome.value}


def _pause(context: Context, hint: str, payload: dict[str, Any] | None) -> dict[str, Any]:
    context.request_confirmation(hint=hint, payload=payload)
    context.actions.skip_summarization = True
    return {"error": "This call waits for a person's answer."}


def _reachable_agents(root: Any) -> Iterator[BaseAgent]:
    seen: list[Any] = []
    waiting = [root]
    while waiting:
        agent = waiting.pop()
        if isinstance(agent, BaseAgent) and not any(agent is other for other in seen):
            seen.append(agent)
            yield agent
            waiting += agent.sub_agents
            waiting += [tool.agent for tool in getattr(agent, "tools", ()) if isinstance(tool, AgentTool)]


def _lineage(agent: Any) -> list[Any]:
    """Returns the agents from the root of this one's tree down to it."""
    return [*_lineage(getattr(agent, "parent_agent", None)), agent] if agent is not None else []


def _model_name(agent: Any) -> str | None:
    """An agent that names no model uses its parent's."""
    for each in reversed(_lineage(agent)):
        if model := getattr(each, "model", None):
            return model if isinstance(model, str) else str(model.model)
    return None


def _schema(tool: BaseTool) -> dict[str, Any] | None:
    declaration = tool._get_declaration()
    if declaration is None:
        return None
    if declaration.parameters is not None:
        return declaration.parameters.json_schema.model_dump(mode="json", by_alias=True, exclude_none=True)
    schema: dict[str, Any] | None = declaration.parameters_json_schema
    return schema


def _messages(contents: Iterable[types.Content]) -> list[tuple[str, str]]:
    messages = []
    for content in contents:
        if text := _text(content):
            messages.append(("assistant" if content.role == "model" else "user", text))
        for part in content.parts or ():
            if part.function_response:
                messages.append(("tool", _gate.as_text(part.function_response.response)))
    return messages


def _text(content: types.Content) -> str:
    return "\n".join(part.text for part in content.parts or () if part.text and not part.thought)


def _set_text(content: types.Content, text: str) -> None:
    """Puts this text in place of the content's own. It is changed in place, so later plugins still run."""
    if text != _text(content):
        others = [part for part in content.parts or () if not part.text or part.thought]
        content.parts = [types.Part(text=text), *others]
