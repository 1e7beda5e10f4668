"""Carries the turn of `with turn:` to where guarded tools are called.

asyncio copies context variables into its tasks. Threads start with none, so the first `with turn:` wraps
`Thread.start` and `ThreadPoolExecutor.submit`. A pool's own threads get no turn: they outlive it, and
would lend it to another session's work.
"""

import functools
import inspect
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, cast

if TYPE_CHECKING:
    from ._turn import Turn

P = ParamSpec("P")
R = TypeVar("R")

_POOLS = ("concurrent.futures.", "multiprocessing.", "anyio.", "trio.")

_turns: "ContextVar[tuple[Turn, ...]]" = ContextVar("callward.turns", default=())


def current() -> "Turn | None":
    turns = _turns.get()
    return turns[-1] if turns else None


def push(turn: "Turn") -> None:
    _wrap_threads()
    _turns.set((*_turns.get(), turn))


def pop() -> None:
    _turns.set(_turns.get()[:-1])


def bound(turn: "Turn", function: Callable[P, R]) -> Callable[P, R]:
    @functools.wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> R:
        with turn:
            return function(*args, **kwargs)

    @functools.wraps(function)
    async def run_async(*args: P.args, **kwargs: P.kwargs) -> Any:
        with turn:
            return await cast(Any, function(*args, **kwargs))

    return cast(Callable[P, R], run_async) if inspect.iscoroutinefunction(function) else run


@functools.cache
def _wrap_threads() -> None:
    start, submit = threading.Thread.start, ThreadPoolExecutor.submit

    @functools.wraps(start)
    def start_in_turn(thread: threading.Thread) -> None:
        modules = (type(thread).__module__, getattr(getattr(thread, "_target", None), "__module__", None) or "")
        if (turn := current()) and not any(module.startswith(_POOLS) for module in modules):
            thread.run = bound(turn, thread.run)  # type: ignore[method-assign]
        start(thread)

    def submit_in_turn(pool: ThreadPoolExecutor, work: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        turn = current()
        return submit(pool, bound(turn, work) if turn else work, *args, **kwargs)

    threading.Thread.start = start_in_turn  # type: ignore[assignment]
    ThreadPoolExecutor.submit = submit_in_turn  # type: ignore[assignment]
