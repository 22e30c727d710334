"""Search through the user's SearXNG. The agent reads these errors, so none has its address."""

import json
import os

import aiohttp

from envkernel.web import SEARCH_VARIABLE as VARIABLE
from envkernel.web.pages import TIMEOUT_S, read_body
from judge.errors import LabError
from judge.text import shorten

_MOST_HITS = 10


async def search(query: str) -> list[dict[str, str]]:
    """Raises LabError."""
    if not (base := os.environ.get(VARIABLE, "").strip()):
        raise LabError(f"There is no search engine: the researcher has not set {VARIABLE}.")
    url = base.rstrip("/").removesuffix("/search") + "/search"
    try:
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(TIMEOUT_S)) as client,
            # A query with a `!!bang` is answered with a redirect to another site.
            client.get(url, params={"q": query, "format": "json"}, allow_redirects=False) as reply,
        ):
            if reply.status != 200:
                problem = f"The search engine answers {reply.status}."
                if reply.status == 403:
                    problem += " Its settings must list json in search.formats."
                raise LabError(problem)
            body = await read_body(reply)
    except (aiohttp.ClientError, OSError, ValueError):
        raise LabError(f"The search engine at {VARIABLE} does not answer.") from None
    try:
        answer = json.loads(body)
        hits = [_hit(each) for each in answer["results"] if each.get("url")]
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise LabError(f"What is at {VARIABLE} does not answer as SearXNG does.") from None
    if not hits and answer.get("unresponsive_engines"):  # It must not be cached as "nothing".
        raise LabError("The search engine's sources did not answer. Try again later.")
    return hits[:_MOST_HITS]


def _hit(result: dict[str, object]) -> dict[str, str]:
    fields = {"title": "title", "url": "url", "snippet": "content"}
    return {ours: shorten(str(result.get(theirs) or ""), 2000) for ours, theirs in fields.items()}
