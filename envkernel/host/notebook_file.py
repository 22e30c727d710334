"""Read a user's notebook, with a clear message if it is not one."""

import json
import re
from pathlib import Path
from typing import Any

from judge.errors import BadInput
from judge.text import read_text


def read_notebook(path: Path) -> dict[str, Any]:
    """A notebook that papermill can execute, without outputs, and with each source as one text."""
    try:
        notebook = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path} is not a notebook: it is not valid JSON ({error}).") from None
    return cleaned(notebook, path)


def cleaned(notebook: Any, path: str | Path) -> dict[str, Any]:
    """Like `read_notebook`, for JSON that has been read."""
    try:
        if (version := notebook["nbformat"]) != 4:
            raise BadInput(f"{path} has notebook format {version!r}. Save it in format 4.")
        language = notebook.get("metadata", {}).get("kernelspec", {}).get("language", "python")
        if language.lower() != "python":
            raise BadInput(f"{path} is a notebook in {language}, and the kernel runs Python.")
        cells = [_cell(number, cell) for number, cell in enumerate(notebook["cells"])]
    except KeyError as error:
        raise BadInput(f"{path} is not a notebook: the key {error} is missing.") from None
    except (TypeError, AttributeError):
        raise BadInput(f"{path} is not a notebook: its JSON has another shape.") from None
    for number, cell in enumerate(cells, 1):
        if cell["cell_type"] not in ("code", "markdown", "raw"):
            raise BadInput(f"{path}: cell {number} has the unknown type {cell['cell_type']!r}.")
    return {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5}


def declared_parameters(notebook: dict[str, Any]) -> list[str] | None:
    """The names that a cleaned notebook's parameters cell sets. None if it has no such cell."""
    code = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
    tagged = [cell["source"] for cell in code if "parameters" in cell["metadata"]["tags"]]
    if not tagged:
        return None
    targets = re.findall(r"^(\w+(?: *, *\w+)*) *[:=]", "\n".join(tagged), re.MULTILINE)
    return re.findall(r"\w+", " ".join(targets))  # Not `ast`: the cell may have magics.


def _cell(number: int, cell: dict[str, Any]) -> dict[str, Any]:
    tags = cell.get("metadata", {}).get("tags", [])
    unexecuted: dict[str, Any] = {"execution_count": None, "outputs": []}
    return {
        "cell_type": cell["cell_type"],
        "id": f"cell-{number}",
        "metadata": {"tags": list(tags)},
        "source": "".join(cell["source"]).replace("\r\n", "\n"),
        **(unexecuted if cell["cell_type"] == "code" else {}),
    }
