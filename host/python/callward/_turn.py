"""The context that a call is judged in."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ParamSpec, TypeVar

from . import _binding, _json

P = ParamSpec("P")
R = TypeVar("R")

# The name of the first agent, in a turn that names none.
_ROOT_AGENT = "root"


class Turn:
    """Who is acting, where, and whether anyone can answer a question.

    A turn is a value: it can be pickled, and stays valid after the turn has ended. `with turn:`
    binds it for guarded tools, also in the asyncio tasks and threads that are started within.

        with Turn.interactive("session-1", actor="op@example.com", workspace="/workspace"):
            guarded_tool()
    """

    def __init__(self, context: Mapping[str, Any]) -> None:
        """Makes a turn from an event's `context`, such as `to_dict` returns.

        Raises:
            ValueError: The context does not say whether it is `interactive`.
        """
        if not isinstance(context.get("interactive"), bool):
            raise ValueError("a turn must say whether anyone can answer: set `interactive` to True or False")
        # Going through JSON makes a deep copy, which later changes to `context` cannot reach.
        self._text = _json.encode(context)
        self._context: dict[str, Any] = json.loads(self._text)

    @classmethod
    def interactive(cls, session: str, **context: Any) -> "Turn":
        """A turn in which a person can be asked. `context` is as for `replace`."""
        return cls({"session": session, "interactive": True}).replace(**context)

    @classmethod
    def unattended(cls, session: str, **context: Any) -> "Turn":
        """A turn in which nobody can answer. An ASK is denied, unless an answer is remembered."""
        return cls({"session": session, "interactive": False}).replace(**context)

    @staticmethod
    def current() -> "Turn | None":
        """The turn that `with turn:` has bound, if any."""
        return _binding.current()

    def replace(self, **context: Any) -> "Turn":
        """Returns a copy with keys such as `turn`, `agents`, `workspace`, `usage` or `labels` set.

        An `actor` that is a string is short for `{"run_as": actor}`.
        """
        if isinstance(context.get("actor"), str):
            context["actor"] = {"run_as": context["actor"]}
        return Turn({**self._context, **context})

    def child(self, agent: str) -> "Turn":
        """The turn of an agent that this one starts. An unattended turn's child is unattended."""
        parents = self.agents or [_ROOT_AGENT]
        return self.replace(agents=[*parents, agent])

    def background(self) -> "Turn":
        """The same turn, for work that runs apart from it."""
        return self.replace(background=True)

    def bind(self, function: Callable[P, R]) -> Callable[P, R]:
        """Makes a function, sync or async, run in this turn wherever it is called."""
        return _binding.bound(self, function)

    @property
    def session(self) -> str:
        """The session's id, or empty if the turn has none."""
        return str(self._context.get("session") or "")

    @property
    def agents(self) -> Sequence[str]:
        """The chain of agents, from the first to the one that is acting."""
        return tuple(self._context.get("agents") or ())

    @property
    def is_interactive(self) -> bool:
        """Whether a person can be asked."""
        return bool(self._context["interactive"])

    def to_dict(self) -> dict[str, Any]:
        """Returns a copy of the turn as an event's `context`."""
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
