"""Turns Python's values into the JSON that policies see."""

import dataclasses
import datetime
import decimal
import enum
import json
import os
import uuid
from collections.abc import Mapping
from typing import Any

from . import _native


def _plain(value: Any) -> Any:
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, (set, frozenset)):
        return sorted(value, key=repr)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, (bytes, bytearray)):
        return value.decode(errors="replace")
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if isinstance(value, decimal.Decimal):
        return float(value)
    if isinstance(value, uuid.UUID):
        return str(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if callable(getattr(value, "model_dump", None)):
        return value.model_dump()
    raise TypeError(f"a {type(value).__name__} cannot be shown to a policy, since it has no JSON form")


def _plain_or_text(value: Any) -> Any:
    try:
        return _plain(value)
    except TypeError:
        return str(value)


_STRICT = json.JSONEncoder(default=_plain, separators=(",", ":"), check_circular=False)
_LENIENT = json.JSONEncoder(default=_plain_or_text, separators=(",", ":"), check_circular=False)

# The host refuses this as too deep.
_BOTTOMLESS = "[" * 100


def encode(value: Any) -> bytes:
    """What JSON cannot hold, such as NaN, is written all the same, for the host to deny."""
    try:
        return _native.plain_json(value) or _STRICT.encode(value).encode()
    except RecursionError:
        return _BOTTOMLESS.encode()


def of_result(value: Any) -> str:
    """A model would be shown the `str` of any other object, so that is what is judged."""
    try:
        return _LENIENT.encode(value)
    except RecursionError:
        return _BOTTOMLESS


def is_same(text: str | bytes, value: Any) -> bool:
    """Whether JSON text holds this value, with the same types."""
    return json.dumps(json.loads(text), sort_keys=True) == json.dumps(value, sort_keys=True)
