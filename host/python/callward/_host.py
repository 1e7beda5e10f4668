"""The host."""

import asyncio
import json
import os
import weakref
from collections.abc import Awaitable, Callable, Collection, Mapping
from typing import Any, ParamSpec, TypeVar, overload

from . import _decorator, _json, _native
from ._approver import Approver
from ._store import Store
from ._tool import ToolRun
from ._values import Decision, DryRun, Status
from ._waiting import wait, wait_async

__all__ = ["Approver", "Host"]

P = ParamSpec("P")
R = TypeVar("R")
AnyEvent = Mapping[str, Any] | str | bytes
"""An `Event`, a mapping in the same form, or its JSON text."""

_watching_hosts: "weakref.WeakSet[Host]" = weakref.WeakSet()


def _restart_watchers() -> None:
    """A forked child has none of its parent's threads, so it starts its own."""
    for host in _watching_hosts:
        host._call("watch")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_restart_watchers)


def _encode_event(event: AnyEvent) -> bytes:
    if isinstance(event, bytes):
        return event
    if isinstance(event, str):
        # Text that is not valid Unicode is passed on, so that the host denies it and records that.
        return event.encode(errors="surrogatepass")
    # A call is the only step that then runs with the caller's own values.
    is_call = isinstance(event, Mapping) and event.get("type") == "tool_call"
    return _json.encode(event, exactly=is_call)


def _decision(fields: dict[str, Any], event: bytes) -> Decision:
    if fields.get("data") is not None:
        fields["data"] = _json.with_exact_integers(event, ["data"], fields["data"])
    return Decision._from_json(fields)


class Host:
    """Judges events with one folder's policies.

    Any number of threads can use one host, and none holds the GIL while it judges.

        host = callward.Host("policies", store="callward.db")
        if host.evaluate(callward.Event.tool_call(turn, "Bash", {"command": "ls"})):
            ...
    """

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

        Args:
            policies: The policies folder.
            store: A `Store`, an SQLite file or a `postgres://` URL. The default is in memory.
            approver: The function, sync or async, that `settle` and `guard` wait for on an ASK.
            runtime_asks: Your runtime asks people by itself, so an ASK leaves no approval pending.
                See `confirm`.
            watch: Reload the folder when it changes.
            cache: A folder for compiled policies, True for the command line's, or False for none.

        Raises:
            LoadError: The folder did not load.
            StoreError: The store could not be opened.
            ValueError: Both `approver` and `runtime_asks` were given.
        """
        if approver and runtime_asks:
            raise ValueError("give `approver` or `runtime_asks`, not both")
        self.store = store if isinstance(store, Store) else Store(store)
        self._approver = approver
        self._runtime_asks = runtime_asks
        options = {"policies": policies, "cache": cache, "watch": watch, "runtime_asks": runtime_asks}
        self._native = _native.Host(_json.encode(options), self.store._native)
        if watch:
            _watching_hosts.add(self)

    def evaluate(self, event: AnyEvent) -> Decision:
        """Judges an event, commits its updates and records the decision.

        It never waits for a person. Any fault is a DENY.
        """
        text = _encode_event(event)
        return _decision(json.loads(self._native.evaluate(text)), text)

    async def evaluate_async(self, event: AnyEvent) -> Decision:
        """`evaluate`, off the loop. Cancelling it stops the policies, and records a `timeout`."""
        return await self._settle_async_with(event, None)

    def settle(self, event: AnyEvent) -> Decision:
        """Judges an event and, on an ASK, waits for the approver and judges it again.

        The wait ends at the folder's `ask_timeout`. With no approver, this only evaluates.
        """
        text = _encode_event(event)
        return _decision(wait(self._native, text, self._approver), text)

    async def settle_async(self, event: AnyEvent) -> Decision:
        """`settle`, off the loop."""
        return await self._settle_async_with(event, self._approver)

    def guard(self, call: AnyEvent, tool: Callable[[dict[str, Any]], Any]) -> Any:
        """Settles a call, runs the tool with the final arguments, and settles its result.

        The outcome is recorded. Returns the tool's own result, or the JSON value that a policy put
        in its place. If the tool fails, its own exception is raised.

        Raises:
            Blocked: The tool did not run.
            Withheld: The tool ran, and its result was not allowed.
            ToolError: The tool failed, and a policy changed the message.
            TypeError: An argument has no exact JSON form.
        """
        text = _encode_event(call)
        run = ToolRun(tool, text)
        return run.finish(wait(self._native, text, self._approver, run))

    async def guard_async(self, call: AnyEvent, tool: Callable[[dict[str, Any]], Awaitable[Any]]) -> Any:
        """`guard`, for an async tool, which runs in the caller's task."""
        text = _encode_event(call)
        run = ToolRun(tool, text)
        return run.finish(await wait_async(self._native, text, self._approver, run))

    @overload
    def guarded(self, function: Callable[P, R], /) -> Callable[P, R]: ...
    @overload
    def guarded(
        self, /, *, name: str | None = None, hidden: Collection[str] = ()
    ) -> Callable[[Callable[P, R]], Callable[P, R]]: ...
    def guarded(self, function: Any = None, /, *, name: str | None = None, hidden: Collection[str] = ()) -> Any:
        """Decorates a function, sync or async, so that each call goes through `guard`.

        The call is judged in the turn that `with turn:` has bound, and raises `NoTurnError` if
        there is none. Policies see the arguments by name, with defaults filled in.

        Args:
            name: The tool's name. The default is the function's.
            hidden: The parameters that policies do not see, besides `self` and `cls`.
        """
        if function is None:
            return lambda function: _decorator.guarded(self, function, name, hidden)
        return _decorator.guarded(self, function, name, hidden)

    def explain(self, event: AnyEvent) -> Decision:
        """`evaluate`, with what each policy said in the decision's `policies`."""
        text = _encode_event(event)
        return _decision(self._call_with_event("explain", text), text)

    def confirm(self, event: AnyEvent) -> bool:
        """Says that a call which the runtime asked about went ahead, and commits its held updates.

        Returns whether any updates were held. They are committed only once.
        """
        return bool(self._call_with_event("confirm", event))

    def dry_run(self, event: AnyEvent, state: Mapping[str, Any] | None = None) -> DryRun:
        """Judges an event, and commits and records nothing.

        `state` is `{"policies": {…}, "labels": {…}}`. The default is the store's state.
        """
        text = _encode_event(event)
        run = self._call_with_event("dry_run", text, state)
        return DryRun(**{**run, "decision": _decision(run["decision"], text)})

    async def dry_run_async(self, event: AnyEvent, state: Mapping[str, Any] | None = None) -> DryRun:
        """`dry_run`, off the loop."""
        return await asyncio.to_thread(self.dry_run, event, state)

    def policies(self) -> list[dict[str, Any]]:
        """Returns the loaded policies, in the order that they run."""
        return list(self._call("policies"))

    def status(self) -> Status:
        """Returns which revision is in force, and whether the last reload failed."""
        return Status(**self._call("status"))

    def reload(self) -> Status:
        """Loads the folder again. If it does not load, the last good revision stays in force."""
        return Status(**self._call("reload"))

    async def _settle_async_with(self, event: AnyEvent, approver: Approver | None) -> Decision:
        text = _encode_event(event)
        return _decision(await wait_async(self._native, text, approver), text)

    def _call_with_event(self, operation: str, event: AnyEvent, state: Mapping[str, Any] | None = None) -> Any:
        # The event goes as a string, so that a malformed one is a DENY and not a `ValueError`.
        text = _encode_event(event).decode(errors="surrogateescape")
        return self._call(operation, event=text, state=state)

    def _call(self, operation: str, **request: Any) -> Any:
        return json.loads(self._native.call(operation, _json.encode(request)))
