"""Carries the turn of `with turn:` to where guarded tools are called.

asyncio copies context variables into its tasks. Threads start with none, so the first `with turn:`
wraps `Thread.start` and `ThreadPoolExecutor.submit`.

A thread that inherits a turn may be a worker, which goes on to run other sessions' jobs. It loses
the turn if it takes from a `queue.Queue` that another session has fed. Other ways to hand it work
cannot be seen, so its turn is in doubt once another session has been bound.
"""

import functools
import inspect
import queue
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, cast

if TYPE_CHECKING:
    from ._turn import Turn

P = ParamSpec("P")
R = TypeVar("R")

# The threads that these modules start get no turn. They outlive it, and would then run another
# session's work in it.
_POOL_MODULES = ("concurrent.futures.", "multiprocessing.", "anyio.", "trio.")

# The attribute of a queue that holds the sessions which have put things into it. Two are enough to
# tell that one of them is not the taker's.
_FEEDERS = "_callward_sessions"


@dataclass
class _Inheritance:
    """The turn that a thread was started in."""

    turn: "Turn | None"
    spell: "_Spell"


@dataclass(frozen=True)
class _Spell:
    """A stretch of time in which only one session was bound, anywhere in the process."""

    session: str | None


_spell = _Spell(None)

# The turns of the enclosing `with` blocks, innermost last.
_turns: "ContextVar[tuple[Turn, ...]]" = ContextVar("callward.turns", default=())
_inheritance: ContextVar[_Inheritance | None] = ContextVar("callward.inheritance", default=None)


def current() -> "Turn | None":
    if turns := _turns.get():
        return turns[-1]
    inheritance = _inheritance.get()
    return inheritance.turn if inheritance else None


def is_in_doubt() -> bool:
    """Whether the current turn is inherited by a thread that may now be working for another session."""
    inheritance = _inheritance.get()
    if inheritance is None or _turns.get():
        return False
    return inheritance.turn is None or inheritance.spell is not _spell or _spell.session != inheritance.turn.session


def push(turn: "Turn") -> None:
    global _spell
    _wrap_threads()
    if _spell.session != turn.session:
        _spell = _Spell(turn.session)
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


def _inheriting(inheritance: _Inheritance, function: Callable[..., R]) -> Callable[..., R]:
    def run(*args: Any, **kwargs: Any) -> R:
        # From Python 3.14 a thread may start with a copy of its starter's variables.
        turns = _turns.set(())
        token = _inheritance.set(inheritance)
        try:
            return function(*args, **kwargs)
        finally:
            _inheritance.reset(token)
            _turns.reset(turns)

    return run


@functools.cache
def _wrap_threads() -> None:
    """Makes new threads and pooled work inherit the current turn. The cache makes this run once."""
    start = threading.Thread.start
    submit = ThreadPoolExecutor.submit

    @functools.wraps(start)
    def start_in_turn(thread: threading.Thread) -> None:
        turn = current()
        if turn and not _belongs_to_pool(thread):
            inheritance = _Inheritance(turn, _Spell(None) if is_in_doubt() else _spell)
            thread.run = _inheriting(inheritance, thread.run)  # type: ignore[method-assign]
        start(thread)

    def submit_in_turn(pool: ThreadPoolExecutor, work: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if turns := _turns.get():
            work = bound(turns[-1], work)
        elif inheritance := _inheritance.get():
            work = _inheriting(inheritance, work)
        return submit(pool, work, *args, **kwargs)

    threading.Thread.start = start_in_turn  # type: ignore[assignment]
    ThreadPoolExecutor.submit = submit_in_turn  # type: ignore[assignment]
    _wrap_queues()


def _wrap_queues() -> None:
    """Makes a thread lose its inherited turn when it takes from a queue that another session has fed."""
    put = queue.Queue.put
    get = queue.Queue.get

    @functools.wraps(put)
    def put_in_turn(jobs: "queue.Queue[Any]", *args: Any, **kwargs: Any) -> None:
        if turn := current():
            feeders = vars(jobs).setdefault(_FEEDERS, set())
            if len(feeders) < 2:
                feeders.add(turn.session)
        put(jobs, *args, **kwargs)

    @functools.wraps(get)
    def get_in_turn(jobs: "queue.Queue[Any]", *args: Any, **kwargs: Any) -> Any:
        job = get(jobs, *args, **kwargs)
        inheritance = _inheritance.get()
        if inheritance and inheritance.turn and vars(jobs).get(_FEEDERS, set()) - {inheritance.turn.session}:
            inheritance.turn = None
        return job

    queue.Queue.put = put_in_turn  # type: ignore[assignment]
    queue.Queue.get = get_in_turn  # type: ignore[assignment]


def _belongs_to_pool(thread: threading.Thread) -> bool:
    """Whether the thread's class, or the function that it runs, comes from a pool's module."""
    target = getattr(thread, "_target", None)
    target_module = getattr(target, "__module__", None) or ""
    return type(thread).__module__.startswith(_POOL_MODULES) or target_module.startswith(_POOL_MODULES)
