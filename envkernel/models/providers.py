"""Who serves models, in which API, and what a name given to --model stands for."""

from collections.abc import Mapping
from typing import NamedTuple, Self

from envkernel.host.config import VARIABLE_IN_TEXT, NamedModel, config_path, read_config
from envkernel.host.keys import CUSTOM_HEADERS, KEYS, OWN_KEY
from judge.errors import BadInput, nearest, suggest

MESSAGES = "/v1/messages"
COUNT_TOKENS = "/v1/messages/count_tokens"
CHAT = "/v1/chat/completions"
RESPONSES = "/v1/responses"
COMPACT = "/v1/responses/compact"
INPUT_TOKENS = "/v1/responses/input_tokens"
FREE_ROUTES = (COUNT_TOKENS, INPUT_TOKENS)

LONG_CONTEXT = "[1m]"
"""After a name, this asks Claude Code for a million tokens. The provider never sees it."""


class Api(NamedTuple):
    name: str
    routes: tuple[str, ...]
    in_base_url: str
    """The start of every route, which by habit is a part of the base URL."""


ANTHROPIC = Api("anthropic", (MESSAGES, COUNT_TOKENS), "")
OPENAI = Api("openai", (CHAT, RESPONSES, COMPACT, INPUT_TOKENS), "/v1")


class Provider(NamedTuple):
    name: str
    api: Api
    url_variable: str
    default_url: str
    key_variables: tuple[str, ...]
    needs_key: bool = True
    headers: Mapping[str, str] = {}
    headers_variable: str | None = None
    price: str | list[float] | None = None
    url_setting: str = ""
    """Where the user sets the URL, if not in `url_variable`."""

    @property
    def secret_variables(self) -> list[str]:
        in_headers = VARIABLE_IN_TEXT.findall(" ".join(self.headers.values()))
        return [*self.key_variables, *in_headers, *filter(None, [self.headers_variable])]

    @property
    def where(self) -> str:
        return self.url_setting or self.url_variable


def _provider(name: str, api: Api, url_variable: str, default_url: str) -> Provider:
    return Provider(
        name,
        api,
        url_variable,
        default_url,
        KEYS[name],
        needs_key=name != "ollama",
        headers_variable=CUSTOM_HEADERS.get(name),
    )


_GOOGLE = "https://generativelanguage.googleapis.com/v1beta/openai"
PROVIDERS = {
    provider.name: provider
    for provider in (
        _provider("anthropic", ANTHROPIC, "ANTHROPIC_BASE_URL", "https://api.anthropic.com"),
        _provider("openai", OPENAI, "OPENAI_BASE_URL", "https://api.openai.com/v1"),
        _provider("openrouter", OPENAI, "OPENROUTER_BASE_URL", "https://openrouter.ai/api/v1"),
        _provider("google", OPENAI, "GEMINI_BASE_URL", _GOOGLE),
        _provider("deepseek", OPENAI, "DEEPSEEK_BASE_URL", "https://api.deepseek.com/v1"),
        _provider("zai", OPENAI, "ZAI_BASE_URL", "https://api.z.ai/api/paas/v4"),
        _provider("azure", OPENAI, "AZURE_OPENAI_ENDPOINT", ""),
        _provider("ollama", OPENAI, "OLLAMA_BASE_URL", "http://localhost:11434/v1"),
    )
}


class Model(NamedTuple):
    provider: Provider
    name: str
    """As the provider knows it."""
    address: str
    """PROVIDER/NAME, as the user wrote it."""
    alias: str | None = None
    """Its name in the config file, if it was chosen by that."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Raises BadInput."""
        text = text.strip()
        named = read_config().models
        if text in named:
            return cls._named(text, named[text])
        if "/" not in text and (meant := nearest(text, named)):
            raise BadInput(f"{config_path()} has no model '{text}'. Did you mean '{meant}'?")
        return cls._at(text)

    @classmethod
    def _at(cls, address: str) -> Self:
        prefix, _, name = address.partition("/")
        if not name:
            others = ", ".join(f"{each}/" for each in list(PROVIDERS)[2:])
            raise BadInput(
                f"The model '{address}' must be anthropic/NAME or openai/NAME, start with one of "
                f"{others}, or be a name in {config_path()}."
            )
        if prefix not in PROVIDERS:
            raise BadInput(
                f"'{prefix}' in the model '{address}' is not a provider. "
                f"{suggest(prefix, PROVIDERS)} A compatible server's model is openai/{address}."
            )
        return cls(PROVIDERS[prefix], name.removesuffix(LONG_CONTEXT), address)

    @classmethod
    def _named(cls, alias: str, entry: NamedModel) -> Self:
        try:
            model = cls._at(entry.model.strip())
        except BadInput as error:
            raise BadInput(f"{config_path()}: models.{alias}.model: {error}") from None
        provider = model.provider._replace(headers=entry.headers, price=entry.price)
        if entry.endpoint:  # The provider's usual secrets must not go to another server.
            provider = provider._replace(
                url_variable="ENVLAB_MODEL_URL",
                url_setting=f"models.{alias}.endpoint in {config_path()}",
                default_url=entry.endpoint,
                key_variables=(OWN_KEY,),
                needs_key=False,
                headers_variable=None,
            )
        if entry.key_variable:
            provider = provider._replace(key_variables=(entry.key_variable,), needs_key=True)
        return model._replace(provider=provider, alias=alias)

    @property
    def api(self) -> Api:
        return self.provider.api

    @property
    def has_long_context(self) -> bool:
        return self.address.endswith(LONG_CONTEXT)

    def __str__(self) -> str:
        return self.alias or self.address
