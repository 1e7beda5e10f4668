"""Where state, approvals and records are kept."""

import json
import os
from datetime import datetime, timedelta
from typing import Any

from . import _json, _native
from ._values import Answer, Approval, seconds


class Store:
    """An SQLite file, a `postgres://` URL, or with no place a store in memory. Several hosts can share one.

    Its methods block, with the GIL released. In async code, call them through `asyncio.to_thread`.
    """

    def __init__(self, place: str | os.PathLike[str] | None = None) -> None:
        self._native = _native.Store(place)

    def approvals(self) -> list[Approval]:
        """Those that have not been used, oldest first."""
        return [Approval._of(fields) for fields in self._call("approvals")]

    def approval(self, id: str) -> Approval | None:
        fields = self._call("approval", id=id)
        return None if fields is None else Approval._of(fields)

    def answer(self, id: str, answer: Answer) -> Approval:
        """Answers an approval, or reverses an answer that has not been used."""
        return Approval._of(self._call("answer", id=id, **answer._request()))

    def remembered(self) -> list[dict[str, Any]]:
        """The remembered answers that still hold."""
        return list(self._call("remembered"))

    def widen(self, id: str, *, by: str | None = None) -> None:
        """Makes a remembered answer hold in all of its actor's sessions."""
        self._call("widen", id=id, by=by)

    def revoke(self, id: str, *, by: str | None = None) -> None:
        """Withdraws an approval, and all that was remembered from it."""
        self._call("revoke", id=id, by=by)

    def records(
        self,
        *,
        id: str | None = None,
        session: str | None = None,
        tool: str | None = None,
        result: str | None = None,
        cause: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        after: int | None = None,
        first: int | None = None,
        last: int | None = None,
    ) -> list[dict[str, Any]]:
        """The audit log's records that match, oldest first. `after` is a record's `sequence`."""
        times = {"since": since and since.timestamp(), "until": until and until.timestamp()}
        names = {"id": id, "session": session, "tool": tool, "result": result, "cause": cause}
        return list(self._call("records", after=after, first=first, last=last, **names, **times))

    def prune_records(self, before: datetime) -> int:
        return int(self._call("prune_records", before=before.timestamp()))

    def end_session(self, session: str) -> None:
        """Forgets a session's state, labels, approvals and remembered answers. Its records stay."""
        self._call("end_session", session=session)

    def expire_sessions(self, idle: timedelta | float) -> int:
        """Ends each session that has had no decision for this long."""
        return int(self._call("expire_sessions", idle=seconds(idle)))

    def _call(self, operation: str, **request: Any) -> Any:
        return json.loads(self._native.call(operation, _json.encode(request)))
