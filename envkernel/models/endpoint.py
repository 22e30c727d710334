"""Where a model is, and the key for it."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self
from urllib.parse import urlsplit, urlunsplit

from envkernel.host.keys import ANTHROPIC_KEYS, FOR_THE_JUDGE, OPENAI_KEYS
from judge.errors import BadInput, suggest

MESSAGES = "/v1/messages"
COUNT_TOKENS = "/v1/messages/count_tokens"
CHAT = "/v1/chat/completions"
RESPONSES = "/v1/responses"
COMPACT = "/v1/responses/compact"


class Provider(NamedTuple):
    url_variable: str
    default_url: str
    key_variables: tuple[str, ...]
    routes: tuple[str, ...]
    in_base_url: str
    """The start of every route, which by this provider's habit is a part of the base URL."""


PROVIDERS = {
    "anthropic": Provider(
        "ANTHROPIC_BASE_URL",
        "https://api.anthropic.com",
        ANTHROPIC_KEYS,
        (MESSAGES, COUNT_TOKENS),
        "",
    ),
    "openai": Provider(
        "OPENAI_BASE_URL",
        "https://api.openai.com/v1",
        OPENAI_KEYS,
        (CHAT, RESPONSES, COMPACT),
        "/v1",
    ),
}


class Model(NamedTuple):
    provider: str
    name: str

    @classmethod
    def parse(cls, text: str) -> Self:
        provider, _, name = text.strip().partition("/")
        if not name:
            raise BadInput(f"The model '{text}' must be anthropic/NAME or openai/NAME.")
        if provider not in PROVIDERS:
            raise BadInput(
                f"'{provider}' in the model '{text}' is not a kind of API. "
                f"{suggest(provider, PROVIDERS)} A compatible server's model is openai/{text}."
            )
        return cls(provider, name)

    def __str__(self) -> str:
        return f"{self.provider}/{self.name}"


@dataclass(frozen=True)
class Endpoint:
    model: Model
    url: str
    key_variable: str
    key: str = field(repr=False)

    @classmethod
    def from_environment(cls, model: Model, environment: Mapping[str, str] = os.environ) -> Self:
        provider = PROVIDERS[model.provider]
        keys = {name: environment.get(name, "").strip() for name in provider.key_variables}
        if not (variable := next((name for name in keys if keys[name]), None)):
            raise BadInput(
                f"{model} needs a key: set {' or '.join(keys)}. For a server of your own, set "
                f"{provider.url_variable} too, and any key if it checks none.\n"
                "A subscription login of Claude Code or Codex is no substitute: it would have to "
                "enter the sandbox, where nothing could meter or protect it."
            )
        if not re.fullmatch(r"[!-~]+", keys[variable]):
            raise BadInput(f"{variable} has a space or another character that no key has.")
        return cls(model, _base_url(provider, environment), variable, keys[variable])

    @property
    def provider(self) -> Provider:
        return PROVIDERS[self.model.provider]

    @property
    def credentials(self) -> dict[str, str]:
        if self.key_variable == "ANTHROPIC_API_KEY":
            return {"x-api-key": self.key}
        return {"authorization": f"Bearer {self.key}"}

    def url_of(self, route: str) -> str:
        return self.url + route.removeprefix(self.provider.in_base_url)

    def redact(self, text: str) -> str:
        """Some servers quote the key in their errors. A very short one is only a placeholder."""
        return text.replace(self.key, "[key]") if len(self.key) >= 8 else text


def of_the_judge(model: str, environment: Mapping[str, str]) -> dict[str, str]:
    """Its provider's variables. The judge's own are never mixed with the usual ones."""
    provider = PROVIDERS[Model.parse(model).provider]
    names = (provider.url_variable, *provider.key_variables)
    own = {n: environment[FOR_THE_JUDGE + n] for n in names if FOR_THE_JUDGE + n in environment}
    return own or {name: environment[name] for name in names if name in environment}


def _base_url(provider: Provider, environment: Mapping[str, str]) -> str:
    variable = provider.url_variable
    try:
        parts = urlsplit(environment.get(variable, "").strip() or provider.default_url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise BadInput(f"{variable} must be a URL such as {provider.default_url}")
    if parts.username or parts.password or parts.query:
        raise BadInput(f"{variable} is recorded, so it may hold no password and no query.")
    return urlunsplit(parts._replace(fragment="")).rstrip("/")
