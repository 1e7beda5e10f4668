"""Guards a Python function as a tool."""

import functools
import inspect
import os
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any

from . import _json
from ._errors import NoTurnError
from ._event import Event
from ._turn import Turn

if TYPE_CHECKING:
    from ._host import Host


class _Call:
    """One call's arguments, on their way to the policies and back."""

    def __init__(self, name: str, bound: inspect.BoundArguments, hidden: Collection[str]) -> None:
        turn = Turn.current()
        if turn is None:
            raise NoTurnError(
                f"The guarded tool `{name}` was called outside any turn. Call it within "
                '`with callward.Turn.interactive("SESSION"):`, or hand a queue or a pool `turn.bind(function)`.'
            )
        bound.apply_defaults()
        self._parameters = bound.signature.parameters
        given = dict(bound.arguments)
        for parameter in self._parameters.values():
            if parameter.kind is parameter.VAR_KEYWORD:
                extra = given.pop(parameter.name)
                if extra.keys() & given.keys():
                    raise TypeError(f"`{name}` got an argument both by place and by name")
                given.update(extra)
        self._hidden = {key: value for key, value in given.items() if key in hidden and key in self._parameters}
        self._given = {key: value for key, value in given.items() if key not in self._hidden}
        self._sent = {key: _json.encode(value) for key, value in self._given.items()}
        self.event = Event.tool_call(turn, name, self._given)

    def run(self, function: Callable[..., Any], judged: dict[str, Any]) -> Any:
        """An argument that came back as it went is passed as the caller's own object."""
        absent = {key: None for key, value in self._given.items() if value is None and key in self._parameters}
        values = {**absent, **{key: self._own(key, value) for key, value in judged.items()}, **self._hidden}
        places: list[Any] = []
        for key, parameter in self._parameters.items():
            if parameter.kind is parameter.VAR_POSITIONAL:
                places.extend(values.pop(key, ()))
            elif parameter.kind < parameter.VAR_POSITIONAL:
                if key not in values and parameter.default is parameter.empty:
                    raise TypeError(f"a policy took the argument `{key}` away")
                places.append(values.pop(key, parameter.default))
        return function(*places, **values)

    def _own(self, key: str, judged: Any) -> Any:
        if key not in self._given:
            return judged
        own = self._given[key]
        # The caller may have changed its object while a person was being asked.
        if _json.is_same(self._sent[key], judged) and _json.encode(own) == self._sent[key]:
            return own
        return type(own)(judged) if isinstance(own, os.PathLike) and isinstance(judged, str) else judged  # type: ignore[call-arg]


def guarded(host: "Host", function: Callable[..., Any], name: str | None, hidden: Collection[str]) -> Any:
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError("a generator cannot be guarded, since its results could not be judged")
    signature, tool, hidden = inspect.signature(function), name or function.__name__, {"self", "cls", *hidden}

    @functools.wraps(function)
    def run(*args: Any, **kwargs: Any) -> Any:
        call = _Call(tool, signature.bind(*args, **kwargs), hidden)
        return host.guard(call.event, lambda arguments: _finished(call.run(function, arguments)))

    @functools.wraps(function)
    async def run_async(*args: Any, **kwargs: Any) -> Any:
        call = _Call(tool, signature.bind(*args, **kwargs), hidden)
        return await host.guard_async(call.event, functools.partial(call.run, function))

    return run_async if inspect.iscoroutinefunction(function) else run


def _finished(result: Any) -> Any:
    if inspect.isawaitable(result) or inspect.isgenerator(result) or inspect.isasyncgen(result):
        raise TypeError("the tool returned work that has yet to run, whose result could not be judged")
    return result
