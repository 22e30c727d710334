"""Make a cell's pictures fit to send. Providers refuse large ones, and charge for every pixel."""

import base64
import io

from PIL import Image

LONGEST_SIDE = 2000
"""Anthropic's limit for a request with many pictures. For a single one it is 8,000."""
_MOST_PIXELS = 80_000_000
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")


def fitted(pictures: list[tuple[str, str]]) -> tuple[list[tuple[str, str]], str]:
    """Those that can be read, scaled down; and a note on any other. Blocks."""
    kept = []
    note = ""
    for _, data in pictures:
        try:
            kept.append(_fit(data))
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
            note = "\n[A picture is damaged or too large, and is not shown.]"
    return kept, note


def _fit(data: str) -> tuple[str, str]:
    with Image.open(io.BytesIO(base64.b64decode(data)), formats=_FORMATS) as image:
        if max(image.size) <= LONGEST_SIDE:
            return f"image/{str(image.format).lower()}", data
        if image.width * image.height > _MOST_PIXELS:
            raise ValueError("too large to decode")
        image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
        smaller = io.BytesIO()
        image.convert("RGBA").save(smaller, "PNG")
    return "image/png", base64.b64encode(smaller.getvalue()).decode()
