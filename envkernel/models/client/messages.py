"""Anthropic Messages."""

from envkernel.models.client.entries import Entry, Prompt, RequestSettings
from envkernel.models.client.wire import call_of, present
from envkernel.models.endpoint import MESSAGES
from judge.json_types import JsonObject

ROUTE = MESSAGES
HEADERS = {"anthropic-version": "2023-06-01"}

_THINKING = ("thinking", "redacted_thinking")


def request(prompt: Prompt, settings: RequestSettings) -> JsonObject:
    messages: list[JsonObject] = []
    for entry in prompt.entries:
        role = "assistant" if entry.role == "assistant" else "user"
        if not messages or messages[-1]["role"] != role:
            messages.append({"role": role, "content": []})
        messages[-1]["content"] += _blocks(entry)
    messages[-1]["content"][-1]["cache_control"] = {"type": "ephemeral"}
    tools = [
        {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
        for tool in prompt.tools
    ]
    most = settings.max_tokens or min(16_000, (settings.context or 64_000) // 4)
    body = present(system=prompt.system, tools=tools, temperature=settings.temperature)
    if isinstance(settings.effort, int):  # Older models take a budget, newer ones a word.
        body["thinking"] = {"type": "enabled", "budget_tokens": settings.effort}
        most += 0 if settings.max_tokens else settings.effort
    elif settings.effort:
        body |= {"thinking": {"type": "adaptive"}, "output_config": {"effort": settings.effort}}
    return body | {"messages": messages, "max_tokens": most}


def _blocks(entry: Entry) -> list[JsonObject]:
    content: list[JsonObject] = [{"type": "text", "text": entry.text}] if entry.text.strip() else []
    for kind, data in entry.pictures:
        source = {"type": "base64", "media_type": kind, "data": data}
        content.append({"type": "image", "source": source})
    if entry.role == "tool":
        return [{"type": "tool_result", "tool_use_id": entry.call_id, "content": content}]
    uses = [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments or {}}
        for call in entry.calls
    ]
    return [*entry.sealed, *content, *uses]


def assemble(events: list[JsonObject]) -> JsonObject:
    blocks: dict[int, JsonObject] = {}
    for event in events:
        if event.get("type") == "content_block_start":
            blocks[event["index"]] = dict(event["content_block"])
        elif event.get("type") == "content_block_delta":
            block = blocks[event["index"]]
            for name in event["delta"].keys() & {"text", "thinking", "signature", "partial_json"}:
                block[name] = block.get(name, "") + event["delta"][name]
    return {"content": list(blocks.values())}


def read(answer: JsonObject) -> Entry:
    blocks = answer["content"]
    return Entry(
        role="assistant",
        text="\n\n".join(block["text"] for block in blocks if block["type"] == "text"),
        reasoning="\n\n".join(block["thinking"] for block in blocks if "thinking" in block),
        sealed=[block for block in blocks if block["type"] in _THINKING],
        calls=[
            call_of(block.get("id"), block.get("name"), block.get("partial_json") or block["input"])
            for block in blocks
            if block["type"] == "tool_use"
        ],
    )
