"""Makes the outputs that Claude Code takes in place of a tool's own.

It keeps the original output of a built-in tool unless the new one has the same shape.
"""

from typing import Any

# Stands in for each text in an output that is denied.
_WITHHELD = "[withheld by callward]"
# The keys that say which of a tool's shapes an output has. A longer text under one is content.
_TAG_KEYS = ("type", "status", "mode", "mimeType")
_MAX_TAG_LENGTH = 32


def replacement(tool: str, output: Any) -> dict[str, Any]:
    """Returns the hook's answer that gives the model this output."""
    fields = {"hookEventName": "PostToolUse", "updatedToolOutput": output}
    if _is_mcp(tool):
        fields["updatedMCPToolOutput"] = output
    return {"hookSpecificOutput": fields}


def fits(tool: str, original: Any, new: Any) -> bool:
    if _is_mcp(tool):
        return isinstance(new, (str, list, dict)) and bool(new)
    return _is_same_shape(original, new)


def withheld(tool: str, original: Any, reason: str) -> Any:
    """Returns an output that fits, and holds nothing of the original."""
    return [{"type": "text", "text": reason}] if _is_mcp(tool) else _blanked(original)


def _is_mcp(tool: str) -> bool:
    return tool.startswith("mcp__")


def _is_tag(key: str, value: Any) -> bool:
    return key in _TAG_KEYS and isinstance(value, str) and len(value) <= _MAX_TAG_LENGTH


def _blanked(output: Any) -> Any:
    if isinstance(output, dict):
        return {key: value if _is_tag(key, value) else _blanked(value) for key, value in output.items()}
    if isinstance(output, list):
        return []
    return _WITHHELD if isinstance(output, str) and output else output


def _is_same_shape(old: Any, new: Any) -> bool:
    """Whether `new` has the keys, tags and types of `old`. A list may be shorter."""
    if type(old) is not type(new):
        return False
    if isinstance(old, dict):
        return old.keys() == new.keys() and all(
            new[key] == value if _is_tag(key, value) else _is_same_shape(value, new[key]) for key, value in old.items()
        )
    if isinstance(old, list):
        return len(new) <= len(old) and all(map(_is_same_shape, old, new))
    return True
