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

# This stands in for a value that is too deep to write, or that holds itself. The host refuses it as
# too deep.
_TOO_DEEP = "[" * 100


def _json_form(value: Any) -> Any:
    """Converts a value that the `json` module does not know into one that it does."""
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


def _json_form_or_text(value: Any) -> Any:
    try:
        return _json_form(value)
    except TypeError:
        return str(value)


# An event's size is limited, and escapes would make text that is not ASCII up to three times as
# long.
_STRICT = json.JSONEncoder(default=_json_form, separators=(",", ":"), check_circular=False, ensure_ascii=False)
_LENIENT = json.JSONEncoder(default=_json_form_or_text, separators=(",", ":"), check_circular=False)


def encode(value: Any, *, refuse_surrogates: bool = False) -> bytes:
    """Writes a value as JSON, and raises `TypeError` if a part of it has no JSON form.

    What JSON cannot hold, such as NaN, is written all the same, so that the host denies it and
    records that. With `refuse_surrogates`, so is half of a surrogate pair.
    """
    try:
        text = _STRICT.encode(value)
    except RecursionError:
        text = _TOO_DEEP
    # Only a surrogate is not UTF-8, and Python's escape for one is also JSON's.
    return text.encode(errors="surrogatepass" if refuse_surrogates else "backslashreplace")


def encode_result(value: Any) -> str:
    """Writes a tool's result as JSON.

    An object that has no JSON form is written as its `str`, since that is what a model would see.
    """
    try:
        return _LENIENT.encode(value)
    except RecursionError:
        return _TOO_DEEP


def is_same(text: str | bytes, value: Any) -> bool:
    """Whether JSON text holds this value. Unlike `==`, it tells 1, 1.0 and True apart."""
    return json.dumps(json.loads(text), sort_keys=True) == json.dumps(value, sort_keys=True)
