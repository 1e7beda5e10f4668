"""The host."""

import asyncio
import json
import os
import weakref
from collections.abc import Awaitable, Callable, Collection, Mapping
from typing import Any, ParamSpec, TypeVar, overload

from . import _decorator, _json, _native
from ._errors import Blocked, ToolError, Withheld
from ._event import Event
from ._store import Store
from ._values import Decision, DryRun, Status
from ._waiting import Approver, Waiting

__all__ = ["Approver", "Host"]

P = ParamSpec("P")
R = TypeVar("R")
AnyEvent = Mapping[str, Any] | str | bytes
"""An `Event`, a mapping in the same form, or its JSON text."""

_watching: "weakref.WeakSet[Host]" = weakref.WeakSet()


def _watch_again() -> None:
    for host in _watching:
        host._call("watch")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_watch_again)


def _text(event: AnyEvent) -> bytes:
    if type(event) is dict:
        return _json.encode(event)
    if isinstance(event, str):
        return event.encode(errors="surrogatepass")
    return event if isinstance(event, bytes) else _json.encode(event._fields if isinstance(event, Event) else event)


class Host:
    """Judges events with one folder's policies. Any number of threads can use it, and none holds the GIL meanwhile."""

    def __init__(
        self,
        policies: str | os.PathLike[str],
        *,
        store: Store | str | os.PathLike[str] | None = None,
        approver: Approver | None = None,
        runtime_asks: bool = False,
        watch: bool = False,
        cache: bool | str | os.PathLike[str] = True,
    ) -> None:
        """Loads the folder, whole or not at all. The first load compiles for some seconds.

        `approver`, sync or async, is what `settle` and `guard` wait for. With `runtime_asks`, an ASK leaves
        nothing pending: see `confirm`. `watch` reloads the folder when it changes. `cache` is a folder for
        compiled policies, or True for the command line's.
        """
        if approver and runtime_asks:
            raise ValueError("give `approver` or `runtime_asks`, not both")
        self.store = store if isinstance(store, Store) else Store(store)
        self._approver = approver
        options = {"policies": policies, "cache": cache, "watch": watch, "runtime_asks": runtime_asks}
        self._native = _native.Host(_json.encode(options), self.store._native)
        if watch:
            _watching.add(self)

    def evaluate(self, event: AnyEvent) -> Decision:
        """Judges an event, commits its updates and records the decision. It never waits for a person."""
        fields = self._native.evaluate(_text(event))
        return Decision._of(json.loads(fields) if isinstance(fields, str) else fields)

    async def evaluate_async(self, event: AnyEvent) -> Decision:
        """`evaluate`, off the loop. Cancelling it stops the policies, and is recorded as a `timeout`."""
        with Waiting(self._native, _text(event), None) as waiting:
            return Decision._of(await waiting.run_async(None))

    def settle(self, event: AnyEvent) -> Decision:
        """Judges an event and, on an ASK, waits for the approver and judges it again."""
        with Waiting(self._native, _text(event), self._approver) as waiting:
            return Decision._of(waiting.run(None))

    async def settle_async(self, event: AnyEvent) -> Decision:
        with Waiting(self._native, _text(event), self._approver) as waiting:
            return Decision._of(await waiting.run_async(None))

    def guard(self, call: AnyEvent, tool: Callable[[dict[str, Any]], Any]) -> Any:
        """Settles a call, runs the tool with the final arguments, judges its result, and records the outcome.

        Returns the tool's own result, or the JSON value that a policy put in its place. Raises `Blocked`,
        `Withheld`, the tool's own exception, or `ToolError` if a policy changed that one's message.
        """
        with Waiting(self._native, _text(call), self._approver) as waiting:
            return _unwrap(waiting.run(tool), waiting)

    async def guard_async(self, call: AnyEvent, tool: Callable[[dict[str, Any]], Awaitable[Any]]) -> Any:
        with Waiting(self._native, _text(call), self._approver) as waiting:
            return _unwrap(await waiting.run_async(tool), waiting)

    @overload
    def guarded(self, function: Callable[P, R], /) -> Callable[P, R]: ...
    @overload
    def guarded(
        self, /, *, name: str | None = None, hidden: Collection[str] = ()
    ) -> Callable[[Callable[P, R]], Callable[P, R]]: ...
    def guarded(self, function: Any = None, /, *, name: str | None = None, hidden: Collection[str] = ()) -> Any:
        """Decorates a function, sync or async, so that each call goes through `guard` in the turn that is bound.

        Policies see its arguments by name, with defaults filled in, except `self`, `cls` and those in `hidden`.
        """
        if function is None:
            return lambda function: _decorator.guarded(self, function, name, hidden)
        return _decorator.guarded(self, function, name, hidden)

    def explain(self, event: AnyEvent) -> Decision:
        """`evaluate`, with each policy's part in the decision's `policies`."""
        return Decision._of(self._judge("explain", event))

    def confirm(self, event: AnyEvent) -> bool:
        """Says that a call which the runtime asked about went ahead, and commits its held updates, once."""
        return bool(self._judge("confirm", event))

    def dry_run(self, event: AnyEvent, state: Mapping[str, Any] | None = None) -> DryRun:
        """Judges an event, and commits and records nothing. `state` is `{"policies": {…}, "labels": {…}}`."""
        run = self._judge("dry_run", event, state)
        return DryRun(Decision._of(run["decision"]), run["updates"], run["state"])

    async def dry_run_async(self, event: AnyEvent, state: Mapping[str, Any] | None = None) -> DryRun:
        return await asyncio.to_thread(self.dry_run, event, state)

    def policies(self) -> list[dict[str, Any]]:
        """What is loaded, in the order that it runs."""
        return list(self._call("policies"))

    def status(self) -> Status:
        return Status(**self._call("status"))

    def reload(self) -> Status:
        """Loads the folder again. If it does not load, the last good revision stays in force."""
        return Status(**self._call("reload"))

    def _judge(self, operation: str, event: AnyEvent, state: Mapping[str, Any] | None = None) -> Any:
        return self._call(operation, event=_text(event).decode(errors="surrogateescape"), state=state)

    def _call(self, operation: str, **request: Any) -> Any:
        return json.loads(self._native.call(operation, _json.encode(request)))


def _unwrap(ended: Mapping[str, Any], waiting: Waiting) -> Any:
    outcome, value = ended["outcome"], ended["value"]
    if outcome == "success":
        return waiting.result if waiting.error is None and _json.is_same(waiting.sent, value) else value
    if outcome == "error":
        raise waiting.error if waiting.error is not None and value == waiting.sent else ToolError(value)
    raise (Withheld if outcome == "withheld" else Blocked)(Decision._of(value))
