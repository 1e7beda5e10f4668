"""Where state, approvals and records are kept."""

import json
import os
from datetime import datetime, timedelta
from typing import Any

from . import _json, _native
from ._values import Answer, Approval, to_seconds


class Store:
    """Keeps state, approvals and the audit log. Several hosts can share one.

    Its methods block, with the GIL released. In async code, call them through `asyncio.to_thread`.
    Each raises `StoreError` if the store fails.

        store = Store("callward.db")
        for approval in store.approvals():
            store.answer(approval.id, Answer(False, by="op@example.com"))
    """

    def __init__(self, place: str | os.PathLike[str] | None = None) -> None:
        """Opens an SQLite file or a `postgres://` URL. The default is a new store in memory."""
        self._native = _native.Store(place)

    def approvals(self) -> list[Approval]:
        """Returns the approvals that have not been used, oldest first."""
        return [Approval._from_json(fields) for fields in self._call("approvals")]

    def approval(self, id: str) -> Approval | None:
        """Returns one approval, or None if it is unknown or has been used."""
        fields = self._call("approval", id=id)
        return None if fields is None else Approval._from_json(fields)

    def answer(self, id: str, answer: Answer) -> Approval:
        """Answers an approval, or reverses an answer that has not been used.

        Raises:
            ApprovalError: The approval is gone or has expired, or the answer cannot be remembered.
        """
        return Approval._from_json(self._call("answer", id=id, **answer._to_json()))

    def remembered(self) -> list[dict[str, Any]]:
        """Returns the remembered answers that still hold."""
        return list(self._call("remembered"))

    def widen(self, id: str, *, by: str | None = None) -> None:
        """Makes a remembered answer hold in all of its actor's sessions.

        Raises:
            ApprovalError: Nothing is remembered from this approval, or its call has no actor.
        """
        self._call("widen", id=id, by=by)

    def revoke(self, id: str, *, by: str | None = None) -> None:
        """Withdraws an approval, and all that was remembered from it.

        Raises:
            ApprovalError: There is no such approval.
        """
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
        """Returns the audit log's records that match all of the filters, oldest first.

        `after` is a record's `sequence`. `first` and `last` keep only that many of the oldest or
        the newest matches.
        """
        records = self._call(
            "records",
            after=after,
            first=first,
            last=last,
            id=id,
            session=session,
            tool=tool,
            result=result,
            cause=cause,
            since=_timestamp(since),
            until=_timestamp(until),
        )
        return list(records)

    def prune_records(self, before: datetime) -> int:
        """Removes the records from before this time, and returns how many there were."""
        return int(self._call("prune_records", before=before.timestamp()))

    def end_session(self, session: str) -> None:
        """Forgets a session's state, labels, approvals and remembered answers. Its records stay."""
        self._call("end_session", session=session)

    def expire_sessions(self, idle: timedelta | float) -> int:
        """Ends each session that has had no decision for this long, and returns how many."""
        return int(self._call("expire_sessions", idle=to_seconds(idle)))

    def _call(self, operation: str, **request: Any) -> Any:
        return json.loads(self._native.call(operation, _json.encode(request)))


def _timestamp(time: datetime | None) -> float | None:
    return None if time is None else time.timestamp()
