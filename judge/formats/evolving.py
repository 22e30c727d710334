"""What OpenEvolve's and ShinkaEvolve's tasks have in common: one program, and its packages."""

import importlib.util
from collections.abc import Sequence
from pathlib import Path

from judge.errors import BadInput
from judge.formats.judges.code import Code
from judge.tasks.requirements import read_requirements

WAIVES = ["isolation", "score-channel", "validity"]
TO_START_S = 10

_HOW_TO_SUBMIT = """\
Improve `{program}`, and run `lab submit`. Higher scores are better. If it has the marks \
EVOLVE-BLOCK-START and EVOLVE-BLOCK-END, what lies between them is yours to change.
"""
_IN_EVERY_SANDBOX = ("numpy", "scipy", "pandas", "plotly")
_NAMED_AS_IMPORTED = (
    *_IN_EVERY_SANDBOX,
    *("dacite", "datasets", "flask", "jax", "lxml", "matplotlib", "networkx", "numba"),
    *("openai", "optax", "psutil", "requests", "seaborn", "sympy", "torch", "tqdm"),
)
_PACKAGES = {name: name for name in _NAMED_AS_IMPORTED} | {
    "PIL": "pillow",
    "bs4": "beautifulsoup4",
    "shinka": "shinka-evolve",
    "sklearn": "scikit-learn",
    "yaml": "pyyaml",
}
"""By module. No other name is guessed at: a stranger may own the package that has it."""


def brief_for(program: str, message: str) -> str:
    return f"{message}\n\n{_HOW_TO_SUBMIT.format(program=program)}".lstrip()


def stated_packages(folder: Path, checkout_has: str) -> list[str] | None:
    """Those of requirements.txt, less the tool's own checkout, which examples often name."""
    file = folder / "requirements.txt"
    if not file.is_file():
        return None
    lines = list(read_requirements(file))
    for line in lines:
        if line.local and not (line.local / checkout_has).is_dir():
            raise BadInput(
                f"{file} names {line.local}. EnvLab supports only an index's packages there."
            )
    return [*(line.text for line in lines if not line.local), "numpy"]


def implied_packages(code: Code, of_the_tool: Sequence[str], has_requirements: bool) -> list[str]:
    """What the tool's own installation would have brought, and the code's well-known imports.

    A task without requirements keeps the default environment where that will do, and where it
    imports a module that only its owner can have installed.
    """
    modules = code.libraries() - {"openevolve"}
    imported = {_PACKAGES[module] for module in modules if module in _PACKAGES}
    if has_requirements:
        return sorted(imported.union(of_the_tool))
    beyond_the_default = imported.intersection(of_the_tool).difference(_IN_EVERY_SANDBOX)
    default_will_do = not beyond_the_default and all(map(importlib.util.find_spec, modules))
    if default_will_do or not modules.issubset(_PACKAGES):
        return []
    return sorted(imported.union(of_the_tool, _IN_EVERY_SANDBOX, ["matplotlib"]))


def notes_on_programs(judging: Code, program: str) -> list[str]:
    programs = judging.programs(Path(program).suffix)
    if not programs:
        return []
    return [f"Its evaluator runs {' and '.join(programs)}, which EnvLab does not install."]
