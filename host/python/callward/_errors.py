"""The package's exceptions. Evaluating raises none of these: any fault there is a DENY."""

from ._values import Decision


class CallwardError(Exception):
    """The base class of callward's exceptions."""


class LoadError(CallwardError):
    """The policies folder did not load. The message has each problem, with its file and line."""


class StoreError(CallwardError):
    """The store could not be opened, read or written."""


class ApprovalError(CallwardError):
    """An answer was refused. Nothing was changed."""


class NoTurnError(CallwardError):
    """A guarded tool was called outside any turn."""


class ToolError(CallwardError):
    """A guarded tool failed, and a policy changed its message, so its exception is left out."""


class _Stopped(CallwardError):
    """A `decision` stopped a guarded call. The message is that decision's reason."""

    def __init__(self, decision: Decision) -> None:
        super().__init__(decision)
        self.decision = decision

    def __str__(self) -> str:
        return self.decision.reason or ""


class Blocked(_Stopped):
    """A guarded tool did not run. If `decision` is an ASK, call it again once that is answered."""


class Withheld(_Stopped):
    """A guarded tool ran, and the agent must not see its result."""


def describe(error: BaseException) -> str:
    """Returns an exception's type and message, as valid Unicode that the host can take."""
    return f"{type(error).__name__}: {error}".encode(errors="replace").decode()
