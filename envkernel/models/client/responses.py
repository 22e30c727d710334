"""OpenAI Responses. Nothing is stored at the provider: each request carries the conversation."""

import json

from envkernel.models.client.entries import Entry, Prompt, RequestSettings
from envkernel.models.client.wire import call_of, data_url, pictures_apart, present
from envkernel.models.endpoint import RESPONSES
from judge.json_types import JsonObject

ROUTE = RESPONSES
HEADERS: dict[str, str] = {}


def request(prompt: Prompt, settings: RequestSettings) -> JsonObject:
    return present(
        instructions=prompt.system,
        input=[item for entry in pictures_apart(prompt.entries) for item in _items(entry)],
        tools=[{"type": "function", "strict": False, **tool.model_dump()} for tool in prompt.tools],
        temperature=settings.temperature,
        reasoning={"effort": settings.effort, "summary": "auto"} if settings.effort else None,
        max_output_tokens=settings.max_tokens,
        include=["reasoning.encrypted_content"],
        store=False,
    )


def _items(entry: Entry) -> list[JsonObject]:
    if entry.role == "tool":
        return [{"type": "function_call_output", "call_id": entry.call_id, "output": entry.text}]
    kind = "input_text" if entry.role == "user" else "output_text"
    content: list[JsonObject] = [{"type": kind, "text": entry.text}]
    content += [{"type": "input_image", "image_url": data_url(p)} for p in entry.pictures]
    said = [{"type": "message", "role": entry.role, "content": content}] if entry.text else []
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
    return {"output": done or events[-1]["response"]["output"]}


def read(answer: JsonObject) -> Entry:
    def items(kind: str) -> list[JsonObject]:
        return [item for item in answer["output"] if item["type"] == kind]

    def text(kind: str, *fields: str) -> str:
        parts = [part for item in items(kind) for name in fields for part in item.get(name) or []]
        return "\n\n".join(part.get("text") or part.get("refusal", "") for part in parts)

    return Entry(
        role="assistant",
        text=text("message", "content"),
        reasoning=text("reasoning", "summary", "content"),
        # Without its id, an item needs neither a stored copy nor the ids of those that follow it.
        sealed=[
            present(**{name: item[name] for name in item.keys() - {"id", "status"}})
            | {"summary": item.get("summary") or []}
            for item in items("reasoning")
        ],
        calls=[
            call_of(item.get("call_id"), item.get("name"), item.get("arguments"))
            for item in items("function_call")
        ],
    )
