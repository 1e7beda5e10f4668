"""The four ways in which the clients talk to a model. A reply is a text, or a `Call`."""

import json
from dataclasses import dataclass


@dataclass
class Call:
    name: str
    # Text is the input of a tool that takes no JSON.
    arguments: dict | str
    namespace: str | None = None


def named_events(events):
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


def data_lines(chunks):
    return "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks)


def as_text(content):
    if isinstance(content, list):
        return "\n".join(as_text(part) for part in content)
    if isinstance(content, dict):
        return content["text"] if "text" in content else json.dumps(content)
    return content


class Messages:
    """Claude Code"""

    @staticmethod
    def offers_tools(request):
        return bool(request.get("tools"))

    @staticmethod
    def reply(reply, id):
        if isinstance(reply, Call):
            block = {"type": "tool_use", "id": id, "name": reply.name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
        else:
            block = {"type": "text", "text": ""}
            delta = {"type": "text_delta", "text": reply}
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"m{id}", "type": "message", "role": "assistant", "model": "mock", "content": []}
        stop_reason = "tool_use" if isinstance(reply, Call) else "end_turn"
        return named_events(
            [
                {"type": "message_start", "message": {**message, "usage": usage}},
                {"type": "content_block_start", "index": 0, "content_block": block},
                {"type": "content_block_delta", "index": 0, "delta": delta},
                {"type": "content_block_stop", "index": 0},
                {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage},
                {"type": "message_stop"},
            ]
        )

    @staticmethod
    def since_last_reply(request):
        texts = []
        for message in request["messages"]:
            if message["role"] == "assistant":
                texts = []
            elif isinstance(message["content"], str):
                texts.append(message["content"])
            else:
                texts += [as_text(block.get("content", block)) for block in message["content"]]
        return "\n".join(texts)


class Responses:
    """Codex"""

    @staticmethod
    def offers_tools(request):
        is_for_a_title = "format" in request.get("text", {})
        has_tools = request.get("tools") or any(item.get("type") == "additional_tools" for item in request["input"])
        return bool(has_tools) and not is_for_a_title

    @staticmethod
    def reply(reply, id):
        if not isinstance(reply, Call):
            item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply}]}
        elif isinstance(reply.arguments, str):
            item = {"type": "custom_tool_call", "call_id": id, "name": reply.name, "input": reply.arguments}
        else:
            item = {"type": "function_call", "call_id": id, "name": reply.name, "namespace": reply.namespace}
            item["arguments"] = json.dumps(reply.arguments)
        usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
        return named_events(
            [
                {"type": "response.created", "response": {"id": f"r{id}"}},
                {"type": "response.output_item.done", "item": item},
                {"type": "response.completed", "response": {"id": f"r{id}", "usage": usage}},
            ]
        )

    @staticmethod
    def since_last_reply(request):
        texts = []
        for item in request["input"]:
            if item.get("type", "").endswith("_call") or item.get("role") == "assistant":
                texts = []
            else:
                texts.append(as_text(item.get("output", item.get("content", ""))))
        return "\n".join(texts)


class GenerateContent:
    """Gemini CLI"""

    @staticmethod
    def offers_tools(request):
        return any(tool.get("functionDeclarations") for tool in request.get("tools", []))

    @staticmethod
    def reply(reply, id):
        part = {"text": reply}
        if isinstance(reply, Call):
            part = {"functionCall": {"id": id, "name": reply.name, "args": reply.arguments}}
        return data_lines([{"candidates": [{"finishReason": "STOP", "content": {"role": "model", "parts": [part]}}]}])

    @staticmethod
    def since_last_reply(request):
        texts = []
        for content in request["contents"]:
            if content["role"] == "model":
                texts = []
                continue
            for part in content["parts"]:
                response = part.get("functionResponse", {}).get("response")
                texts += [as_text(part)] if response is None else [as_text(each) for each in response.values()]
        return "\n".join(texts)


class ChatCompletions:
    """Copilot CLI and opencode"""

    @staticmethod
    def offers_tools(request):
        return bool(request.get("tools"))

    @staticmethod
    def reply(reply, id):
        delta = {"role": "assistant", "content": reply}
        if isinstance(reply, Call):
            function = {"name": reply.name, "arguments": json.dumps(reply.arguments)}
            call = {"index": 0, "id": id, "type": "function", "function": function}
            delta = {"role": "assistant", "tool_calls": [call]}
        finish_reason = "tool_calls" if isinstance(reply, Call) else "stop"
        chunk = {"id": f"c{id}", "object": "chat.completion.chunk", "created": 1, "model": "mock"}
        usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        chunks = [
            {**chunk, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]},
            {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": finish_reason}], "usage": usage},
        ]
        return data_lines(chunks) + "data: [DONE]\n\n"

    @staticmethod
    def since_last_reply(request):
        texts = []
        for message in request["messages"]:
            texts = [] if message["role"] == "assistant" else [*texts, as_text(message["content"])]
        return "\n".join(texts)
