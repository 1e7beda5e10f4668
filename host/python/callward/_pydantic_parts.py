"""Reads and replaces the text in Pydantic AI's messages."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from pydantic_ai.messages import (
    BinaryContent,
    ModelMessage,
    ModelResponse,
    TextPart,
    ToolReturnPart,
    is_multi_modal_content,
)

_ROLES = {
    "system-prompt": "system",
    "user-prompt": "user",
    "text": "assistant",
    "tool-call": "assistant",
    "tool-return": "tool",
    "retry-prompt": "tool",
}


def with_roles(messages: Sequence[ModelMessage]) -> list[tuple[str, Any]]:
    """Returns the parts that a model reads, each with its role."""
    parts = (part for message in messages for part in message.parts)
    return [(_ROLES[part.part_kind], part) for part in parts if part.part_kind in _ROLES]


def text_of(part: Any) -> str:
    """Returns the text of a message's part, or of a prompt."""
    if isinstance(part, ToolReturnPart):
        return part.model_response_str()
    texts = (getattr(each, "content", each) for each in as_list(getattr(part, "content", part)))
    return "\n".join(text for text in texts if isinstance(text, str))


def has_attachment(prompt: Any) -> bool:
    """Whether a user's part of a message, or a prompt, holds a file or an image."""
    return any(is_multi_modal_content(each) for each in as_list(getattr(prompt, "content", prompt)))


def ends_with_a_tools_text(messages: Sequence[ModelMessage]) -> bool:
    """A tool's `content` follows its result as a user's part, and looks new if the model never answered it."""
    for message in reversed(messages):
        if isinstance(message, ModelResponse):
            break
        if {"tool-return", "user-prompt"} <= {part.part_kind for part in message.parts}:
            return True
    return False


def with_text(prompt: Any, text: str) -> Any:
    """Returns a prompt with this text in place of its own. Its images and files stay."""
    return text if isinstance(prompt, str) else [text, *(each for each in prompt if not text_of(each))]


def replace_text(messages: list[ModelMessage], prompt_part: Any, text: str) -> None:
    """Replaces the message that has this part, and leaves the caller's own objects as they are."""
    changed = dataclasses.replace(prompt_part, content=with_text(prompt_part.content, text))
    for index, message in enumerate(messages):
        if any(part is prompt_part for part in message.parts):
            parts: Any = [changed if part is prompt_part else part for part in message.parts]
            messages[index] = dataclasses.replace(message, parts=parts)


def replace_answer(messages: list[ModelMessage], text: str) -> None:
    """Puts this text in place of that of the model's last response, if that has any."""
    last = messages[-1]
    if isinstance(last, ModelResponse) and last.text:
        others = [part for part in last.parts if not isinstance(part, TextPart)]
        messages[-1] = dataclasses.replace(last, parts=[*others, TextPart(text)])


def is_media(content: Any) -> bool:
    """Whether it is an image or a file that policies are not shown."""
    return is_multi_modal_content(content) and as_read(content) is content


def as_read(content: Any) -> Any:
    """Returns a text file as its text, and anything else as it is."""
    is_text = isinstance(content, BinaryContent) and content.media_type.startswith("text/")
    return content.data.decode(errors="replace") if is_text else content


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, (list, tuple)) else [value]
