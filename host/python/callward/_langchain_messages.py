"""Reads and replaces the text in LangChain's messages."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import BaseMessage


def role(message: BaseMessage) -> str:
    return {"human": "user", "ai": "assistant"}.get(message.type, message.type)


def with_text(message: BaseMessage, text: str) -> BaseMessage:
    """Returns the message with this text in place of its own. Its other blocks stay."""
    if text == message.text:
        return message
    if isinstance(message.content, str):
        return message.model_copy(update={"content": text})
    others = [block for block in message.content if isinstance(block, dict) and block.get("type") != "text"]
    return message.model_copy(update={"content": [{"type": "text", "text": text}, *others]})


def since_last(kind: type[BaseMessage], messages: Sequence[BaseMessage]) -> Sequence[BaseMessage]:
    positions = [index for index, message in enumerate(messages) if isinstance(message, kind)]
    return messages[positions[-1] + 1 :] if positions else messages


def messages_of(state: Any, key: str) -> list[Any]:
    if isinstance(state, list):
        return state
    messages = (state.get(key) if isinstance(state, dict) else getattr(state, key, None)) or []
    return messages if isinstance(messages, list) else [messages]
