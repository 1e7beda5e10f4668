"""Finds the turn of a step that a framework takes."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ._errors import NoTurnError
from ._event import Event
from ._turn import Turn

TurnSource = Turn | Callable[[Any], Turn] | None
"""A turn, a function from the framework's context to one, or None for that of `with turn:`."""


class StepTurn(Turn):
    """The turn of one step: the caller's turn, with what the framework shows of the step."""

    def __init__(self, context: Mapping[str, Any], base: Turn, is_nested: bool, tool: str | None = None) -> None:
        super().__init__(context)
        self.base = base
        self.is_nested = is_nested
        """Whether the agent works for a tool, so that its prompt and its answer are not a person's."""
        self.tool = tool
        """The tool that runs in this turn, if any."""
        self.is_running = True

    def replace(self, **context: Any) -> Turn:
        """A tool's turn stays that tool's, unless it is given to another agent or session."""
        changed = super().replace(**context)
        if self.tool is None or context.keys() & {"agents", "session"}:
            return changed
        return StepTurn(changed._context, self.base.replace(**context), self.is_nested, self.tool)

    def with_agents(self, agents: Sequence[str]) -> "StepTurn":
        return StepTurn({**self._context, "agents": list(agents)}, self.base, self.is_nested)

    def of_request(self, *, has_outside_content: bool, has_relayed_text: bool = False) -> "StepTurn":
        """The turn of a request that may hold more than the user's words. A mark that the caller has set stays."""
        marks = {"has_outside_content": has_outside_content, "has_relayed_text": has_relayed_text}
        return StepTurn({**self._context, **{key: True for key in marks if marks[key]}}, self.base, self.is_nested)


def find_turn(source: TurnSource, context: Any, agent: str | None, shown: Mapping[str, Any]) -> StepTurn:
    """Returns the turn that an agent acts in. An agent that runs within a tool gets that tool's.

    `shown` has the `harness`, and perhaps the `model` and the `usage`.
    """
    bound = Turn.current()
    tool_turn = next((each for each in (bound, source) if isinstance(each, StepTurn) and each.tool), None)
    base = _base_turn(source, context, bound, tool_turn)
    fields = base.to_dict()
    is_nested = tool_turn is not None and tool_turn.session == base.session
    if tool_turn and is_nested:
        fields["agents"] = list(tool_turn.child(agent or str(tool_turn.tool)).agents)
        if not tool_turn.is_running:
            fields["background"] = True
    elif agent:
        fields["agents"] = [*base.agents[:-1], agent]
    if tool_turn and (is_nested or tool_turn.is_running):
        turns = (base, tool_turn, source)
        fields["interactive"] = all(each.is_interactive for each in turns if isinstance(each, Turn))

    fields["harness"] = fields.get("harness") or shown["harness"]
    if shown["model"]:
        fields["model"] = shown["model"]
    if shown["usage"]:
        # The caller's totals may cover the whole session, and the framework's only this run.
        fields["usage"] = {**shown["usage"], **(fields.get("usage") or {})}
    return StepTurn(fields, base, is_nested)


def _base_turn(source: TurnSource, context: Any, bound: Turn | None, tool_turn: StepTurn | None) -> Turn:
    if tool_turn is source and tool_turn:
        return tool_turn.base
    if tool_turn and tool_turn.is_running:
        is_of_another_session = isinstance(source, Turn) and source.session != tool_turn.session
        if not is_of_another_session:
            return tool_turn.base
    # A task that a tool left behind may since have taken up another session's work.
    turn = source(context) if callable(source) else source
    turn = turn or (tool_turn.base if tool_turn else bound)
    if turn is None:
        raise NoTurnError("Pass `turn` to guard(), or run the agent within `with turn:`.")
    return turn


@contextlib.contextmanager
def running(call: Event) -> Iterator[None]:
    """Binds a call's turn while its tool runs, for the guarded functions and agents that it starts."""
    turn = call._turn
    base, is_nested = (turn.base, turn.is_nested) if isinstance(turn, StepTurn) else (turn, False)
    tool_turn = StepTurn(turn._context, base, is_nested, call["data"]["name"])
    try:
        with tool_turn:
            yield
    finally:
        tool_turn.is_running = False


def token_usage(input_tokens: int | None, output_tokens: int | None) -> dict[str, int]:
    used_in, used_out = input_tokens or 0, output_tokens or 0
    return {"input_tokens": used_in, "output_tokens": used_out, "total_tokens": used_in + used_out}
