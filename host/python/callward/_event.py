"""What a runtime asks about."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

from ._turn import Turn
from ._values import Decision

Phase = Literal["request", "llm_request", "tool_call", "tool_result", "llm_response", "response"]


class Event(Mapping[str, Any]):
    """One step of an agent, in a turn. It is a mapping in the documented JSON form, which a host also takes."""

    def __init__(self, turn: Turn, phase: Phase, data: Any, *, call_id: str | None = None, **fields: Any) -> None:
        self._turn = turn
        self._fields = {"type": phase, "data": data, "call_id": call_id, **fields, "context": turn._context}

    @classmethod
    def request(cls, turn: Turn, text: str) -> "Event":
        return cls(turn, "request", text)

    @classmethod
    def response(cls, turn: Turn, text: str) -> "Event":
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
        """With `call_id`, an approval covers that call only. `input_schema` makes the arguments canonical."""
        call = {"name": name, "arguments": arguments, "server": server}
        return cls(turn, "tool_call", call, call_id=call_id, input_schema=input_schema)

    def result(self, result: Any, *, is_error: bool = False) -> "Event":
        """The result of this tool call."""
        data = {"result": result, "is_error": is_error}
        return Event(self._turn, "tool_result", data, call_id=self["call_id"], request_data=self["data"])

    def as_judged(self, decision: Decision) -> "Event":
        """This event, with the payload that a decision about it judged."""
        event = Event(self._turn, self["type"], None)
        event._fields = {**self._fields, "data": self["data"] if decision.data is None else decision.data}
        return event

    def __getitem__(self, key: str) -> Any:
        return self._fields[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)
