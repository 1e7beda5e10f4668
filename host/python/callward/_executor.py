"""The threads that all calls of `settle` and `guard` share.

The native executor does their work, and one Python thread hands each of its messages to the call
that it is for.
"""

import atexit
import itertools
import os
import threading
from collections.abc import Callable
from typing import NamedTuple

from . import _native


class Message(NamedTuple):
    """What a call is told. The messages that bring no promise end it."""

    name: str
    """One of `ask`, `run_tool`, `done`, `cancelled` and `failed`."""
    json: str
    promise: _native.Promise | None


Post = Callable[[Message], None]


class _Executor:
    def __init__(self) -> None:
        self._native = _native.Executor()
        self._numbers = itertools.count()
        self._posts: dict[int, Post] = {}
        self._thread = threading.Thread(target=self._deliver, name="callward", daemon=True)
        try:
            self._thread.start()
        except RuntimeError:
            self._native.close()
            raise

    def start(self, host: _native.Host, event: bytes, post: Post, asks: bool, has_tool: bool) -> _native.Cancel:
        number = next(self._numbers)
        self._posts[number] = post
        start = self._native.guard if has_tool else self._native.settle
        return start(number, host, event, asks)

    def close(self) -> None:
        self._native.close()
        self._thread.join()

    def _deliver(self) -> None:
        while delivery := self._native.next():
            number, name, text, promise = delivery
            # A call that has ended may still be sent the question that it was about to ask.
            post = self._posts.get(number) if promise else self._posts.pop(number, None)
            if post:
                post(Message(name, text, promise))


_executor: _Executor | None = None
_lock = threading.Lock()


def start(host: _native.Host, event: bytes, post: Post, *, asks: bool, has_tool: bool) -> _native.Cancel:
    """Starts to settle an event, or with a tool to guard it. `post` must not block or raise."""
    global _executor
    with _lock:
        if _executor is None:
            _executor = _Executor()
        executor = _executor
    return executor.start(host, event, post, asks, has_tool)


@atexit.register
def _close() -> None:
    """Cancels the calls that are still under way, and waits for their records."""
    global _executor
    with _lock:
        executor, _executor = _executor, None
    if executor:
        executor.close()


def _forget() -> None:
    """A forked child has none of its parent's threads, so it starts its own when it needs them."""
    global _executor, _lock
    _executor = None
    _lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)
