"""EdgeBench's blobs: large files that a task names by their sha256. The cache keeps each once."""

import os
import shutil
from functools import partial
from http.client import HTTPException
from pathlib import Path

from judge.cache import cache_folder, cached
from judge.errors import BadInput, LabError
from judge.formats.edgebench_keys import BENCHMARK, Blob, read_benchmark, suite_of
from judge.progress import tell
from judge.tasks.digests import file_digest

MIRROR = "SFORGE_BLOB_URL"

_KIND = "blobs"
_FILE = "blob"
_PATIENCE_S = 60


def is_here(blob: Blob, task: Path) -> bool:
    return (task / blob.path).is_file() or (cache_folder() / _KIND / blob.sha256).exists()


def stored(blob: Blob, task: Path) -> Path:
    """The checked copy of one that `is_here`. Raises BadInput."""
    return cached(_KIND, blob.sha256, partial(_take_in, blob, task / blob.path)) / _FILE


def download(blob: Blob, task: Path) -> Path:
    """Only `envlab task fetch` calls this, and that is the user's consent. Raises LabError."""
    address = os.environ.get(MIRROR) or read_benchmark(task).blob_url
    if not address:
        listed = suite_of(task) / BENCHMARK
        raise BadInput(f"{task / blob.path} is missing, and {listed} has no blob_url.")
    url = f"{address.rstrip('/')}/{blob.sha256}"
    if not url.startswith(("https://", "http://", "file://")):
        raise BadInput(f"Blobs come from https://, http:// or file://, and not from {address}.")
    return cached(_KIND, blob.sha256, partial(_download, blob, url)) / _FILE


def _take_in(blob: Blob, file: Path, draft: Path) -> None:
    shutil.copyfile(file, draft / _FILE)
    _require_its_digest(blob, draft / _FILE, str(file))


def _download(blob: Blob, url: str, draft: Path) -> None:
    from urllib.request import urlopen

    tell(f"Downloading {blob.path} from {url}")
    try:
        with urlopen(url, timeout=_PATIENCE_S) as reply, (draft / _FILE).open("wb") as file:
            shutil.copyfileobj(reply, file)
    except (OSError, ValueError, HTTPException) as error:
        raise LabError(f"{blob.path} could not be downloaded from {url}: {error}") from None
    _require_its_digest(blob, draft / _FILE, url)


def _require_its_digest(blob: Blob, file: Path, origin: str) -> None:
    found = file_digest(file).hex()
    if found != blob.sha256:
        raise BadInput(f"{origin} has the sha256 {found}, and task.toml expects {blob.sha256}.")
