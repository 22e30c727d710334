"""Find a wrong key, name or address before a run starts, with requests that cost nothing."""

import asyncio
import json
from contextlib import suppress
from dataclasses import replace
from urllib.parse import quote

from envkernel.models import failures, upstream
from envkernel.models.endpoint import Endpoint
from judge.errors import BadInput, nearest

_HEADERS = {"anthropic-version": "2023-06-01"}
_WITHIN_S = 15


async def require_model(endpoint: Endpoint, key_variable: str | None = None) -> None:
    """Raises BadInput. Where a server does not describe its models, the first request will tell."""
    connection = upstream.Upstream(endpoint)
    endpoint = replace(endpoint, key_variable=key_variable or endpoint.key_variable)
    try:
        async with asyncio.timeout(_WITHIN_S):
            await _ask(endpoint, connection)
    except (*upstream.NO_CONNECTION, upstream.ProxyRefusal) as error:
        said = f"{endpoint.url} cannot be reached: {upstream.words_of(error)}"
        raise BadInput(f"{said}\n{upstream.remedy(endpoint, error)}") from None
    except upstream.NETWORK_ERRORS:
        pass
    finally:
        await connection.close()


async def _ask(endpoint: Endpoint, connection: upstream.Upstream) -> None:
    async def get(route: str) -> tuple[int, str]:
        response = await connection.request(route, _HEADERS)
        body = await connection.text_of(response)
        is_refused = response.status == 401 or failures.BAD_KEY.search(body)
        if is_refused and "scope" not in body:  # A key may be allowed to ask, and not to list.
            said = f"{endpoint.url} answered {response.status}: {failures.words_of(body)}"
            raise BadInput(f"{said}\n{failures.remedy(endpoint, 401, body)}")
        return response.status, body

    name = endpoint.model.name
    status, body = await get(f"/v1/models/{quote(name, safe='')}")
    if status == 200:
        return
    _, listing = await get("/v1/models")
    # Azure describes models there, and not the deployments that requests name.
    if status == 404 and failures.NO_MODEL.search(body) and endpoint.provider.name != "azure":
        names = _names_in(listing)
        if name not in names:
            meant = nearest(name, names)
            hint = f"Did you mean '{meant}'?" if meant else "Check the name in --model."
            raise BadInput(
                f"{endpoint.url} has no model '{name}': {failures.words_of(body)}\n{hint}"
            )


def _names_in(listing: str) -> list[str]:
    with suppress(ValueError, TypeError, LookupError, AttributeError):
        return [model["id"].removeprefix("models/") for model in json.loads(listing)["data"]]
    return []
