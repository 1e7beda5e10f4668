"""What a runtime asks about."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

from ._turn import Turn
from ._values import Decision

Phase = Literal["request", "llm_request", "tool_call", "tool_result", "llm_response", "response"]


class Event(Mapping[str, Any]):
    """One step of an agent, in a turn.

    It is a mapping in the documented JSON form. A host also takes a plain dict in that form.

        call = Event.tool_call(turn, "Read", {"file_path": "README.md"})
        result = call.result("the text of README.md")
    """

    def __init__(self, turn: Turn, phase: Phase, data: Any, *, call_id: str | None = None, **fields: Any) -> None:
        """An event of any phase. `data` is its payload, and `fields` are its other keys."""
        self._turn = turn
        self._fields = {"type": phase, "data": data, "call_id": call_id, **fields, "context": turn._context}

    @classmethod
    def request(cls, turn: Turn, text: str) -> "Event":
        """What the user sends to the agent."""
        return cls(turn, "request", text)

    @classmethod
    def response(cls, turn: Turn, text: str) -> "Event":
        """What the agent sends back to the user."""
        return cls(turn, "response", text)

    @classmethod
    def tool_call(
        cls,
        turn: Turn,
        name: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        server: str | None = None,
        call_id: str | None = None,
        input_schema: Mapping[str, Any] | None = None,
    ) -> "Event":
        """A call of a tool, before it runs.

        Args:
            server: The MCP server that has the tool. The default is the runtime's own tool.
            call_id: The runtime's id for this call. An approval then covers that call only.
            input_schema: The tool's JSON Schema, by which the arguments are made canonical.
        """
        call = {"name": name, "arguments": arguments, "server": server}
        return cls(turn, "tool_call", call, call_id=call_id, input_schema=input_schema)

    def result(self, result: Any, *, is_error: bool = False) -> "Event":
        """The result of this tool call."""
        data = {"result": result, "is_error": is_error}
        ids = {"record_id": self["record_id"]} if "record_id" in self else {}
        return Event(self._turn, "tool_result", data, call_id=self["call_id"], request_data=self["data"], **ids)

    def as_judged(self, decision: Decision) -> "Event":
        """This event, with the payload that a decision about it judged."""
        data = self["data"] if decision.data is None else decision.data
        event = Event(self._turn, self["type"], data)
        event._fields = {**self._fields, "data": data}
        return event

    def __getitem__(self, key: str) -> Any:
        return self._fields[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)
