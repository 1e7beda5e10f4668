"""Joins the function in `policy.py` to the WIT world. Only componentize-py imports this."""

import json
import sys
from typing import Any

from componentize_py_types import Err
from wit_world import exports
from wit_world.imports import host, types

from ._bundle import load_policy
from ._event import PHASES, Event, Tool, Turn
from ._policy import MARKER, ConfigError, Declared
from ._verdict import StateUpdate, Verdict


def _find_policy() -> Declared:
    """The one function in `policy.py` that is marked with `@policy`."""
    found = []
    for value in vars(load_policy()).values():
        declared = getattr(value, MARKER, None)
        if isinstance(declared, Declared):
            found.append(declared)
    if len(found) != 1:
        raise RuntimeError(f"policy.py must have one function marked with @policy, and has {len(found)}")
    return found[0]


_POLICY = _find_policy()

# What the policy's function takes after the event: its configuration, or nothing.
_extra_arguments: list[Any] = []


class Guard(exports.Guard):
    """The component's exports. componentize-py finds this class by its name."""

    def describe(self) -> types.Description:
        phases = [types.Phase[phase.upper()] for phase in _POLICY.phases]
        return types.Description(_POLICY.name, _POLICY.version, phases)

    def configure(self, config: str, phases: list[types.Phase]) -> list[str]:
        try:
            _extra_arguments[:] = _POLICY.configure(json.loads(config))
        except ConfigError as error:
            problem = types.Problem(message=str(error), pointer=error.at, span=None, help=error.help)
            raise Err([problem]) from None
        except Exception as error:
            problem = types.Problem(message=_explain(error), pointer="", span=None, help=None)
            raise Err([problem]) from None
        return list(_POLICY.rules)

    def evaluate(self, event: types.Event) -> types.Verdict:
        try:
            verdict = _as_verdict(_POLICY.evaluate(_event_from_wit(event), *_extra_arguments))
            # The WIT's verdict cannot gain a field, so these go to the host by a call.
            for name, reason in verdict.rules:
                host.name_rule(_text(name), _optional_text(reason))
            return _verdict_to_wit(verdict)
        except BaseException as error:
            raise Err(_explain(error)) from None
        finally:
            sys.stdout.flush()
            sys.stderr.flush()


def _event_from_wit(event: types.Event) -> Event:
    turn = Turn(
        session=event.turn.session,
        id=event.turn.id,
        agents=event.turn.agents,
        interactive=event.turn.interactive,
        background=event.turn.background,
    )
    tool = None if event.tool is None else Tool(event.tool.name, event.tool.server)
    return Event(PHASES[event.phase.value], turn, tool, _read)


def _read(pointer: str) -> Any:
    text = host.read(pointer)
    return None if text is None else json.loads(text)


def _as_verdict(returned: object) -> Verdict:
    if returned is None:
        return Verdict.abstain()
    if not isinstance(returned, Verdict):
        raise TypeError(f"a policy returns a Verdict or None, not {type(returned).__name__}")
    return returned


def _verdict_to_wit(verdict: Verdict) -> types.Verdict:
    return types.Verdict(
        outcome=types.Outcome[verdict.outcome.upper()],
        reason=_optional_text(verdict.reason),
        rule=_optional_text(verdict.rule),
        replacement=None if verdict.replacement is None else _json(verdict.replacement),
        state_updates=[_update_to_wit(update) for update in verdict.state_updates],
        labels=[types.Label(_text(name), _text(value)) for name, value in verdict.labels],
    )


def _update_to_wit(update: StateUpdate) -> types.StateUpdate:
    return types.StateUpdate(
        key=_text(update.key),
        action=types.Action[update.action.upper()],
        value=_json(update.value),
    )


def _text(value: object) -> str:
    """The value as valid Unicode. The bindings trap on anything else, such as a lone surrogate."""
    return str(value).encode(errors="replace").decode()


def _optional_text(value: object) -> str | None:
    return None if value is None else _text(value)


def _json(value: object) -> str:
    return _text(json.dumps(value, allow_nan=False, ensure_ascii=False, separators=(",", ":")))


def _explain(error: BaseException) -> str:
    """The exception, and the last line of the author's code that it passed through."""
    location = ""
    trace = error.__traceback__
    while trace:
        if trace.tb_frame.f_globals.get("__name__") == "policy":
            location = f" (policy.py:{trace.tb_lineno})"
        trace = trace.tb_next
    help = ""
    if isinstance(error, ImportError):
        help = "; nothing can be loaded in the sandbox, so import it at the top of policy.py"
    elif isinstance(error, FileNotFoundError | PermissionError):
        help = "; the sandbox has no files, so name it under [data], or read it at the top of policy.py"
    return _text(f"{type(error).__name__}: {error}{location}{help}")
