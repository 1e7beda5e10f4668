"""Runs a native call that may wait, on a thread of its own, and serves its requests in the caller's thread or task."""

import asyncio
import contextlib
import inspect
import json
import queue
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextvars import copy_context
from functools import partial
from typing import Any

from . import _json, _native
from ._values import Answer, Approval

Approver = Callable[[Approval], Answer | Awaitable[Answer]]
Reply = Callable[[str, bool], None]


def _describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".encode(errors="replace").decode()


class Waiting:
    """One call of `settle` or `guard`. Leaving the `with` block cancels what is left of it."""

    def __init__(self, host: _native.Host, event: bytes, approver: Approver | None) -> None:
        self._host, self._event, self._approver = host, event, approver
        self._cancel, self._context = _native.Cancel(), copy_context()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._asking: list[Future[None]] = []
        self.result: Any = None
        """What the tool returned."""
        self.error: Exception | None = None
        """What it raised."""
        self.sent = ""
        """The JSON of the one, or the message of the other."""

    def __enter__(self) -> "Waiting":
        return self

    def __exit__(self, *_: object) -> None:
        self._cancel.cancel()
        self._stop_asking()

    def run(self, tool: Callable[[dict[str, Any]], Any] | None) -> Any:
        inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        thread = self._start(inbox.put, tool is not None)
        try:
            while isinstance(message := inbox.get(), tuple) and tool:
                with self._running(message[1]):
                    self.result = tool(message[0])
        except BaseException:
            # So that the record is written before an interrupt ends the process.
            self._cancel.cancel()
            thread.join()
            raise
        return _outcome(message)

    async def run_async(self, tool: Callable[[dict[str, Any]], Awaitable[Any]] | None) -> Any:
        inbox: asyncio.Queue[Any] = asyncio.Queue()
        self._loop = loop = asyncio.get_running_loop()

        def post(message: Any) -> None:
            with contextlib.suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(inbox.put_nowait, message)

        self._start(post, tool is not None)
        while isinstance(message := await inbox.get(), tuple) and tool:
            with self._running(message[1]):
                self.result = await tool(message[0])
        return _outcome(message)

    def _start(self, post: Callable[[Any], None], has_tool: bool) -> threading.Thread:
        def start_tool(arguments: str, reply: Reply) -> None:
            post((json.loads(arguments), reply))

        def work() -> None:
            try:
                ask = self._ask if self._approver else None
                post(self._host.wait(self._event, ask, start_tool if has_tool else None, self._cancel))
            except Exception as error:
                post(error)

        thread = threading.Thread(target=work, name="callward")
        thread.start()
        return thread

    @contextlib.contextmanager
    def _running(self, reply: Reply) -> Any:
        self._stop_asking()
        try:
            yield
            self.sent = _json.of_result(self.result)
        except Exception as error:
            self.error, self.sent = error, _describe(error)
        reply(self.sent, self.error is None)

    def _ask(self, approval: str, reply: Reply) -> None:
        """An approver runs on the caller's loop if both are async, and else on a thread that may be left behind."""
        ask = partial(self._answer, Approval._of(json.loads(approval)), reply)
        is_async = any(map(inspect.iscoroutinefunction, (self._approver, type(self._approver).__call__)))
        if self._loop and is_async:
            self._asking.append(self._context.copy().run(asyncio.run_coroutine_threadsafe, ask(), self._loop))
        else:
            threading.Thread(target=self._context.copy().run, args=(asyncio.run, ask()), daemon=True).start()

    async def _answer(self, approval: Approval, reply: Reply) -> None:
        try:
            given: object = self._approver(approval) if self._approver else None
            answer = await given if inspect.isawaitable(given) else given
            if not isinstance(answer, Answer):
                raise TypeError(f"an approver returns an Answer, not {type(answer).__name__}")
            reply(_json.encode(answer._request()).decode(), True)
        except BaseException as error:
            reply(_describe(error), False)

    def _stop_asking(self) -> None:
        while self._asking:
            self._asking.pop().cancel()


def _outcome(message: Any) -> Any:
    if isinstance(message, Exception):
        raise message
    return json.loads(message)
