"""Find the program from which an OpenEvolve example starts."""

import re
from pathlib import Path
from string import Formatter

from judge.errors import BadInput
from judge.formats.judges.code import Code
from judge.text import read_text

USUAL = "initial_program"

_OTHER_NAMES = ("init_program.*", "initial.*", "initial_*.*", "init_*.*")
_DATA = (".yaml", ".yml", ".json", ".csv", ".png")


def find_program(folder: Path) -> Path | None:
    """A file, or the folder of a program that has several."""
    usual = sorted(folder.glob(f"{USUAL}.*"), key=lambda path: (path.suffix != ".py", path))
    if usual:
        return usual[0]
    if (folder / USUAL).is_dir():
        return folder / USUAL
    for pattern in _OTHER_NAMES:
        found = sorted(p for p in folder.glob(pattern) if p.is_file() and p.suffix not in _DATA)
        if len(found) > 1:
            names = ", ".join(path.name for path in found)
            raise BadInput(f"{folder} has several first programs: {names}. Call one {USUAL}.")
        if found:
            return found[0]
    return None


def as_one_text(program: Path, judging: Code) -> str:
    """OpenEvolve evolves one file, so such an example has a template that joins a folder's."""
    for text in judging.texts():
        filled = _filled(text.strip(), program)
        if filled:
            return filled
    raise BadInput(
        f"{program} is a folder, and the evaluator has no template that joins its files. "
        f"Save the one file that OpenEvolve starts from as {USUAL}.txt."
    )


def _filled(template: str, program: Path) -> str | None:
    """None unless it has fields, and each follows the name of one of the program's files."""
    try:
        parts = list(Formatter().parse(template))
    except ValueError:
        return None
    if sum(field is not None for _, field, _, _ in parts) < 2:
        return None
    files = {str(path.relative_to(program)) for path in program.rglob("*") if path.is_file()}
    pieces = []
    for literal, field, _, _ in parts:
        pieces.append(literal)
        if field is not None:
            named = [word for word in re.findall(r"[\w./+-]+", literal) if word in files]
            if not named:
                return None
            pieces.append(read_text(program / named[-1]))
    return "".join(pieces)
