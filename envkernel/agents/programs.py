"""Find the user's own copy of an agent's CLI, as a native program that a sandbox can run."""

import shutil
from pathlib import Path

from judge.errors import BadInput


def find_native(command: str, npm_package: str, inside_package: str) -> Path:
    """npm installs a launcher, and the program itself in a package named for the platform."""
    install = f"Install it with `npm install -g {npm_package}`"
    if not (found := shutil.which(command)):
        raise BadInput(f"The program `{command}` is not on PATH. {install}.")
    launcher = Path(found).resolve()
    pattern = f"node_modules/{npm_package}-linux-*/{inside_package}"
    beside = (path for folder in launcher.parents[:6] for path in sorted(folder.glob(pattern)))
    for path in (launcher, *beside):
        with path.open("rb") as file:
            if file.read(4) == b"\x7fELF":
                return path.resolve()
    raise BadInput(
        f"{found} is a script, and no native program was found beside it. {install}, "
        "and put the folder of the real program first on PATH."
    )
