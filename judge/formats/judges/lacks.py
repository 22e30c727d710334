"""Say before a run starts that the judge lacks what the evaluator needs."""

import importlib.util
import shutil
from collections.abc import Callable
from pathlib import Path

from judge.evaluator import CannotGrade, Invalid
from judge.formats.judges.code import Code

_CLIENTS = ("openai", "anthropic", "datasets", "huggingface_hub", "requests", "httpx")
_STOOD_IN_FOR = {"openevolve"}


def require_tools(evaluator: str, program: str, grade: Callable[[Path], object]) -> None:
    """Raises CannotGrade if something seems to be missing, and the untouched program fails.

    An evaluator may do without what its code names, so only the two together are evidence.
    """
    source = Path("source").resolve()
    lacks = _lacks(source, evaluator, program)
    if not lacks:
        return
    try:
        grade(source / program)
    except (Invalid, CannotGrade) as failure:
        lines = [*lacks, f"The untouched {program} fails: {failure}"]
        raise CannotGrade("\n".join(lines)) from None


def _lacks(source: Path, evaluator: str, program: str) -> list[str]:
    judging = Code(source, evaluator)
    lacks = []
    programs = [name for name in judging.programs(Path(program).suffix) if not shutil.which(name)]
    if programs:
        lacks.append(
            f"{evaluator} runs {' and '.join(programs)}, which the sandbox lacks. It finds "
            "programs in /usr/local/bin and /usr/bin, or under Docker in the base image."
        )
    libraries = judging.libraries(with_guarded=True) | Code(source, program).libraries()
    modules = [name for name in sorted(libraries - _STOOD_IN_FOR) if not _is_installed(name)]
    if modules:
        lacks.append(
            f"The task imports {' and '.join(modules)}, which the sandbox lacks. "
            "Name the package in the task's requirements.txt."
        )
    clients = [name for name in _CLIENTS if judging.imports(name)]
    if clients:
        lacks.append(f"{evaluator} uses {' and '.join(clients)}, and a judge has no network.")
    return lacks


def _is_installed(module: str) -> bool:
    return module == "__main__" or importlib.util.find_spec(module) is not None
