"""OpenAI Chat Completions, which nearly every self-hosted server speaks."""

import json
from typing import Any

from envkernel.models.client.entries import Call, Entry, Prompt, RequestSettings, stop_of
from envkernel.models.client.wire import (
    cache_control,
    cache_key,
    call_of,
    data_url,
    pictures_apart,
    present,
)
from envkernel.models.providers import CHAT, Model
from judge.json_types import JsonObject

ROUTE = CHAT
HEADERS: dict[str, str] = {}

_REASONING = ("reasoning_content", "reasoning")
_OF_A_MESSAGE = (
    "role",
    "content",
    "refusal",
    "tool_calls",
    "annotations",
    "audio",
    "function_call",
)
_OF_A_CALL = ("index", "id", "type", "function")
_IN_PIECES = ("text", "summary")
_WITH_THE_OLD_LIMIT = ("deepseek", "zai", "ollama")


def request(prompt: Prompt, settings: RequestSettings, model: Model) -> JsonObject:
    messages: list[JsonObject] = [{"role": "system", "content": prompt.system}]
    for message in map(_message, pictures_apart(prompt.entries)):
        # Many models' chat templates insist that the user and the assistant take turns.
        last = messages[-1]
        both_text = isinstance(last["content"], str) and isinstance(message["content"], str)
        if last["role"] == message["role"] == "user" and both_text:
            last["content"] += f"\n\n{message['content']}"
        else:
            messages.append(message)
    is_routed = model.provider.name == "openrouter"
    if is_routed and model.name.startswith("anthropic/"):
        _mark_for_the_cache(messages[-1], settings)
    limit = "max_tokens" if model.provider.name in _WITH_THE_OLD_LIMIT else "max_completion_tokens"
    return present(
        messages=messages,
        tools=[{"type": "function", "function": tool.model_dump()} for tool in prompt.tools],
        temperature=settings.temperature,
        reasoning_effort=settings.effort,
        reasoning={"enabled": True} if is_routed and settings.thinks_unasked else None,
        prompt_cache_key=cache_key(prompt, settings, model),
        **{limit: settings.max_tokens},
    )


def _mark_for_the_cache(message: JsonObject, settings: RequestSettings) -> None:
    if isinstance(message["content"], str):
        message["content"] = [{"type": "text", "text": message["content"]}]
    message["content"][0]["cache_control"] = cache_control(settings)


def _message(entry: Entry) -> JsonObject:
    pictures = [{"type": "image_url", "image_url": {"url": data_url(p)}} for p in entry.pictures]
    calls = [
        {
            "id": call.id,
            "type": "function",
            "function": {"name": call.name, "arguments": json.dumps(call.arguments or {})},
            **call.extra,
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
    calls: list[JsonObject] = []
    finish_reason = None
    for choice in (choice for event in events for choice in event.get("choices") or []):
        finish_reason = choice.get("finish_reason") or finish_reason
        for name, value in (choice.get("delta") or {}).items():
            if name == "tool_calls":
                for part in value or []:
                    _add_to_a_call(calls, part)
            elif value and name != "role":
                message[name] = _joined(message.get(name), value)
    message["tool_calls"] = calls
    return {"choices": [{"message": message, "finish_reason": finish_reason}]}


def _add_to_a_call(calls: list[JsonObject], part: JsonObject) -> None:
    """Gemini gives its calls no index, or all the same one. A new id always begins a new call."""
    call = next((each for each in reversed(calls) if each["index"] == part.get("index")), None)
    if call is None or (part.get("id") and call["id"] and part["id"] != call["id"]):
        call = {"index": part.get("index"), "id": None, "function": {}}
        calls.append(call)
    call["id"] = call["id"] or part.get("id")
    for name, text in (part.get("function") or {}).items():
        call["function"][name] = call["function"].get(name, "") + (text or "")
    call |= {name: value for name, value in part.items() if value and name not in _OF_A_CALL}


def _joined(before: Any, more: Any) -> Any:
    if isinstance(before, str) and isinstance(more, str):
        return before + more
    if not isinstance(more, list):
        return more
    items = list(before or [])
    for item in more:
        if items and _continues(items[-1], item):
            pieces = {n: items[-1].get(n, "") + (item[n] or "") for n in _IN_PIECES if n in item}
            items[-1] = items[-1] | present(**item) | pieces
        else:
            items.append(item)
    return items


def _continues(last: JsonObject, item: JsonObject) -> bool:
    """OpenRouter streams each of its `reasoning_details` in pieces, and signs the whole."""
    is_same = all(last.get(name) == item.get(name) for name in ("type", "index"))
    return is_same and any(name in last for name in _IN_PIECES)


def read(answer: JsonObject) -> Entry:
    choice = answer["choices"][0]
    message = choice["message"]
    unknown = {
        name: value for name, value in message.items() if value and name not in _OF_A_MESSAGE
    }
    return Entry(
        role="assistant",
        text=message.get("content") or message.get("refusal") or "",
        reasoning=next(filter(None, map(message.get, _REASONING)), ""),
        sealed=[unknown] if unknown else [],
        calls=list(map(_read_call, message.get("tool_calls") or [])),
        stop=stop_of(choice.get("finish_reason")),
    )


def _read_call(given: JsonObject) -> Call:
    function = given["function"]
    call = call_of(given.get("id"), function.get("name"), function.get("arguments"))
    call.extra = {name: value for name, value in given.items() if name not in _OF_A_CALL}
    return call
