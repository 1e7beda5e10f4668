"""Waits for the native `settle` and `guard`.

Those block, so each call runs on a thread of its own. That leaves the caller's thread or task free
to be interrupted or cancelled, and to run the tool. The thread sends it messages: a `_ToolRequest`
when the tool may run, and then the outcome's JSON or an exception.
"""

import asyncio
import contextlib
import json
import queue
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from . import _native
from ._approver import Approver, Questions
from ._tool import ToolRun


@dataclass(frozen=True)
class _ToolRequest:
    """The call is allowed. Run the tool with these arguments, and report to this promise."""

    tool: ToolRun
    arguments: dict[str, Any]
    promise: _native.Promise


_Message = _ToolRequest | str | Exception


def wait(host: _native.Host, event: bytes, approver: Approver | None, tool: ToolRun | None = None) -> Any:
    """Settles an event, or with a tool guards it. Returns the outcome's parsed JSON."""
    inbox: queue.SimpleQueue[_Message] = queue.SimpleQueue()
    questions = Questions(approver, loop=None) if approver else None
    call = _NativeCall(host, event, questions, tool, post=inbox.put)
    try:
        call.start()
        while isinstance(message := inbox.get(), _ToolRequest):
            message.tool.run(message.arguments, message.promise)
    except BaseException:
        # The call's record must be written before an interrupt ends the process.
        call.cancel()
        call.join()
        raise
    return _outcome(message)


async def wait_async(host: _native.Host, event: bytes, approver: Approver | None, tool: ToolRun | None = None) -> Any:
    """`wait`, for an async caller and an async tool."""
    loop = asyncio.get_running_loop()
    inbox: asyncio.Queue[_Message] = asyncio.Queue()

    def post(message: _Message) -> None:
        # If the loop has closed, nobody is waiting.
        with contextlib.suppress(RuntimeError):
            loop.call_soon_threadsafe(inbox.put_nowait, message)

    questions = Questions(approver, loop) if approver else None
    call = _NativeCall(host, event, questions, tool, post)
    try:
        call.start()
        while isinstance(message := await inbox.get(), _ToolRequest):
            # The approval may have been answered elsewhere, while the approver was still asking.
            call.cancel_questions()
            await message.tool.run_async(message.arguments, message.promise)
    finally:
        call.cancel()
        call.cancel_questions()
    return _outcome(message)


class _NativeCall:
    """One native `settle` or `guard`, on a thread that hands its messages to `post`."""

    def __init__(
        self,
        host: _native.Host,
        event: bytes,
        questions: Questions | None,
        tool: ToolRun | None,
        post: Callable[[_Message], None],
    ) -> None:
        self._host = host
        self._event = event
        self._questions = questions
        self._tool = tool
        self._post = post
        self._cancel = _native.Cancel()
        # It is not a daemon, so that Python waits at exit for the record of a cancelled call.
        self._thread = threading.Thread(target=self._run, name="callward")

    def start(self) -> None:
        self._thread.start()

    def cancel(self) -> None:
        self._cancel.cancel()

    def cancel_questions(self) -> None:
        if self._questions:
            self._questions.cancel()

    def join(self) -> None:
        if self._thread.is_alive():
            self._thread.join()

    def _run(self) -> None:
        try:
            outcome = self._call_host()
        except Exception as error:
            self._post(error)
            return
        # There is no outcome if the call was cancelled, and then nobody is waiting for one.
        if outcome is not None:
            self._post(outcome)

    def _call_host(self) -> str | None:
        ask = self._questions.ask if self._questions else None
        tool = self._tool
        if tool is None:
            return self._host.settle(self._event, ask, self._cancel)

        def request_tool(arguments: str, promise: _native.Promise) -> None:
            self._post(_ToolRequest(tool, json.loads(arguments), promise))

        return self._host.guard(self._event, ask, request_tool, self._cancel)


def _outcome(message: str | Exception) -> Any:
    if isinstance(message, Exception):
        raise message
    return json.loads(message)
