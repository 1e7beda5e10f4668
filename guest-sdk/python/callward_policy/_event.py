"""The event under judgement."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal

Phase = Literal["request", "llm_request", "tool_call", "tool_result", "llm_response", "response"]


@dataclass(frozen=True)
class Turn:
    """Who is acting. The rest is in `Event.context`."""

    session: str = ""
    id: str = ""
    agents: Sequence[str] = ()
    interactive: bool = True
    background: bool = False


@dataclass(frozen=True)
class Tool:
    """Which tool. `server` is empty for one of the runtime's own."""

    name: str
    server: str = ""


@dataclass(frozen=True)
class Command:
    """`computed` has the places in `args` that are known only when the command runs."""

    program: str
    args: Sequence[str] = ()
    computed: Sequence[int] = ()


@dataclass(frozen=True)
class Link:
    """A name that leads through a symbolic link, and the path that it reaches."""

    path: str
    target: str


@dataclass(frozen=True)
class Url:
    scheme: str
    host: str
    port: int = 0
    path: str = "/"


@dataclass(frozen=True)
class Facts:
    """The commands, paths and URLs in a tool call. `unknown` says why they may be incomplete."""

    commands: Sequence[Command] = ()
    reads: Sequence[str] = ()
    writes: Sequence[str] = ()
    recursive: Sequence[str] = ()
    links: Sequence[Link] = ()
    urls: Sequence[Url] = ()
    unknown: Sequence[str] = ()


class Event:
    """An event. Only the parts that a policy reads are copied into its sandbox."""

    def __init__(self, phase: Phase, turn: Turn, tool: Tool | None, read: Callable[[str], Any]) -> None:
        self.phase, self.turn, self.tool, self._read = phase, turn, tool, read

    def get(self, pointer: str, default: Any = None) -> Any:
        """The value at a JSON pointer, such as `/context/actor/run_as`."""
        value = self._read(pointer)
        return default if value is None else value

    @cached_property
    def data(self) -> Any:
        """The payload: text, a call, a result or a model's message, by phase."""
        return self.get("/data")

    @cached_property
    def arguments(self) -> dict[str, Any]:
        """The tool call's arguments, in either tool phase."""
        return dict(self.get("/request_data/arguments" if self.phase == "tool_result" else "/data/arguments", {}))

    @cached_property
    def context(self) -> dict[str, Any]:
        return dict(self.get("/context", {}))

    @cached_property
    def state(self) -> dict[str, Any]:
        """This policy's own state. Change it through the verdict."""
        return dict(self.get("/session_state", {}))

    @cached_property
    def labels(self) -> dict[str, str]:
        return dict(self.get("/context/labels", {}))

    @cached_property
    def facts(self) -> Facts:
        def known(kind: Any, fields: Mapping[str, Any]) -> Any:
            # A later host may add fields.
            return kind(**{name: value for name, value in fields.items() if name in kind.__dataclass_fields__})

        found = dict(self.get("/facts", {}))
        for name, kind in (("commands", Command), ("links", Link), ("urls", Url)):
            found[name] = [known(kind, fields) for fields in found.get(name, ())]
        facts: Facts = known(Facts, found)
        return facts

    @classmethod
    def of(cls, phase: Phase, data: Any, **fields: Any) -> "Event":
        """An event for a unit test. `fields` are its others, such as `session_state`, `context` and `facts`."""
        whole = {"type": phase, "data": data, **fields}
        context = fields.get("context", {})
        core = {key: context[key] for key in ("session", "agents", "interactive", "background") if key in context}
        tool = Tool(**fields["tool"]) if "tool" in fields else None
        return cls(phase, Turn(id=context.get("turn", ""), **core), tool, partial(_at, whole))

    @classmethod
    def tool_call(cls, name: str, arguments: Mapping[str, Any] | None = None, **fields: Any) -> "Event":
        """A call for a unit test."""
        call = {"name": name, "arguments": dict(arguments or {})}
        return cls.of("tool_call", call, **{"target": name, "tool": {"name": name}, **fields})

    @classmethod
    def tool_result(cls, name: str, arguments: Mapping[str, Any], result: Any, **fields: Any) -> "Event":
        """A result for a unit test."""
        own = {"target": name, "tool": {"name": name}, "request_data": {"name": name, "arguments": dict(arguments)}}
        return cls.of("tool_result", {"result": result, "is_error": False}, **{**own, **fields})


def _at(value: Any, pointer: str) -> Any:
    for key in pointer.split("/")[1:]:
        if isinstance(value, list) and key.isdigit() and int(key) < len(value):
            value = value[int(key)]
        else:
            value = value.get(key.replace("~1", "/").replace("~0", "~")) if isinstance(value, dict) else None
    return value
