"""Runs a guarded tool, and turns the host's verdict on it into a result or an exception."""

from collections.abc import Callable, Mapping
from typing import Any

from . import _json, _native
from ._errors import Blocked, ToolError, Withheld, describe
from ._values import Decision


class ToolRun:
    """One run of a guarded tool.

    Policies see only JSON. This keeps the tool's own result or exception, so that the caller gets
    that very object unless a policy changed it.
    """

    def __init__(self, tool: Callable[[dict[str, Any]], Any]) -> None:
        self._tool = tool
        self._result: Any = None
        self._error: Exception | None = None
        # What the host was told: the JSON of the result, or the message of the exception.
        self._reported = ""

    def run(self, arguments: dict[str, Any], promise: _native.Promise) -> None:
        try:
            self._report_result(self._tool(arguments), promise)
        except Exception as error:
            self._report_error(error, promise)

    async def run_async(self, arguments: dict[str, Any], promise: _native.Promise) -> None:
        try:
            self._report_result(await self._tool(arguments), promise)
        except Exception as error:
            self._report_error(error, promise)

    def finish(self, guarded: Mapping[str, Any]) -> Any:
        """Returns or raises what the caller may see, given how the guarded call ended."""
        outcome = guarded["outcome"]
        value = guarded["value"]
        if outcome == "success":
            if self._error is None and _json.is_same(self._reported, value):
                return self._result
            return value
        if outcome == "error":
            if self._error is not None and value == self._reported:
                raise self._error
            raise ToolError(value)
        if outcome == "withheld":
            raise Withheld(Decision._from_json(value))
        raise Blocked(Decision._from_json(value))

    def _report_result(self, result: Any, promise: _native.Promise) -> None:
        self._result = result
        self._reported = _json.encode_result(result)
        promise.resolve(self._reported)

    def _report_error(self, error: Exception, promise: _native.Promise) -> None:
        self._error = error
        self._reported = describe(error)
        promise.reject(self._reported)
