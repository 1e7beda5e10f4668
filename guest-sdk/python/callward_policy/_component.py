"""Joins the function in `policy.py` to the WIT world. Only componentize-py imports this."""

import importlib
import json
import sys
import typing
from typing import Any

from componentize_py_types import Err
from wit_world import exports
from wit_world.imports import host, types

from ._event import Event, Phase, Tool, Turn
from ._policy import ConfigError, Declared
from ._verdict import Verdict


def _find() -> Declared:
    values = vars(importlib.import_module("policy")).values()
    found = [marked for value in values if isinstance(marked := getattr(value, "_callward", None), Declared)]
    if len(found) != 1:
        raise RuntimeError(f"policy.py must have one function marked with @policy, and has {len(found)}")
    return found[0]


_POLICY = _find()
_PHASES: tuple[Phase, ...] = typing.get_args(Phase)
_configured: list[Any] = []


class Guard(exports.Guard):
    def describe(self) -> types.Description:
        phases = [types.Phase[phase.upper()] for phase in _POLICY.phases]
        return types.Description(_POLICY.name, _POLICY.version, phases)

    def configure(self, config: str, phases: list[types.Phase]) -> list[str]:
        try:
            _configured[:] = _POLICY.configure(json.loads(config))
        except ConfigError as error:
            raise Err([types.Problem(str(error), error.at, None, error.help)]) from None
        except Exception as error:
            raise Err([types.Problem(_explain(error), "", None, None)]) from None
        return list(_POLICY.rules)

    def evaluate(self, event: types.Event) -> types.Verdict:
        turn = Turn(event.turn.session, event.turn.id, event.turn.agents, event.turn.interactive, event.turn.background)
        tool = None if event.tool is None else Tool(event.tool.name, event.tool.server)
        try:
            return _lower(_POLICY.evaluate(Event(_PHASES[event.phase.value], turn, tool, _read), *_configured))
        except BaseException as error:
            raise Err(_explain(error)) from None
        finally:
            sys.stdout.flush()
            sys.stderr.flush()


def _read(pointer: str) -> Any:
    text = host.read(pointer)
    return None if text is None else json.loads(text)


def _lower(verdict: object) -> types.Verdict:
    if verdict is None:
        verdict = Verdict.abstain()
    if not isinstance(verdict, Verdict):
        raise TypeError(f"a policy returns a Verdict or None, not {type(verdict).__name__}")
    for name, why in verdict.rules:
        host.name_rule(_text(name), None if why is None else _text(why))
    reason, rule = (None if text is None else _text(text) for text in (verdict.reason, verdict.rule))
    return types.Verdict(
        types.Outcome[verdict.outcome.upper()],
        reason,
        rule,
        None if verdict.replacement is None else _json(verdict.replacement),
        [
            types.StateUpdate(_text(u.key), types.Action[u.action.upper()], _json(u.value))
            for u in verdict.state_updates
        ],
        [types.Label(_text(name), _text(value)) for name, value in verdict.labels],
    )


def _text(value: object) -> str:
    """The bindings trap on anything but valid text."""
    return str(value).encode(errors="replace").decode()


def _json(value: object) -> str:
    return _text(json.dumps(value, allow_nan=False, ensure_ascii=False, separators=(",", ":")))


def _explain(error: BaseException) -> str:
    """The exception, and the last line of the author's code that it passed through."""
    place, trace = "", error.__traceback__
    while trace:
        if trace.tb_frame.f_globals.get("__name__") == "policy":
            place = f" (policy.py:{trace.tb_lineno})"
        trace = trace.tb_next
    return _text(f"{type(error).__name__}: {error}{place}")
