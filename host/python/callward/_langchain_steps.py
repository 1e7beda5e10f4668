"""Judges each kind of step of a LangChain agent.

LangGraph resumes a node by running it again from its top, and skips only the tasks that it has
finished. So each judgement is a task, which is what keeps a call from being counted twice, and an
old answer from being taken for a new one.
"""

import dataclasses
from collections.abc import Callable, Collection, Coroutine, Sequence
from typing import Any, TypeVar, cast

from langchain.agents.middleware import ModelRequest, ModelResponse, ToolCallRequest
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage, convert_to_messages
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_function
from langgraph.config import get_config
from langgraph.errors import GraphInterrupt, ParentCommand
from langgraph.func import task
from langgraph.types import Command, interrupt

from . import _calls, _gate
from ._errors import CallwardError
from ._event import Event
from ._gate import Gate, Ruling
from ._host import Host
from ._langchain_messages import has_attachment, has_relayed_request, messages_of, role, since_last, with_text
from ._requests import check_requests
from ._step_turn import StepTurn, TurnSource, running, token_usage
from ._values import Answer, Decision

R = TypeVar("R")
_Note = dict[str, Any] | None

# A task leaves the judged call under this key when the tool itself, or an agent within it, pauses.
_PAUSED_CALL = "paused_call"

_HOW_TO_ANSWER = 'Resume with this value and "approved": True or False, as in {**interrupt.value, "approved": True}.'


class Steps:
    """Judges each kind of step, for either the sync or the async hooks."""

    def __init__(self, host: Host, turn: TurnSource, unguarded: Collection[object], key: str, *, blocks: bool) -> None:
        """`key` is where the state has its messages."""
        self._key = key
        self._gate = Gate(host, turn, "langchain", blocks=blocks)
        self._unguarded = list(unguarded)
        self._blocks = blocks

    async def request(self, state: Any) -> dict[str, Any] | None:
        messages = state["messages"]
        turn = self._turn(messages).of_request(
            has_outside_content=has_attachment(messages), has_relayed_text=has_relayed_request(messages)
        )
        changes = await check_requests(self._gate, turn, [(role(each), each.text) for each in messages])
        return {"messages": [with_text(messages[index], text) for index, text in changes.items()]} if changes else None

    async def model_call(self, request: ModelRequest[Any], handler: Callable[..., Any]) -> ModelResponse[Any]:
        for tool in request.tools:
            if isinstance(tool, dict) and tool not in self._unguarded:
                raise _gate.unseen(
                    f"The tool `{tool.get('type') or next(iter(tool), '')}`", "the model's provider runs it"
                )
        model = _model_name(request.model)
        history = request.state["messages"]
        sent = [request.system_message, *request.messages] if request.system_message else request.messages
        await self._gate.check_model_request(self._turn(history, model), [(role(each), each.text) for each in sent])

        response: ModelResponse[Any] = await handler(request)
        turn = self._turn([*history, *response.result], model)
        for index, message in enumerate(response.result):
            if not isinstance(message, AIMessage):
                continue
            # A tool call is judged with the model that made it, also after a restart.
            if model:
                message.response_metadata.setdefault("model_name", model)
            await self._gate.check_model_response(turn, message.text, [call["name"] for call in message.tool_calls])
            if response.structured_response is not None:
                text = _gate.as_text(response.structured_response)
                await self._gate.check_text(turn, "response", text, can_replace=False)
            elif not message.tool_calls:
                response.result[index] = with_text(message, await self._gate.check_text(turn, "response", message.text))
        return response

    async def tool_answer(self, state: Any) -> dict[str, Any] | None:
        """Judges the answer of a run that a tool ended, with `return_direct`."""
        if state.get("structured_response") is not None:
            return None
        turn = self._turn(state["messages"])
        changed = []
        for message in since_last(AIMessage, state["messages"]):
            text = await self._gate.check_text(turn, "response", message.text)
            if text != message.text:
                changed.append(with_text(message, text))
        return {"messages": changed} if changed else None

    async def tool_call(self, request: ToolCallRequest, handler: Callable[..., Any]) -> Any:
        if request.runtime.config["metadata"]["langgraph_path"][0] != "__pregel_push":
            raise CallwardError("Resuming a plain ToolNode runs a call's siblings again. Use the guard's `tool_node`.")
        history = messages_of(request.state, self._key)
        turn = self._turn(history)
        asked = request.tool_call
        call = _calls.tool_call(turn, asked["name"], asked["args"], asked["id"], schema=_schema(request.tool))
        ruling = await self._admit(call)
        if ruling.refusal is not None:
            return ToolMessage(ruling.refusal, tool_call_id=asked["id"], name=asked["name"], status="error")

        try:
            with running(ruling.call):
                result = await handler(request.override(tool_call={**asked, "args": ruling.arguments}))
        except GraphInterrupt:
            note = {_PAUSED_CALL: ruling.call["data"], "decision": dataclasses.asdict(ruling.decision)}
            note["grounds"] = {**self._grounds(call), "revision": ruling.decision.revision}
            await self._in_task(as_async(lambda: note))
            raise
        except ParentCommand as command:
            raise ParentCommand(await self._review(ruling.call, command.args[0], history)) from None
        except Exception as error:
            failure = await self._gate.review_error(ruling.call, error)
        else:
            return await self._review(ruling.call, result, history)
        raise failure

    async def _admit(self, call: Event) -> Ruling:
        """Starts tasks until one that has not run before gives a ruling with no question."""
        note: _Note = None
        rulings: list[Ruling] = []

        async def judge() -> _Note:
            rulings.append(await self._judge(call, note))
            return rulings[-1].question

        while note is not None or not rulings:
            note = await self._in_task(judge)
        return rulings[-1]

    async def _judge(self, call: Event, previous: _Note) -> Ruling:
        if previous is None:
            return await self._gate.admit(call)
        if judged := previous.get(_PAUSED_CALL):
            if previous["grounds"] != self._grounds(call):
                return await self._gate.admit(call)
            decision = Decision(**{**previous["decision"], "data": judged})
            return Ruling(call.as_judged(decision), decision)
        try:
            answer = _interrupt_for_answer(previous)
        except GraphInterrupt:
            # The run was resumed with no answer. That will do if the answer was given to the store.
            if await self._gate.off_loop(_calls.stored_answer, self._gate.host, previous["approval"]) is None:
                raise
            answer = None
        return await self._gate.resume(call, previous["approval"], answer)

    def _grounds(self, call: Event) -> dict[str, Any]:
        """What must be the same for a call's ruling to hold when its tool is resumed."""
        context = call._turn.to_dict()
        who = {key: context.get(key) for key in ("session", "actor", "interactive")}
        return {**who, "tool": call["data"]["name"], "revision": self._gate.host.status().revision}

    async def _in_task(self, step: Callable[[], Coroutine[Any, Any, _Note]]) -> _Note:
        """Runs a step as a task. If the checkpoint has that task's result, this returns it instead."""
        if self._blocks:
            return cast(_Note, start_task(lambda: run_to_end(step())).result())
        return cast(_Note, await start_task(step))

    async def _review(self, call: Event, result: Any, history: Sequence[Any]) -> Any:
        """Judges each new message in what a tool returned."""
        if isinstance(result, list):
            return [await self._review(call, each, history) for each in result]
        if isinstance(result, Command):
            messages = await self._review(call, convert_to_messages(messages_of(result.update, self._key)), history)
            if not messages or not isinstance(result.update, (dict, list)):
                return result
            update = {**result.update, self._key: messages} if isinstance(result.update, dict) else messages
            return dataclasses.replace(result, update=update)
        if not isinstance(result, BaseMessage) or result in history:
            return result

        outcome = await self._gate.review(call, result.content, is_error=getattr(result, "status", "") == "error")
        if not outcome.is_changed:
            return result
        changes = {"content": outcome.value if isinstance(outcome.value, list) else outcome.text}
        if outcome.is_withheld and isinstance(result, ToolMessage):
            changes["status"] = "error"
        return result.model_copy(update=changes)

    def _turn(self, messages: Sequence[BaseMessage], model: str | None = None) -> StepTurn:
        config = get_config()
        replies = [message for message in messages if isinstance(message, AIMessage)]
        used = [reply.usage_metadata for reply in replies if reply.usage_metadata]
        usage = token_usage(sum(u["input_tokens"] for u in used), sum(u["output_tokens"] for u in used))
        if model is None and replies:
            model = replies[-1].response_metadata.get("model_name")
        return self._gate.turn(config, config["metadata"].get("lc_agent_name"), model=model, usage=usage)


def start_task(function: Callable[..., Any], *args: Any) -> Any:
    """Returns the future of a task."""
    return task(function, name="callward")(*args)  # type: ignore[call-overload]


def _interrupt_for_answer(question: dict[str, Any]) -> Answer:
    """Pauses until the run is resumed with an answer to this question.

    A yes must name its approval. LangGraph keeps a value that was given with no interrupt's id, and
    offers it again to later questions, which nobody has seen.
    """
    value = interrupt(question)
    while True:
        fields = value if isinstance(value, dict) else {"approved": value}
        is_yes = fields.get("approved") is True and fields.get("approval") == question["approval"]
        is_no = fields.get("approved") is False and fields.get("approval") in (question["approval"], None)
        if is_yes or is_no:
            return Answer(
                **{field.name: fields[field.name] for field in dataclasses.fields(Answer) if field.name in fields}
            )
        value = interrupt({**question, "help": _HOW_TO_ANSWER})


def _schema(tool: BaseTool | None) -> dict[str, Any] | None:
    if tool is None:
        return None
    return (
        tool.args_schema if isinstance(tool.args_schema, dict) else convert_to_openai_function(tool).get("parameters")
    )


def _model_name(model: Any) -> str | None:
    names = (getattr(model, attribute, None) for attribute in ("model_name", "model", "model_id"))
    return next((name for name in names if isinstance(name, str)), None)


def as_async(function: Callable[..., R]) -> Callable[..., Coroutine[Any, Any, R]]:
    async def run(*args: Any) -> R:
        return function(*args)

    return run


def run_to_end(work: Coroutine[Any, Any, R]) -> R:
    """Runs a coroutine that never suspends."""
    try:
        work.send(None)
    except StopIteration as ended:
        result: R = ended.value
        return result
    raise RuntimeError("a blocking step suspended")
