"""OpenAI Chat Completions, which nearly every self-hosted server speaks."""

import json

from envkernel.models.client.entries import Entry, Prompt, RequestSettings
from envkernel.models.client.wire import call_of, data_url, pictures_apart, present
from envkernel.models.endpoint import CHAT
from judge.json_types import JsonObject

ROUTE = CHAT
HEADERS: dict[str, str] = {}

_REASONING = ("reasoning_content", "reasoning")


def request(prompt: Prompt, settings: RequestSettings) -> JsonObject:
    messages: list[JsonObject] = [{"role": "system", "content": prompt.system}]
    for message in map(_message, pictures_apart(prompt.entries)):
        # Many models' chat templates insist that the user and the assistant take turns.
        last = messages[-1]
        both_text = isinstance(last["content"], str) and isinstance(message["content"], str)
        if last["role"] == message["role"] == "user" and both_text:
            last["content"] += f"\n\n{message['content']}"
        else:
            messages.append(message)
    return present(
        messages=messages,
        tools=[{"type": "function", "function": tool.model_dump()} for tool in prompt.tools],
        temperature=settings.temperature,
        reasoning_effort=settings.effort,
        max_completion_tokens=settings.max_tokens,
    )


def _message(entry: Entry) -> JsonObject:
    pictures = [{"type": "image_url", "image_url": {"url": data_url(p)}} for p in entry.pictures]
    calls = [
        {
            "id": call.id,
            "type": "function",
            "function": {"name": call.name, "arguments": json.dumps(call.arguments or {})},
        }
        for call in entry.calls
    ]
    return {
        "role": entry.role,
        "content": [{"type": "text", "text": entry.text}, *pictures] if pictures else entry.text,
        **present(tool_calls=calls, tool_call_id=entry.call_id or None),
        **(entry.sealed[0] if entry.sealed else {}),
    }


def assemble(events: list[JsonObject]) -> JsonObject:
    message: JsonObject = {}
    calls: dict[int, JsonObject] = {}
    for delta in (choice.get("delta") or {} for e in events for choice in e.get("choices") or []):
        for name in ("content", *_REASONING):
            message[name] = message.get(name, "") + (delta.get(name) or "")
        for part in delta.get("tool_calls") or []:
            call = calls.setdefault(part.get("index", len(calls)), {"function": {}})
            call["id"] = call.get("id") or part.get("id")
            for name, text in (part.get("function") or {}).items():
                call["function"][name] = call["function"].get(name, "") + (text or "")
    return {"choices": [{"message": message | {"tool_calls": list(calls.values())}}]}


def read(answer: JsonObject) -> Entry:
    message = answer["choices"][0]["message"]
    field = next((name for name in _REASONING if message.get(name)), None)
    return Entry(
        role="assistant",
        text=message.get("content") or "",
        reasoning=message[field] if field else "",
        sealed=[{field: message[field]}] if field else [],
        calls=[
            call_of(call.get("id"), call["function"].get("name"), call["function"].get("arguments"))
            for call in message.get("tool_calls") or []
        ],
    )
