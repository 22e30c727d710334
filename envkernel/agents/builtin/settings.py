"""The built-in agent's `-p` parameters."""

from envkernel.agents.model_agent import Settings
from envkernel.models.client.entries import RequestSettings
from judge.tasks.manifest import Duration


class BuiltinSettings(RequestSettings, Settings):
    effort: str | int | None = None  # type: ignore[assignment]  # A number is a budget of tokens.
    thinking: bool = True
    editor: bool = True
    system: str | None = None
    cell_timeout: Duration = 600.0
