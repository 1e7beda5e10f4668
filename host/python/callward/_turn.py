"""The context that a call is judged in."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ParamSpec, TypeVar

from . import _binding, _json

P = ParamSpec("P")
R = TypeVar("R")


class Turn:
    """Who is acting, where, and whether anyone can answer a question.

    A turn is a value: it can be pickled, and stays valid after the turn has ended. `with turn:` binds it
    for guarded tools, also in the asyncio tasks and threads that are started within.
    """

    def __init__(self, context: Mapping[str, Any]) -> None:
        """From an event's `context`, such as `to_dict` gives. It must say whether it is `interactive`."""
        if not isinstance(context.get("interactive"), bool):
            raise ValueError("a turn must say whether anyone can answer: set `interactive` to True or False")
        self._text = _json.encode(context)
        self._context: dict[str, Any] = json.loads(self._text)

    @classmethod
    def interactive(cls, session: str, **context: Any) -> "Turn":
        """A turn in which a person can be asked. `context` is as for `replace`."""
        return cls({"session": session, "interactive": True}).replace(**context)

    @classmethod
    def unattended(cls, session: str, **context: Any) -> "Turn":
        """A turn in which nobody can answer. An ASK that no remembered answer covers is denied at once."""
        return cls({"session": session, "interactive": False}).replace(**context)

    @staticmethod
    def current() -> "Turn | None":
        """The turn that `with turn:` has bound, if any."""
        return _binding.current()

    def replace(self, **context: Any) -> "Turn":
        """Sets keys such as `turn`, `agents`, `workspace`, `usage` or `labels`. A text `actor` is its `run_as`."""
        if isinstance(context.get("actor"), str):
            context["actor"] = {"run_as": context["actor"]}
        return Turn({**self._context, **context})

    def child(self, agent: str) -> "Turn":
        """The turn of an agent that this one starts. It keeps everything else, unattended included."""
        return self.replace(agents=[*(self.agents or ["root"]), agent])

    def background(self) -> "Turn":
        """The same turn, for work that runs apart from it."""
        return self.replace(background=True)

    def bind(self, function: Callable[P, R]) -> Callable[P, R]:
        """A function, sync or async, that runs in this turn wherever it is called, such as by a queue's worker."""
        return _binding.bound(self, function)

    @property
    def session(self) -> str:
        return str(self._context.get("session") or "")

    @property
    def agents(self) -> Sequence[str]:
        return tuple(self._context.get("agents") or ())

    @property
    def is_interactive(self) -> bool:
        return bool(self._context["interactive"])

    def to_dict(self) -> dict[str, Any]:
        return dict(json.loads(self._text))

    def __enter__(self) -> "Turn":
        _binding.push(self)
        return self

    def __exit__(self, *_: object) -> None:
        _binding.pop()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Turn) and self._context == other._context

    def __hash__(self) -> int:
        return hash(self.session)

    def __repr__(self) -> str:
        return f"Turn(session={self.session!r}, agents={self.agents!r}, interactive={self.is_interactive})"
