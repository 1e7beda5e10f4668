"""Declaring a policy, and reading its configuration."""

import dataclasses
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from ._event import Phase
from ._verdict import Verdict

Evaluate = TypeVar("Evaluate", bound=Callable[..., Verdict | None])


class ConfigError(Exception):
    """A mistake in the configuration. `at` is a JSON pointer, by which the host shows it in the operator's file."""

    def __init__(self, message: str, *, at: str = "", help: str | None = None) -> None:
        super().__init__(message)
        self.at, self.help = at, help


@dataclass(frozen=True)
class Declared:
    name: str
    version: str
    phases: Sequence[Phase]
    rules: Sequence[str]
    config: Callable[..., Any] | None
    evaluate: Callable[..., Verdict | None]

    def configure(self, table: Mapping[str, Any]) -> tuple[Any, ...]:
        """What `evaluate` takes after the event."""
        if self.config is None:
            _check_names(table, [], "")
            return ()
        return (_build(self.config, table, "") if dataclasses.is_dataclass(self.config) else self.config(**table),)


def policy(
    name: str,
    *,
    phases: Sequence[Phase],
    config: Callable[..., Any] | None = None,
    rules: Sequence[str] = (),
    version: str = "0.0.0",
) -> Callable[[Evaluate], Evaluate]:
    """Marks the function that judges events, and leaves it as it is. Returning None abstains.

    `config` is a dataclass, or any callable that takes the `[config]` table as keywords. With it, the
    function gets the result as its second argument. A dataclass's names and types are checked at load.
    `rules` names the rules, so that `callward test` can list those never reached.
    """
    if isinstance(phases, str) or not set(phases) <= set(typing.get_args(Phase)):
        raise ValueError(f"phases must be a list of {', '.join(typing.get_args(Phase))}")

    def mark(evaluate: Evaluate) -> Evaluate:
        evaluate.__dict__["_callward"] = Declared(name, version, phases, rules, config, evaluate)
        return evaluate

    return mark


def _check_names(table: Mapping[str, Any], known: Sequence[str], at: str) -> None:
    for key in table:
        if key not in known:
            help = f"expected one of `{'`, `'.join(known)}`" if known else "this policy takes no settings"
            raise ConfigError(f"unknown setting `{key}`", at=f"{at}/{key}", help=help)


def _build(kind: Any, table: Mapping[str, Any], at: str) -> Any:
    fields, hints = [field for field in dataclasses.fields(kind) if field.init], typing.get_type_hints(kind)
    _check_names(table, [field.name for field in fields], at)
    for field in fields:
        if field.name not in table and field.default is field.default_factory is dataclasses.MISSING:
            raise ConfigError(f"missing setting `{field.name}`", at=at)
    return kind(**{key: _checked(hints[key], value, f"{at}/{key}") for key, value in table.items()})


def _checked(hint: Any, value: Any, at: str) -> Any:
    """Checks the types that TOML has, and builds nested dataclasses. Any other type is taken on trust."""
    origin, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
    choices = [part for part in parts if part is not type(None)]
    if origin in (typing.Union, types.UnionType) and len(choices) == 1:
        return _checked(choices[0], value, at)
    if origin is typing.Literal and value not in parts:
        raise ConfigError(f"expected one of {', '.join(map(repr, parts))}", at=at)
    wanted: Any = dict if dataclasses.is_dataclass(origin) else origin
    is_number = wanted is float and type(value) is int
    if wanted in (bool, int, float, str, list, dict) and type(value) is not wanted and not is_number:
        raise ConfigError(f"expected {wanted.__name__}, not {type(value).__name__}", at=at)
    if dataclasses.is_dataclass(origin):
        return _build(origin, value, at)
    if origin is list and parts:
        return [_checked(parts[0], item, f"{at}/{place}") for place, item in enumerate(value)]
    if origin is dict and parts:
        return {key: _checked(parts[1], item, f"{at}/{key}") for key, item in value.items()}
    return value
