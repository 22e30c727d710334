"""Get images: pull one, or build one. A built image is named for its content, and so is cached."""

import json
import os
from pathlib import Path

from docker.errors import APIError, ImageNotFound

from envkernel.sandbox.docker.archives import Files, archive_of
from envkernel.sandbox.docker.dockerfile import context_of, parents_of
from envkernel.sandbox.docker.engine import LABEL, engine, words_of
from judge.cache import cached, key_of
from judge.dockerfiles.classic import for_the_classic_builder
from judge.errors import BadInput
from judge.json_types import JsonObject
from judge.progress import Log, tell
from judge.tasks.digests import folder_digest, listing
from judge.tasks.recipe import Recipe

_DOCKERFILE = ".envlab.Dockerfile"


def present(name: str) -> JsonObject | None:
    try:
        image: JsonObject = engine().api.inspect_image(name)
    except ImageNotFound:
        return None
    return image


def obtain(name: str, advice: str = "") -> JsonObject:
    """Pull an image, unless the engine has it. Raises BadInput."""
    try:
        if image := present(name):
            return image
        tell(f"Pulling the image {name}, once.")
        for news in engine().api.pull(name, stream=True, decode=True):
            if "error" in news:
                raise APIError("", explanation=news["error"])
            if news.get("status") == "Pull complete":
                tell(f"  Layer {news.get('id')} is here.")
        return present(name) or {}
    except APIError as error:
        problem = f"The image {name} is not here, and cannot be pulled: {words_of(error)}"
        raise BadInput(f"{problem}\n{advice}".strip()) from None


def build(
    what: str, key: str, dockerfile: str, files: Files, whole_folders: bool = True
) -> JsonObject:
    """`key` must change with the files. Raises BadInput, with the end of the log."""
    tag = f"envlab:{key_of(key, dockerfile)}"

    def make(_: Path) -> None:
        if present(tag):
            return
        tell(f"Building the image of {what}, once.")
        log = Log("Step ")
        with archive_of({**files, _DOCKERFILE: dockerfile}, whole_folders) as context:
            options = {"custom_context": True, "dockerfile": _DOCKERFILE, "labels": {LABEL: ""}}
            try:
                for news in engine().api.build(
                    fileobj=context, tag=tag, rm=True, forcerm=True, decode=True, **options
                ):
                    log.add(news.get("stream") or news.get("error") or "")
            except APIError as error:
                log.add(words_of(error))
        if not present(tag):
            raise log.failure(f"The image of {what} could not be built.")

    cached("images", tag.partition(":")[2], make, lambda _: bool(present(tag)))
    return obtain(tag)


def build_dockerfile(what: str, recipe: Recipe) -> JsonObject:
    assert recipe.dockerfile
    root = recipe.dockerfile.parent
    text = for_the_classic_builder(recipe.dockerfile)
    infos = {name: os.lstat(root / name) for name in context_of(recipe)}
    executable = [name for name, info in infos.items() if info.st_mode & 0o100]
    # With its parents' ids, so that a newer parent means a new build.
    parents = [obtain(name)["Id"] for name in parents_of(text)]
    key = key_of(folder_digest(root, infos), executable, parents)
    return build(what, key, text, {name: root / name for name in infos}, whole_folders=False)


def build_with_files(what: str, recipe: Recipe) -> JsonObject:
    """A prebuilt image, with the recipe's files in its working folder."""
    assert recipe.image
    assert recipe.files
    root = recipe.files
    infos = listing(root)
    executable = [name for name, info in infos.items() if info.st_mode & 0o100]
    copy = json.dumps(["files", f"{recipe.workdir or '.'}/"])
    text = f"FROM {obtain(recipe.image)['Id']}\nCOPY {copy}\n"
    return build(what, key_of(folder_digest(root, infos), executable), text, {"files": root})
