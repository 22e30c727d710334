"""Read a user's notebook, with a clear message if it is not one."""

import json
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
