"""Models' keys, which a task hands to its agent through [environment.env]."""

import re
from collections.abc import Mapping

_PROVIDERS = "ANTHROPIC|OPENAI|OPENROUTER|GEMINI|GOOGLE|DEEPSEEK|ZAI|AZURE_OPENAI|OLLAMA"
_ASKS_FOR_ONE = re.compile(rf"\$\{{(({_PROVIDERS})_API_KEY|ANTHROPIC_AUTH_TOKEN)\}}")


def model_keys(variables: Mapping[str, str]) -> list[str]:
    """The variables that would hold one. Our agents reach their model without it."""
    return [name for name, text in variables.items() if _ASKS_FOR_ONE.fullmatch(text)]
