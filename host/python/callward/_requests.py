"""Judges the user's part of the conversation that a run starts with."""

from collections.abc import Sequence
from typing import Any

from ._errors import Blocked
from ._event import Event
from ._gate import Gate, text_of
from ._step_turn import StepTurn
from ._turn import Turn
from ._values import DryRun

# What the model reads in place of an earlier request that is not allowed.
_WITHHELD = "[withheld by callward]"
# The causes of a decision that is about the request itself, and is not a fault.
_VERDICTS = ("policy", "rejected", "no_approver", "approval_expired")


async def check_requests(gate: Gate, turn: StepTurn, messages: Sequence[tuple[str, str]]) -> dict[int, str]:
    """Judges a conversation's requests, given each message's role and text.

    Returns the texts to put in place of some, by their positions. The latest message is the
    request, and `Blocked` is raised unless it is allowed. Any other that is not allowed is
    withheld, since the framework or the caller may have kept it from a run that it stopped.
    """
    users = [index for index, (role, _) in enumerate(messages) if role == "user"]
    if turn.is_nested or not users:
        return {}
    replies = [index for index, (role, _) in enumerate(messages[: users[-1]]) if role == "assistant"]
    is_resumed = messages[-1][0] == "tool"
    new = [] if is_resumed else [index for index in users if index > max(replies, default=-1)]

    texts = {}
    for index in (index for index in users if index not in new):
        texts[index] = await _recheck(gate, turn, messages[index][1])
    # A request that is sent again must be the one that uses its approval, and not its earlier copy.
    judged: dict[str, str] = {}
    for index in reversed(new):
        text = messages[index][1]
        if text not in judged:
            judged[text] = await _check_new(gate, turn, text, is_latest=index == new[-1])
        texts[index] = judged[text]

    return {index: text for index, text in texts.items() if text != messages[index][1]}


async def _check_new(gate: Gate, turn: StepTurn, text: str, *, is_latest: bool) -> str:
    try:
        return await gate.check_text(turn, "request", text)
    except Blocked as blocked:
        if is_latest or blocked.decision.cause not in _VERDICTS:
            raise
        return _WITHHELD


async def _recheck(gate: Gate, turn: Turn, text: str) -> str:
    """Masks or withholds an earlier request again, and counts nothing. The caller's copy is the original."""
    event = Event.request(turn, text)
    # A denial that rests on the state, such as a limit's, is about new requests and not about this text.
    states: list[dict[str, Any] | None] = [None, {}]
    for state in states:
        run = await gate.off_loop(gate.host.dry_run, event, state)
        decision = run.decision
        if decision.allowed or (decision.result == "ASK" and await gate.off_loop(_was_approved, gate, turn, run)):
            return text if decision.data is None else text_of(decision.data)
    if decision.cause not in _VERDICTS:
        raise Blocked(await gate.refuse(event, str(decision.reason)))
    return _WITHHELD


def _was_approved(gate: Gate, turn: Turn, run: DryRun) -> bool:
    """Whether the log shows that this very request once went ahead on a person's yes."""
    records = gate.host.store.records(session=turn.session, cause="approved")
    return any(record["approval"].startswith(run.approval_prefix) for record in records if run.approval_prefix)
