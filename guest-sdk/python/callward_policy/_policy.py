"""Declaring a policy, and reading its configuration."""

import dataclasses
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from ._event import PHASES, Phase
from ._verdict import Verdict

Evaluate = TypeVar("Evaluate", bound=Callable[..., Verdict | None])

# The attribute in which `@policy` leaves a `Declared` on the function.
MARKER = "_callward"

_TOML_TYPES = (bool, int, float, str, list, dict)


class ConfigError(Exception):
    """A mistake in the configuration, which stops the folder from loading.

    `at` is a JSON pointer into the `[config]` table, by which the host finds the line in the
    operator's file. `help` says how to put the mistake right.
    """

    def __init__(self, message: str, *, at: str = "", help: str | None = None) -> None:
        super().__init__(message)
        self.at = at
        self.help = help


@dataclass(frozen=True)
class Declared:
    """A policy's function, and what `@policy` was told about it."""

    name: str
    version: str
    phases: Sequence[Phase]
    rules: Sequence[str]
    config: Callable[..., Any] | None
    evaluate: Callable[..., Verdict | None]

    def configure(self, table: Mapping[str, Any]) -> tuple[Any, ...]:
        """Reads the `[config]` table. Returns the arguments for `evaluate` after the event."""
        if self.config is None:
            _check_names(table, [], "")
            return ()
        if dataclasses.is_dataclass(self.config):
            return (_build_dataclass(self.config, table, ""),)
        return (self.config(**table),)


def policy(
    name: str,
    *,
    phases: Sequence[Phase],
    config: Callable[..., Any] | None = None,
    rules: Sequence[str] = (),
    version: str = "0.0.0",
) -> Callable[[Evaluate], Evaluate]:
    """Marks the function that judges events, and leaves it as it is. Returning None abstains.

    Args:
        name: The policy's own name. Decisions use its file's name.
        phases: The phases that it can judge. The operator may choose fewer.
        config: A dataclass, or any callable that takes the `[config]` table as keywords. The
            function gets the result as its second argument. A dataclass's names and types are
            checked at load. By default the policy takes no settings.
        rules: The names of its rules, so that `callward test` can list those never reached.
        version: The policy's version.

    Raises:
        ValueError: If `phases` is not a list of phases.
    """
    if isinstance(phases, str) or not set(phases) <= set(PHASES):
        raise ValueError(f"phases must be a list of {', '.join(PHASES)}")

    def mark(evaluate: Evaluate) -> Evaluate:
        evaluate.__dict__[MARKER] = Declared(name, version, phases, rules, config, evaluate)
        return evaluate

    return mark


def _check_names(table: Mapping[str, Any], known: Sequence[str], at: str) -> None:
    for key in table:
        if key not in known:
            help = f"expected one of `{'`, `'.join(known)}`" if known else "this policy takes no settings"
            raise ConfigError(f"unknown setting `{key}`", at=f"{at}/{key}", help=help)


def _build_dataclass(kind: Any, table: Mapping[str, Any], at: str) -> Any:
    fields = [field for field in dataclasses.fields(kind) if field.init]
    hints = typing.get_type_hints(kind)
    _check_names(table, [field.name for field in fields], at)
    for field in fields:
        if _is_required(field) and field.name not in table:
            raise ConfigError(f"missing setting `{field.name}`", at=at)
    values = {key: _read_value(hints[key], value, f"{at}/{key}") for key, value in table.items()}
    return kind(**values)


def _is_required(field: dataclasses.Field[Any]) -> bool:
    return field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING


def _read_value(hint: Any, value: Any, at: str) -> Any:
    """Checks a value against its type hint, and builds the dataclasses in it."""
    origin = typing.get_origin(hint) or hint
    parameters = typing.get_args(hint)

    # TOML has no null, so a value that is given for `T | None` must be a `T`.
    choices = [choice for choice in parameters if choice is not type(None)]
    if origin in (typing.Union, types.UnionType) and len(choices) == 1:
        return _read_value(choices[0], value, at)
    if origin is typing.Literal and value not in parameters:
        raise ConfigError(f"expected one of {', '.join(map(repr, parameters))}", at=at)
    if dataclasses.is_dataclass(origin):
        _check_type(dict, value, at)
        return _build_dataclass(origin, value, at)

    _check_type(origin, value, at)
    if origin is list and parameters:
        return [_read_value(parameters[0], item, f"{at}/{index}") for index, item in enumerate(value)]
    if origin is dict and parameters:
        return {key: _read_value(parameters[1], item, f"{at}/{key}") for key, item in value.items()}
    return value


def _check_type(expected: Any, value: Any, at: str) -> None:
    """Checks the types that TOML has. Any other type is taken on trust."""
    if expected not in _TOML_TYPES or type(value) is expected:
        return
    if expected is float and type(value) is int:
        return
    raise ConfigError(f"expected {expected.__name__}, not {type(value).__name__}", at=at)
