"""The event under judgement."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import cached_property, partial
from typing import Any, Literal, get_args

Phase = Literal["request", "llm_request", "tool_call", "tool_result", "llm_response", "response"]

# In the order of the WIT's enum.
PHASES: tuple[Phase, ...] = get_args(Phase)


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
    """One command that would run.

    `computed` has the indexes of the arguments whose value is known only when the command runs.
    The index `len(args)` means that there may be more arguments. `remote` says that it runs on another
    host or in a container. `input` is its standard input, if the script holds that.
    """

    program: str
    args: Sequence[str] = ()
    computed: Sequence[int] = ()
    remote: bool = False
    input: str = ""


@dataclass(frozen=True)
class Assumption:
    """What has to be trusted of `path` for the entry `unknown` of the facts to hide nothing."""

    kind: str
    path: str
    unknown: str


@dataclass(frozen=True)
class Link:
    """A name that leads through a symbolic link, and the path that it reaches."""

    path: str
    target: str


@dataclass(frozen=True)
class Url:
    """One URL that would be fetched. `scheme` and `host` are in lower case."""

    scheme: str
    host: str
    port: int = 0
    path: str = "/"


@dataclass(frozen=True)
class Facts:
    """The commands, paths and URLs in a tool call.

    `unknown` says why the other lists may be incomplete. A computed command, such as `$CMD -rf x`,
    is only there, so a policy that reads the facts must check it too.
    """

    commands: Sequence[Command] = ()
    reads: Sequence[str] = ()
    writes: Sequence[str] = ()
    recursive: Sequence[str] = ()
    links: Sequence[Link] = ()
    urls: Sequence[Url] = ()
    unknown: Sequence[str] = ()
    removes: Sequence[str] = ()
    unpacks: Sequence[str] = ()
    unshown: Sequence[str] = ()
    assumptions: Sequence[Assumption] = ()
    wrappers: Sequence[Command] = ()
    worktrees: Sequence[str] = ()


class Event:
    """The step that a policy is asked to judge.

    `phase`, `turn` and `tool` come with it; `tool` is None outside the two tool phases. Any other
    part is copied into the sandbox only when the policy reads it.
    """

    def __init__(self, phase: Phase, turn: Turn, tool: Tool | None, read: Callable[[str], Any]) -> None:
        self.phase = phase
        self.turn = turn
        self.tool = tool
        self._read = read

    def get(self, pointer: str, default: Any = None) -> Any:
        """The value at a JSON pointer, such as `/context/actor/run_as`.

        Returns `default` if the value is missing or null.
        """
        value = self._read(pointer)
        return default if value is None else value

    @cached_property
    def data(self) -> Any:
        """The payload: text, a call, a result or a model's message, by phase."""
        return self.get("/data")

    @cached_property
    def arguments(self) -> dict[str, Any]:
        """The tool call's arguments, in either tool phase."""
        call = "/request_data" if self.phase == "tool_result" else "/data"
        return dict(self.get(f"{call}/arguments", {}))

    @cached_property
    def context(self) -> dict[str, Any]:
        """All of the turn's context, such as `actor`, `workspace` and `model`."""
        return dict(self.get("/context", {}))

    @cached_property
    def state(self) -> dict[str, Any]:
        """This policy's own state. Change it through the verdict."""
        return dict(self.get("/session_state", {}))

    @cached_property
    def labels(self) -> dict[str, str]:
        """The session's labels, which all of its policies share."""
        return dict(self.get("/context/labels", {}))

    @cached_property
    def time(self) -> datetime:
        """When the event is judged, in UTC. In a unit test that gives no `time`, it is now."""
        text = self.get("/time")
        return datetime.fromisoformat(text.replace("Z", "+00:00")) if text else datetime.now(timezone.utc)

    @cached_property
    def facts(self) -> Facts:
        """What the host found in the tool call. They are empty outside the two tool phases."""
        found = dict(self.get("/facts", {}))
        kinds = {"commands": Command, "wrappers": Command, "links": Link, "urls": Url, "assumptions": Assumption}
        for name, kind in kinds.items():
            found[name] = [_from_known_fields(kind, fields) for fields in found.get(name, ())]
        facts: Facts = _from_known_fields(Facts, found)
        return facts

    @classmethod
    def of(cls, phase: Phase, data: Any, **fields: Any) -> "Event":
        """Makes an event for a unit test.

        `fields` are its other keys, such as `session_state`, `context` and `facts`.
        """
        whole = {"type": phase, "data": data, **fields}
        turn = _turn_in(fields.get("context", {}))
        tool = Tool(**fields["tool"]) if "tool" in fields else None
        return cls(phase, turn, tool, partial(_value_at, whole))

    @classmethod
    def tool_call(cls, name: str, arguments: Mapping[str, Any] | None = None, **fields: Any) -> "Event":
        """Makes a tool call for a unit test. `fields` are as for `of`."""
        call = {"name": name, "arguments": dict(arguments or {})}
        fields = {"target": name, "tool": {"name": name}, **fields}
        return cls.of("tool_call", call, **fields)

    @classmethod
    def tool_result(cls, name: str, arguments: Mapping[str, Any], result: Any, **fields: Any) -> "Event":
        """Makes the successful result of a call, for a unit test. `fields` are as for `of`."""
        call = {"name": name, "arguments": dict(arguments)}
        fields = {"target": name, "tool": {"name": name}, "request_data": call, **fields}
        return cls.of("tool_result", {"result": result, "is_error": False}, **fields)


def _from_known_fields(kind: Any, fields: Mapping[str, Any]) -> Any:
    """Builds a dataclass, without the fields that a later host may have added."""
    known = {name: value for name, value in fields.items() if name in kind.__dataclass_fields__}
    return kind(**known)


def _turn_in(context: Mapping[str, Any]) -> Turn:
    names = ("session", "agents", "interactive", "background")
    given = {name: context[name] for name in names if name in context}
    return Turn(id=context.get("turn", ""), **given)


def _value_at(value: Any, pointer: str) -> Any:
    """The value at a JSON pointer, or None if nothing is there."""
    for segment in pointer.split("/")[1:]:
        key = segment.replace("~1", "/").replace("~0", "~")
        if isinstance(value, dict):
            value = value.get(key)
        elif isinstance(value, list) and key.isdigit() and int(key) < len(value):
            value = value[int(key)]
        else:
            return None
    return value
