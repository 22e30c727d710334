"""The same build for the classic builder. BuildKit needs a client that the Docker SDK lacks."""

from dataclasses import replace
from pathlib import Path

from judge.dockerfiles.heredocs import without_heredocs
from judge.dockerfiles.instructions import Instruction, has_another_escape, instructions_in
from judge.dockerfiles.mounts import without_mounts
from judge.text import read_text


def for_the_classic_builder(dockerfile: Path) -> str:
    """Its text, which is unchanged if it needs nothing of BuildKit. Raises BadInput."""
    text = read_text(dockerfile)
    if has_another_escape(text):
        return text
    given = list(instructions_in(text))
    rewritten = list(without_heredocs(without_mounts(map(_without_link, given), dockerfile)))
    return text if rewritten == given else "".join(map(str, rewritten))


def _without_link(instruction: Instruction) -> Instruction:
    """It only saves time."""
    kept = (option for option in instruction.options if option.partition("=")[0] != "--link")
    return replace(instruction, options=tuple(kept))
