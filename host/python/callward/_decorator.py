"""Guards a Python function as a tool."""

import functools
import inspect
import os
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any

from . import _binding, _json
from ._errors import NoTurnError
from ._event import Event
from ._turn import Turn

if TYPE_CHECKING:
    from ._host import Host

_ALWAYS_HIDDEN = ("self", "cls")


def guarded(host: "Host", function: Callable[..., Any], name: str | None, hidden: Collection[str]) -> Any:
    """Returns a function like this one, whose calls go through the host's `guard`."""
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError("a generator cannot be guarded, since its results could not be judged")
    signature = inspect.signature(function)
    tool_name = name or function.__name__
    hidden_names = {*_ALWAYS_HIDDEN, *hidden}

    @functools.wraps(function)
    def run(*args: Any, **kwargs: Any) -> Any:
        call = _Call(tool_name, signature.bind(*args, **kwargs), hidden_names)
        refuse_borrowed_answer(host, call.event)
        return host.guard(call.event, lambda arguments: _require_finished(call.run(function, arguments)))

    @functools.wraps(function)
    async def run_async(*args: Any, **kwargs: Any) -> Any:
        call = _Call(tool_name, signature.bind(*args, **kwargs), hidden_names)
        refuse_borrowed_answer(host, call.event)
        return await host.guard_async(call.event, functools.partial(call.run, function))

    return run_async if inspect.iscoroutinefunction(function) else run


def refuse_borrowed_answer(host: "Host", call: Event) -> None:
    """Keeps a thread that may be working for another session from using this session's answers."""
    if _binding.is_in_doubt() and host.dry_run(call).decision.cause == "approved":
        raise NoTurnError(
            "This call needs an answer that was given in the session which started this thread, and the thread "
            "may now be working for another. Say whose work it is, with `turn.bind(function)`."
        )


class _Call:
    """One call's arguments, on their way to the policies and back."""

    def __init__(self, tool_name: str, bound: inspect.BoundArguments, hidden_names: Collection[str]) -> None:
        turn = _current_turn(tool_name)
        self._parameters = bound.signature.parameters
        self._hidden: dict[str, Any] = {}
        self._shown: dict[str, Any] = {}
        for name, value in _arguments_by_name(tool_name, bound).items():
            # Only a declared parameter can be hidden, so that `**kwargs` cannot hide anything.
            if name in hidden_names and name in self._parameters:
                self._hidden[name] = value
            else:
                self._shown[name] = value
        self._shown_json = {name: _json.encode(value) for name, value in self._shown.items()}
        self.event = Event.tool_call(turn, tool_name, self._shown)

    def run(self, function: Callable[..., Any], judged: dict[str, Any]) -> Any:
        """Calls the function with the arguments that were judged, and the hidden ones."""
        # The host may leave a null out of the judged arguments. The parameter must still get None,
        # and not its default.
        arguments = {name: None for name, value in self._shown.items() if value is None and name in self._parameters}
        for name, value in judged.items():
            arguments[name] = self._restore(name, value)
        arguments.update(self._hidden)
        positional = self._pop_positional(arguments)
        return function(*positional, **arguments)

    def _restore(self, name: str, judged: Any) -> Any:
        """Returns the caller's own object if it is what was judged, or else the judged value."""
        if name not in self._shown:
            return judged
        original = self._shown[name]
        shown_json = self._shown_json[name]
        # It is encoded again, since the caller may have changed it while a person was asked.
        if _json.is_same(shown_json, judged) and _json.encode(original) == shown_json:
            return original
        if isinstance(original, os.PathLike) and isinstance(judged, str):
            return type(original)(judged)  # type: ignore[call-arg]
        return judged

    def _pop_positional(self, arguments: dict[str, Any]) -> list[Any]:
        """Removes the arguments that can be passed by position, and returns them in order."""
        positional: list[Any] = []
        for name, parameter in self._parameters.items():
            if parameter.kind is parameter.VAR_POSITIONAL:
                positional.extend(arguments.pop(name, ()))
            elif parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
                if name not in arguments and parameter.default is parameter.empty:
                    raise TypeError(f"a policy took the argument `{name}` away")
                positional.append(arguments.pop(name, parameter.default))
        return positional


def _current_turn(tool_name: str) -> Turn:
    turn = Turn.current()
    if turn is None:
        raise NoTurnError(
            f"The guarded tool `{tool_name}` was called outside any turn. Call it within "
            '`with callward.Turn.interactive("SESSION"):`, or hand a queue or a pool `turn.bind(function)`.'
        )
    return turn


def _arguments_by_name(tool_name: str, bound: inspect.BoundArguments) -> dict[str, Any]:
    """Returns a call's arguments, with defaults filled in and `**kwargs` spread among them."""
    bound.apply_defaults()
    arguments = dict(bound.arguments)
    for parameter in bound.signature.parameters.values():
        if parameter.kind is parameter.VAR_KEYWORD:
            keywords = arguments.pop(parameter.name)
            if keywords.keys() & arguments.keys():
                raise TypeError(f"`{tool_name}` got an argument both by place and by name")
            arguments.update(keywords)
    return arguments


def _require_finished(result: Any) -> Any:
    if inspect.isawaitable(result) or inspect.isgenerator(result) or inspect.isasyncgen(result):
        raise TypeError("the tool returned work that has yet to run, whose result could not be judged")
    return result
