"""A framework's tool calls as events, and the approvals that are about them."""

import contextlib
import math
from collections.abc import Mapping
from typing import Any

from . import _json
from ._errors import ApprovalError
from ._event import Event
from ._host import Host
from ._turn import Turn
from ._values import Answer, Approval

# An event has no more levels than this, so a schema that refers to itself is followed no further.
_MAX_DEPTH = 64


def tool_call(
    turn: Turn,
    name: str,
    arguments: Any,
    call_id: str | None,
    *,
    schema: Mapping[str, Any] | None = None,
    server: str | None = None,
) -> Event:
    """Returns a call's event, with the schema's defaults filled in."""
    filled = _with_defaults(arguments, schema, schema, 0)
    return Event.tool_call(turn, name, filled, server=server, call_id=call_id, input_schema=_json.readable(schema))


def unbound(call: Event) -> Event:
    """Returns the call without its id, for when it cannot pause under that id.

    Its approval then covers the same call if the model makes it again. And no yes that the framework
    holds for the id, from an earlier question, can be taken for an answer to it.
    """
    call_id = call["call_id"] or call.get("record_id")
    return Event(call._turn, "tool_call", call["data"], record_id=call_id, input_schema=call["input_schema"])


def _with_defaults(value: Any, schema: Any, root: Any, depth: int) -> Any:
    if not isinstance(value, (dict, list)) or not isinstance(schema, Mapping) or depth > _MAX_DEPTH:
        return value
    if inner := _only_choice(schema, root):
        value = _with_defaults(value, inner, root, depth + 1)
    if isinstance(value, list):
        return [_with_defaults(item, schema.get("items"), root, depth + 1) for item in value]
    properties = schema.get("properties") or {}
    defaults = {key: part["default"] for key, part in properties.items() if _has_json_default(part)}
    return {
        key: _with_defaults(field, properties.get(key, schema.get("additionalProperties")), root, depth + 1)
        for key, field in {**defaults, **value}.items()
    }


def _has_json_default(schema: Any) -> bool:
    """An infinite default, as for "no limit", is left for the tool to fill in."""
    if not isinstance(schema, Mapping) or "default" not in schema:
        return False
    return not isinstance(schema["default"], float) or math.isfinite(schema["default"])


def _only_choice(schema: Mapping[str, Any], root: Any) -> Any:
    """Returns the schema that this one refers to, or the one choice that it has besides null."""
    if str(schema.get("$ref")).startswith("#"):
        for key in schema["$ref"].split("/")[1:]:
            root = root.get(key) if isinstance(root, Mapping) else None
        return root
    choices = [each for key in ("allOf", "anyOf", "oneOf") for each in schema.get(key, ()) if each != {"type": "null"}]
    return choices[0] if len(choices) == 1 else None


def find_approval(host: Host, session: str, call_id: str | None, arguments: Any) -> Approval | None:
    """Returns the newest approval about this call.

    Some models use one id for several calls. Their arguments must then tell which is meant.
    """
    about_the_id = [
        approval
        for approval in host.store.approvals()
        if call_id and (approval.type, approval.session, approval.call_id) == ("tool_call", session, call_id)
    ]
    if all(approval.data == about_the_id[0].data for approval in about_the_id):
        return about_the_id[-1] if about_the_id else None
    given = arguments.items() if isinstance(arguments, dict) else [("input", arguments)]
    alike = [each for each in about_the_id if all(each.data["arguments"].get(key) == value for key, value in given)]
    return alike[-1] if alike and all(each.data == alike[0].data for each in alike) else None


def stored_answer(host: Host, approval_id: str) -> Answer | None:
    """Returns the answer that an approval has been given, or None while it waits for one."""
    approval = host.store.approval(approval_id)
    if approval is None or approval.status == "expired":
        return Answer(False, message="Nobody answered before the approval expired or was withdrawn.")
    if approval.status == "pending":
        return None
    return Answer(approval.status == "approved", by=approval.answered_by, message=approval.message)


def withdraw(host: Host, approval_id: str) -> None:
    """Takes back a question that nobody will answer now."""
    with contextlib.suppress(ApprovalError):
        host.store.revoke(approval_id)
