"""Reads and replaces the text in LangChain's messages."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage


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


def has_attachment(messages: Sequence[BaseMessage]) -> bool:
    blocks = (block for each in messages if role(each) == "user" for block in each.content_blocks)
    return any(block["type"] != "text" for block in blocks)


def has_relayed_request(messages: Sequence[BaseMessage]) -> bool:
    """A graph hands one agent's answer to the next as a user's message with that agent's name."""
    return any(role(each) == "user" and each.name for each in since_last(AIMessage, messages))


def since_last(kind: type[BaseMessage], messages: Sequence[BaseMessage]) -> Sequence[BaseMessage]:
    positions = [index for index, message in enumerate(messages) if isinstance(message, kind)]
    return messages[positions[-1] + 1 :] if positions else messages


def messages_of(state: Any, key: str) -> list[Any]:
    if isinstance(state, list):
        return state
    messages = (state.get(key) if isinstance(state, dict) else getattr(state, key, None)) or []
    return messages if isinstance(messages, list) else [messages]
