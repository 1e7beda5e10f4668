"""Waits for the native `settle` and `guard`.

They run on shared threads, which leaves the caller's thread or task free to be interrupted or
cancelled. It is sent a message when it should ask the approver or run the tool, and one at the end.
"""

import asyncio
import contextlib
import json
import os
import queue
import threading
from typing import Any

from . import _executor, _native
from ._approver import Approver, Questions
from ._errors import CallwardError
from ._executor import Message
from ._tool import ToolRun


def wait(host: _native.Host, event: bytes, approver: Approver | None, tool: ToolRun | None = None) -> Any:
    """Settles an event, or with a tool guards it. Returns the outcome's parsed JSON."""
    inbox: queue.SimpleQueue[Message] = queue.SimpleQueue()
    questions = Questions(approver, loop=None) if approver else None
    has_ended = threading.Event()

    def post(message: Message) -> None:
        inbox.put(message)
        if not message.promise:
            has_ended.set()

    process = os.getpid()
    call = _executor.start(host, event, post, asks=bool(questions), has_tool=bool(tool))
    try:
        while (message := inbox.get()).promise:
            if questions and message.name == "ask":
                questions.ask(message.json, message.promise)
            elif tool:
                tool.run(json.loads(message.json), message.promise)
    except BaseException:
        # The call's record must be written before an interrupt ends the process. If the tool forked
        # and this is the child leaving, the call is the parent's to finish.
        if os.getpid() == process:
            call.cancel()
            has_ended.wait()
        raise
    return _outcome(message)


async def wait_async(host: _native.Host, event: bytes, approver: Approver | None, tool: ToolRun | None = None) -> Any:
    """`wait`, for an async caller and an async tool."""
    loop = asyncio.get_running_loop()
    inbox: asyncio.Queue[Message] = asyncio.Queue()

    def post(message: Message) -> None:
        # If the loop has closed, nobody is waiting.
        with contextlib.suppress(RuntimeError):
            loop.call_soon_threadsafe(inbox.put_nowait, message)

    questions = Questions(approver, loop) if approver else None
    call = _executor.start(host, event, post, asks=bool(questions), has_tool=bool(tool))
    try:
        while (message := await inbox.get()).promise:
            if questions and message.name == "ask":
                questions.ask(message.json, message.promise)
            elif tool:
                # The approval may have been answered elsewhere, while the approver was still asking.
                _cancel(questions)
                await tool.run_async(json.loads(message.json), message.promise)
    finally:
        call.cancel()
        _cancel(questions)
    return _outcome(message)


def _cancel(questions: Questions | None) -> None:
    if questions:
        questions.cancel()


def _outcome(message: Message) -> Any:
    outcome = json.loads(message.json)
    if message.name == "failed":
        raise CallwardError(outcome["message"])
    return outcome
