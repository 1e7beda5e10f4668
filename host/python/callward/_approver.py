"""Puts the host's questions to an approver, which may be sync or async."""

import asyncio
import inspect
import json
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextvars import copy_context

from . import _json, _native
from ._errors import describe
from ._values import Answer, Approval

Approver = Callable[[Approval], Answer | Awaitable[Answer]]


class Questions:
    """The questions of one `settle` or `guard`. The approver runs in the caller's context."""

    def __init__(self, approver: Approver, loop: asyncio.AbstractEventLoop | None) -> None:
        """`loop` is the caller's, or None if the caller is not async."""
        self._approver = approver
        self._loop = loop
        self._context = copy_context()
        self._tasks: list[Future[None]] = []

    def ask(self, approval: str, promise: _native.Promise) -> None:
        """Starts to ask about the approval in this JSON, and returns at once.

        The approver runs on the caller's loop if both are async. Otherwise it gets a daemon thread,
        because it may never return and nothing can stop it.
        """
        asking = self._await_answer(Approval._from_json(json.loads(approval)), promise)
        context = self._context.copy()
        if self._loop and _is_async(self._approver):
            self._tasks.append(context.run(asyncio.run_coroutine_threadsafe, asking, self._loop))
        else:
            try:
                threading.Thread(target=context.run, args=(asyncio.run, asking), daemon=True).start()
            except RuntimeError as error:
                asking.close()
                promise.reject(describe(error))

    def cancel(self) -> None:
        """Cancels the questions that are still open on the caller's loop."""
        while self._tasks:
            self._tasks.pop().cancel()

    async def _await_answer(self, approval: Approval, promise: _native.Promise) -> None:
        try:
            answer: object = self._approver(approval)
            if inspect.isawaitable(answer):
                answer = await answer
            if not isinstance(answer, Answer):
                raise TypeError(f"an approver returns an Answer, not {type(answer).__name__}")
            promise.resolve(_json.encode(answer._to_json()).decode())
        except BaseException as error:
            promise.reject(describe(error))


def _is_async(approver: Approver) -> bool:
    """Whether it is an async function, or an object whose `__call__` is one."""
    return inspect.iscoroutinefunction(approver) or inspect.iscoroutinefunction(type(approver).__call__)
