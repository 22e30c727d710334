"""The variables that hold a model's key. None may reach a helper process or a sandbox."""

from collections.abc import Mapping

ANTHROPIC_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
OPENAI_KEYS = ("OPENAI_API_KEY",)

FOR_THE_JUDGE = "ENVLAB_JUDGE_"
"""Before a provider's variable, this sets it for the judge's model alone."""


def without_keys(environment: Mapping[str, str]) -> dict[str, str]:
    return {
        name: text
        for name, text in environment.items()
        if name.removeprefix(FOR_THE_JUDGE) not in (*ANTHROPIC_KEYS, *OPENAI_KEYS)
    }
