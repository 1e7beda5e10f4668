"""Turns Python's values into the JSON that policies see, and what they judged back into values."""

import dataclasses
import datetime
import decimal
import enum
import json
import math
import os
import re
import uuid
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

# This stands in for a value that is too deep to write, or that holds itself. The host refuses it as
# too deep.
_TOO_DEEP = "[" * 100

# The host holds these integers exactly, and rounds any other to a float.
_EXACT_INTEGERS = range(-(2**63), 2**64)
_LONG_DIGITS = re.compile(rb"\d{19}")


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


def _exact_json_form(value: Any) -> Any:
    """Refuses a value that shares its JSON form with others, since one approval would cover them all."""
    form = _json_form(value)
    if isinstance(value, (bytes, bytearray)) and form.encode() != value:
        raise TypeError("bytes that are not UTF-8 have no exact JSON form to show a policy: pass them as base64 text")
    if isinstance(value, decimal.Decimal) and math.isfinite(form) and decimal.Decimal(repr(form)) != value:
        if value != value.to_integral_value():
            raise TypeError("a Decimal with more digits than a float has no exact JSON form to show a policy")
        return int(value)
    return form


def _encoder(json_form: Any) -> json.JSONEncoder:
    # An event's size is limited, and escapes would make text that is not ASCII up to three times as
    # long.
    return json.JSONEncoder(default=json_form, separators=(",", ":"), check_circular=False, ensure_ascii=False)


_ENCODER = _encoder(_json_form)
_EXACT_ENCODER = _encoder(_exact_json_form)


def encode(value: Any, *, exactly: bool = False) -> bytes:
    """Writes a value as JSON, and raises `TypeError` if a part of it has no JSON form.

    What JSON cannot hold, such as NaN, is written all the same, so that the host denies it and
    records that. With `exactly`, so is half of a surrogate pair, which in a path is a raw byte, and
    a part whose JSON form is only close to it raises too.
    """
    try:
        text = (_EXACT_ENCODER if exactly else _ENCODER).encode(value)
    except RecursionError:
        text = _TOO_DEEP
    # Only a surrogate is not UTF-8, and Python's escape for one is also JSON's.
    return text.encode(errors="surrogatepass" if exactly else "backslashreplace")


def encode_result(value: Any) -> str:
    """Writes a tool's result as JSON. What has no JSON form is written as a model would see it."""
    try:
        return _ENCODER.encode(_readable(value))
    except RecursionError:
        return _TOO_DEEP


def readable(value: Any) -> Any:
    """Returns what `encode_result` writes, as plain values. What is too deep is left for the host to deny."""
    try:
        return _readable(value)
    except RecursionError:
        return value


def _readable(value: Any) -> Any:
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, (list, tuple)):
        return [_readable(item) for item in value]
    if isinstance(value, dict):
        return _readable_object(value)
    try:
        form = _json_form(value)
    except TypeError:
        form = str(value)
    return _readable(form)


def _readable_object(fields: dict[Any, Any]) -> dict[str, Any]:
    shown: dict[str, Any] = {}
    for key, value in fields.items():
        name = _readable(key)
        if not isinstance(name, str):
            name = json.dumps(name)
        # Keys such as 1 and "1" read alike, and neither's value may hide the other's.
        unique_name = f"{name} ({len(shown)})" if name in shown else name
        while unique_name in shown:
            unique_name += "'"
        shown[unique_name] = _readable(value)
    return shown


def is_same(text: str | bytes, value: Any) -> bool:
    """Whether JSON text holds this value, as the host holds it. Unlike `==`, it tells 1, 1.0 and True apart."""
    held = json.loads(text, parse_int=_as_held)
    return json.dumps(held, sort_keys=True) == json.dumps(_rounded(value), sort_keys=True)


def _as_held(digits: str) -> int | float:
    number = int(digits)
    return number if number in _EXACT_INTEGERS else float(digits)


def _rounded(value: Any) -> Any:
    return json.loads(json.dumps(value), parse_int=_as_held)


def with_exact_integers(text: bytes, keys: Sequence[str], judged: Any) -> Any:
    """Returns a value that the host gave back, with the digits that it rounded away put back.

    It was sent in this JSON text, under these keys.

    Raises:
        ValueError: A policy moved such an integer, so its digits are not known.
    """
    if not _LONG_DIGITS.search(text):
        return judged
    sent = json.loads(text)
    for key in keys:
        sent = sent.get(key) if isinstance(sent, dict) else None
    rounded = {float(number) for number in _long_integers(sent)}
    return _restore(sent, judged, rounded) if rounded else judged


def _long_integers(value: Any) -> Iterator[int]:
    if isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _long_integers(item)
    elif isinstance(value, int) and value not in _EXACT_INTEGERS:
        yield value


def _restore(sent: Any, judged: Any, rounded: set[float]) -> Any:
    if isinstance(judged, dict):
        fields = sent if isinstance(sent, dict) else {}
        return {key: _restore(fields.get(key), value, rounded) for key, value in judged.items()}
    if isinstance(judged, list):
        items = sent if isinstance(sent, list) and len(sent) == len(judged) else [None] * len(judged)
        return [_restore(item, value, rounded) for item, value in zip(items, judged, strict=True)]
    if not isinstance(judged, float) or judged not in rounded:
        return judged
    if isinstance(sent, (int, float)) and float(sent) == judged:
        return sent
    raise ValueError("a policy moved an integer of more than 64 bits, so it cannot be handed over exactly")
