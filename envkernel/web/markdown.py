"""HTML as Markdown, in a process of its own: some pages take minutes, and a thread cannot be ended.

Usage: python -m envkernel.web.markdown FILE URL CHARSET
"""

import re
import sys
import tempfile
from pathlib import Path
from urllib.parse import urljoin

from envkernel.host.lifeline import die_with_holder
from envkernel.host.processes import helper
from judge.errors import LabError
from judge.units import MB, format_size

_LARGEST = 2 * MB
_MOST_ITEMS = 500


async def as_markdown(html: bytes, url: str, charset: str | None) -> str:
    """With absolute links, so that the agent can follow them."""
    with tempfile.NamedTemporaryFile(prefix="envlab-page-") as file:
        file.write(html[:_LARGEST])
        file.flush()
        async with helper(__name__, file.name, url, charset or "") as process:
            text = (await process.stdout.read()).decode()
            if await process.wait():
                raise LabError("The page could not be turned into text.")
    if len(html) > _LARGEST:
        text += f"\n\n[The page is cut at {format_size(_LARGEST)}.]"
    return text


def _convert(html: bytes, url: str, charset: str) -> str:
    from bs4 import BeautifulSoup, UnicodeDammit
    from markdownify import MarkdownConverter

    decoded = UnicodeDammit(html, [charset] if charset else [], is_html=True)
    page = BeautifulSoup(decoded.unicode_markup or "", "lxml")
    for tag in page(["script", "style", "template", "svg", "img"]):
        tag.decompose()
    for items in page("ol"):
        if len(items) > _MOST_ITEMS:  # markdownify counts from the top for each number.
            items.name = "ul"
    for link in page.select("a[href]"):
        try:
            link["href"] = urljoin(url, str(link["href"]))
        except ValueError:
            del link["href"]
    converter = MarkdownConverter(
        heading_style="ATX", escape_underscores=False, sup_symbol="<sup>", sub_symbol="<sub>"
    )
    try:
        text = converter.convert_soup(page)
    except RecursionError:
        text = page.get_text("\n")
    return re.sub(r"\n{3,}", "\n\n", text).strip()


if __name__ == "__main__":
    die_with_holder()
    markdown = _convert(Path(sys.argv[1]).read_bytes(), *sys.argv[2:])
    sys.stdout.buffer.write(markdown.encode(errors="replace"))
