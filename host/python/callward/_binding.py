"""Carries the turn of `with turn:` to where guarded tools are called.

asyncio copies context variables into its tasks. Threads start with none, so the first `with turn:`
wraps `Thread.start` and `ThreadPoolExecutor.submit`.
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

# The threads that these modules start get no turn. They outlive it, and would then run another
# session's work in it.
_POOL_MODULES = ("concurrent.futures.", "multiprocessing.", "anyio.", "trio.")

# The turns of the enclosing `with` blocks, innermost last.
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
    """Returns a function like this one, sync or async, that runs in the turn."""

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
    """Makes new threads and pooled work inherit the current turn. The cache makes this run once."""
    start = threading.Thread.start
    submit = ThreadPoolExecutor.submit

    @functools.wraps(start)
    def start_in_turn(thread: threading.Thread) -> None:
        turn = current()
        if turn and not _belongs_to_pool(thread):
            thread.run = bound(turn, thread.run)  # type: ignore[method-assign]
        start(thread)

    def submit_in_turn(pool: ThreadPoolExecutor, work: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        turn = current()
        if turn:
            work = bound(turn, work)
        return submit(pool, work, *args, **kwargs)

    threading.Thread.start = start_in_turn  # type: ignore[assignment]
    ThreadPoolExecutor.submit = submit_in_turn  # type: ignore[assignment]


def _belongs_to_pool(thread: threading.Thread) -> bool:
    """Whether the thread's class, or the function that it runs, comes from a pool's module."""
    target = getattr(thread, "_target", None)
    target_module = getattr(target, "__module__", None) or ""
    return type(thread).__module__.startswith(_POOL_MODULES) or target_module.startswith(_POOL_MODULES)
