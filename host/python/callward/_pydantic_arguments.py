"""Shows policies the arguments that Pydantic AI has validated."""

import dataclasses
import decimal
import math
from typing import Any

from pydantic import BaseModel, Secret, SecretBytes, SecretStr, ValidationError
from pydantic_ai.toolsets import ToolsetTool
from pydantic_core import to_jsonable_python


def schema_of(tool: ToolsetTool[Any]) -> dict[str, Any]:
    """Returns the schema to make a call canonical by.

    A validator may have changed a value's type, so of a tool that has one only the names are given.
    An MCP server's tool has none.
    """
    schema = tool.tool_def.parameters_json_schema
    if str(getattr(tool.args_validator, "title", "any")).startswith(("any", "dict[")):
        return schema
    return {"properties": {name: {} for name in schema.get("properties", {})}, "additionalProperties": True}


def as_the_model_gives(arguments: dict[str, Any], tool: ToolsetTool[Any]) -> Any:
    """Returns validated arguments in the shape of the tool's schema, which flattens a lone model."""
    shown = plain(arguments)
    # JSON cannot hold an infinite default, as for "no limit".
    for name, field in tool.tool_def.parameters_json_schema.get("properties", {}).items():
        if isinstance(shown.get(name), float) and math.isinf(shown[name]) and field.get("default") == shown[name]:
            del shown[name]
    if (
        len(shown) != len(arguments)
        or len(arguments) != 1
        or list(tool.tool_def.parameters_json_schema.get("properties", {})) == list(arguments)
    ):
        return shown
    ((name, value),) = arguments.items()
    if isinstance(value, BaseModel) or dataclasses.is_dataclass(value):
        return shown[name]
    if not isinstance(value, dict):
        return shown
    try:
        validated = tool.args_validator.validate_python(value)
    except ValidationError:
        return shown
    return shown[name] if validated != value and list(validated) == [name] else shown


def plain(value: Any) -> Any:
    """Converts as Pydantic does, but a Decimal stays a number, and no value is hidden or rounded."""
    if isinstance(value, BaseModel):
        aliases = {name: field.alias or name for name, field in type(value).model_fields.items()}
        fields = {aliases.get(name, name): plain(field) for name, field in value}
        return fields["root"] if value.__pydantic_root_model__ else fields
    if dataclasses.is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, dict):
        return {to_jsonable_python(key): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    if isinstance(value, (set, frozenset)):
        return [plain(item) for item in sorted(value, key=repr)]
    if isinstance(value, (Secret, SecretStr, SecretBytes)):
        return plain(value.get_secret_value())
    return value if isinstance(value, (decimal.Decimal, bytes, float)) else to_jsonable_python(value)
