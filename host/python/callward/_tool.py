"""Runs a guarded tool, and turns the host's verdict on it into a result or an exception."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

from . import _json, _native
from ._errors import Blocked, ToolError, Withheld, describe
from ._values import Decision

# The exceptions by which a tool pauses its run, each by its module and its name.
_PAUSES = (
    ("langgraph.errors", "GraphInterrupt"),
    ("pydantic_ai.exceptions", "ApprovalRequired"),
    ("pydantic_ai.exceptions", "CallDeferred"),
)


def is_pause(error: Exception) -> bool:
    """Whether a framework takes this exception for a pause, and not for a failure."""
    return any(
        module in sys.modules and isinstance(error, getattr(sys.modules[module], name, ())) for module, name in _PAUSES
    )


class ToolRun:
    """One run of a guarded tool.

    Policies see only JSON. This keeps the tool's own result or exception, so that the caller gets
    that very object unless a policy changed it.
    """

    def __init__(self, tool: Callable[[dict[str, Any]], Any], call: bytes) -> None:
        self._tool = tool
        self._call = call
        self._result: Any = None
        self._error: Exception | None = None
        # What the host was told: the JSON of the result, or the message of the exception.
        self._reported = ""

    def run(self, arguments: dict[str, Any], promise: _native.Promise) -> None:
        try:
            self._report_result(self._start(arguments), promise)
        except Exception as error:
            self._report_error(error, promise)

    async def run_async(self, arguments: dict[str, Any], promise: _native.Promise) -> None:
        try:
            self._report_result(await self._start(arguments), promise)
        except Exception as error:
            self._report_error(error, promise)

    def finish(self, guarded: Mapping[str, Any]) -> Any:
        """Returns or raises what the caller may see, given how the guarded call ended."""
        outcome = guarded["outcome"]
        value = guarded["value"]
        if outcome == "success":
            if self._error is None and _json.is_same(self._reported, value):
                return self._result
            return _json.with_exact_integers(self._reported.encode(), [], value) if self._error is None else value
        if outcome == "paused" and self._error is not None:
            raise self._error
        if outcome == "error":
            if self._error is not None and value == self._reported:
                raise self._error
            raise ToolError(value)
        if outcome == "withheld":
            raise Withheld(Decision._from_json(value))
        raise Blocked(Decision._from_json(value))

    def _start(self, arguments: dict[str, Any]) -> Any:
        return self._tool(_json.with_exact_integers(self._call, ["data", "arguments"], arguments))

    def _report_result(self, result: Any, promise: _native.Promise) -> None:
        self._result = result
        self._reported = _json.encode_result(result)
        promise.resolve(self._reported)

    def _report_error(self, error: Exception, promise: _native.Promise) -> None:
        self._error = error
        if is_pause(error):
            promise.pause()
            return
        self._reported = describe(error)
        promise.reject(self._reported)
