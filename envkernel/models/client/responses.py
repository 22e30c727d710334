"""OpenAI Responses. Nothing is stored at the provider: each request carries the conversation."""

import json

from envkernel.models.client.entries import Entry, Prompt, RequestSettings, stop_of
from envkernel.models.client.wire import cache_key, call_of, data_url, pictures_apart, present
from envkernel.models.providers import RESPONSES, Model
from judge.json_types import JsonObject

ROUTE = RESPONSES
HEADERS: dict[str, str] = {}


def request(prompt: Prompt, settings: RequestSettings, model: Model) -> JsonObject:
    effort = "medium" if settings.thinks_unasked else settings.effort
    reasoning = present(effort=effort, summary="auto" if settings.summaries else None)
    return present(
        instructions=prompt.system,
        input=[item for entry in pictures_apart(prompt.entries) for item in _items(entry)],
        tools=[{"type": "function", "strict": False, **tool.model_dump()} for tool in prompt.tools],
        temperature=settings.temperature,
        reasoning=reasoning if effort else None,
        max_output_tokens=settings.max_tokens,
        include=["reasoning.encrypted_content"] if effort or settings.thinking else None,
        prompt_cache_key=cache_key(prompt, settings, model),
        store=False,
    )


def _items(entry: Entry) -> list[JsonObject]:
    if entry.role == "tool":
        return [{"type": "function_call_output", "call_id": entry.call_id, "output": entry.text}]
    kind = "input_text" if entry.role == "user" else "output_text"
    pictures = [{"type": "input_image", "image_url": data_url(p)} for p in entry.pictures]
    said = [
        present(
            type="message",
            role=entry.role,
            content=[{"type": kind, "text": text}, *pictures],
            phase=phase,
        )
        for phase, text in entry.phases or [(None, entry.text)]
        if text
    ]
    calls = [
        {
            "type": "function_call",
            "call_id": call.id,
            "name": call.name,
            "arguments": json.dumps(call.arguments or {}),
        }
        for call in entry.calls
    ]
    return [*entry.sealed, *said, *calls]


def assemble(events: list[JsonObject]) -> JsonObject:
    done = [event["item"] for event in events if event.get("type") == "response.output_item.done"]
    response = events[-1].get("response") or {}
    return {**response, "output": done or response["output"]}


def read(answer: JsonObject) -> Entry:
    def items(kind: str) -> list[JsonObject]:
        return [item for item in answer["output"] if item["type"] == kind]

    phases = [(item.get("phase"), _text_of([item], "content")) for item in items("message")]
    return Entry(
        role="assistant",
        text=_text_of(items("message"), "content"),
        phases=phases if any(phase for phase, _ in phases) else [],
        stop=stop_of((answer.get("incomplete_details") or {}).get("reason")),
        reasoning=_text_of(items("reasoning"), "summary", "content"),
        # Without its id, an item needs neither a stored copy nor the ids of those that follow it.
        sealed=[
            present(**{name: item[name] for name in item.keys() - {"id", "status"}})
            | {"summary": item.get("summary") or []}
            for item in items("reasoning")
            if item.get("encrypted_content") or item.get("content")
        ],
        calls=[
            call_of(item.get("call_id"), item.get("name"), item.get("arguments"))
            for item in items("function_call")
        ],
    )


def _text_of(items: list[JsonObject], *fields: str) -> str:
    parts = [part for item in items for name in fields for part in item.get(name) or []]
    return "\n\n".join(part.get("text") or part.get("refusal", "") for part in parts)
