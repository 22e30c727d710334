"""What the providers refuse, in their words, so that the scripted endpoint refuses it too.

The rules are from the `anthropic`, `openai` and `litellm` packages. Each check returns the message
of a 400, or nothing.
"""

import base64
import hashlib
import io
import json
import re

from PIL import Image

GEMINI_SIGNATURE = {"google": {"thought_signature": "c2lnbmVk"}}
DETAILS = [{"type": "reasoning.text", "index": 0, "text": "Two pieces.", "signature": "signed"}]


def claude_version(model):
    found = re.search(r"claude-[a-z]+-(\d+)(?:-(\d)\b)?", model)
    return found and (int(found[1]), int(found[2] or 0))


def is_current_claude(model):
    return (claude_version(model) or (0, 0)) >= (4, 7)


def blocks_of(message):
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def signature_for(body, history):
    """Current models bind their thinking to all that came before it."""
    if not is_current_claude(body["model"]):
        return "signed"
    blocks = (block for message in history for block in blocks_of(message))
    plain = [{k: v for k, v in each.items() if k != "cache_control"} for each in blocks]
    kept = [block for block in plain if block["type"] != "thinking"]
    return hashlib.sha256(json.dumps(kept, sort_keys=True).encode()).hexdigest()


def messages(request):
    body = request.body
    if "anthropic-version" not in request.headers:
        return "anthropic-version: header is required"
    for name in ("max_tokens", "messages"):
        if not body.get(name):
            return f"{name}: Field required"
    if json.dumps(body).count('"cache_control": {') > 4:
        return "A maximum of 4 blocks with cache_control may be provided."
    return _claude_settings(body) or _claude_history(body)


def _claude_settings(body):
    version = claude_version(body["model"])
    thinking = body.get("thinking") or {}
    if version is None:
        return None
    most = 128_000 if version >= (4, 6) else 64_000 if version >= (4, 5) else 32_000
    if body["max_tokens"] > most:
        return f"max_tokens: {body['max_tokens']} > {most}, which is the maximum allowed"
    if body.get("temperature", 1) != 1:
        if version >= (4, 7):
            return "`temperature` is deprecated for this model."
        if thinking.get("type") in ("enabled", "adaptive"):
            return "`temperature` may only be set to 1 when thinking is enabled."
    if thinking.get("type") == "adaptive" and version < (4, 6):
        return "adaptive thinking is not supported on this model"
    if thinking.get("type") == "enabled":
        if version >= (4, 7):
            return '"thinking.type.enabled" is not supported for this model.'
        if not 1024 <= thinking["budget_tokens"] < body["max_tokens"]:
            return "`max_tokens` must be greater than `thinking.budget_tokens`."
    return None


def _claude_history(body):
    history = body["messages"]
    unanswered = set()
    for number, message in enumerate(history):
        blocks = blocks_of(message)
        if not blocks:
            return f"messages.{number}: all messages must have non-empty content"
        if message["role"] == "system":
            continue
        results = {block["tool_use_id"] for block in blocks if block["type"] == "tool_result"}
        if results != unanswered:
            return f"messages.{number}: `tool_use` ids were found without `tool_result` blocks"
        unanswered = {block["id"] for block in blocks if block["type"] == "tool_use"}
        for block in blocks:
            if problem := _claude_block(block, lambda n=number: signature_for(body, history[:n])):
                return f"messages.{number}: {problem}"
    return None


def _claude_block(block, signature):
    if block["type"] == "text" and not block["text"].strip():
        return "text content blocks must contain non-whitespace text"
    if block["type"] == "thinking" and block.get("signature") != signature():
        return "Invalid `signature` in `thinking` block. It is bound to a different conversation."
    if block["type"] == "image":
        size = Image.open(io.BytesIO(base64.b64decode(block["source"]["data"]))).size
        if max(size) > 8000:
            return "At least one of the image dimensions exceed max allowed size: 8000 pixels"
    if block["type"] == "tool_result" and isinstance(block.get("content"), list):
        return next(filter(None, (_claude_block(b, signature) for b in block["content"])), None)
    return None


def chat(request):
    body = request.body
    model = body["model"]
    if not body.get("messages"):
        return "Missing required parameter: 'messages'."
    if model == "gpt-5.5" and body.get("tools") and body.get("reasoning_effort"):
        return (
            "Function tools with reasoning_effort are not supported for gpt-5.5 in "
            "/v1/chat/completions. Please use /v1/responses instead."
        )
    unanswered = set()
    for message in body["messages"]:
        if message["role"] == "tool":
            if message["tool_call_id"] not in unanswered:
                return "A message with role 'tool' must be a response to one with 'tool_calls'."
            unanswered.remove(message["tool_call_id"])
            continue
        if unanswered:
            return "A message with 'tool_calls' must be followed by a tool message for each."
        unanswered = {call["id"] for call in message.get("tool_calls", [])}
        if unanswered and (problem := _echo(model, message)):
            return problem
    return _sampling(body)


def _echo(model, message):
    """What each provider wants back with an earlier call."""
    if "gemini" in model and message["tool_calls"][0].get("extra_content") != GEMINI_SIGNATURE:
        return "Function call is missing a thought_signature in functionCall parts."
    if model.startswith("anthropic/") and message.get("reasoning_details") != DETAILS:
        return "Provider returned error: Expected `thinking`, but found `tool_use`."
    return None


def responses(request):
    body = request.body
    items = body.get("input")
    if not items:
        return "Missing required parameter: 'input'."
    if body["model"].startswith("gpt-4") and body.get("reasoning"):
        return "Unsupported parameter: 'reasoning.effort' is not supported with this model."
    if body["model"].startswith("gpt-4") and body.get("include"):
        return "Encrypted content is not supported with this model."
    if isinstance(items, list):
        calls, outputs = (
            {item["call_id"] for item in items if item.get("type") == kind}
            for kind in ("function_call", "function_call_output")
        )
        if calls - outputs:
            return f"No tool output found for function call {min(calls - outputs)}."
    return _sampling(body)


def _sampling(body):
    if body["model"] == "gpt-5" and body.get("temperature", 1) != 1:
        return "Unsupported parameter: 'temperature' is not supported with this model."
    return None
