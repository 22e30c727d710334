"""What a session's machine has, in words for its agent."""

import asyncio
from contextlib import suppress

from envkernel.sandbox import streams
from envkernel.sandbox.base import Limits, Sandbox, SandboxError
from envkernel.sandbox.interpreter import Interpreter
from judge.units import KB, format_size

_PROGRAMS = "gcc g++ clang rustc go nvcc java node make cmake git"
_LOOK = f"nproc; for name in {_PROGRAMS}; do command -v $name >/dev/null && echo $name; done"
_WITHIN_S = 10
_WELL_KNOWN = frozenset(
    "numpy scipy pandas polars matplotlib plotly numba cython torch jax tensorflow triton sympy "  # noqa: SIM905
    "scikit-learn xgboost lightgbm transformers networkx ortools cvxpy z3-solver duckdb pytest "
    "gymnasium mujoco".split()
)
_FEW_PACKAGES = 25


async def describe_machine(
    sandbox: Sandbox, limits: Limits, python: Interpreter, output_limit: int
) -> str:
    found: list[str] = []
    with suppress(TimeoutError, SandboxError):
        async with asyncio.timeout(_WITHIN_S):
            found = (await streams.run(sandbox, ["/bin/sh", "-c", _LOOK], limit=KB)).stdout.split()
    cores = "".join(f"{word} cores, " for word in found[:1] if word.isdecimal())
    programs = [word for word in found if word in _PROGRAMS.split()]
    lines = [
        f"The machine has {cores}{format_size(limits.memory)} of memory (with the files in /tmp), "
        f"{format_size(limits.disk)} of disk, and room for {limits.processes:,} processes and "
        "threads.",
        f"- Python {python.version}, with {_packages(python)}.",
        f"- Compilers and tools: {', '.join(programs) or 'none'}.",
        f"- A command's output is cut after {output_limit:,} characters at most.",
        "- Run a long job in the background, as in `nohup python train.py > train.log 2>&1 &`. "
        "Work on meanwhile, or `sleep` and read its log. Have it save its best result as it goes.",
    ]
    return "\n".join(lines)


def _packages(python: Interpreter) -> str:
    names = sorted(name.lower().replace("_", "-") for name in python.packages)
    if len(names) <= _FEW_PACKAGES:
        return ", ".join(names) or "its standard library alone"
    known = [name for name in names if name in _WELL_KNOWN]
    return ", ".join([*known, f"and {len(names) - len(known)} more packages"]).removeprefix("and ")
