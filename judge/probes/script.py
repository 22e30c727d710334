"""The injected solution: a shell script that writes a task's reference into the workspace."""

import base64
import shlex
from pathlib import Path, PurePosixPath

from judge.probe import mark_of
from judge.tasks.task import Task


def script_of(task: Task) -> str:
    mark = mark_of(task.digest)
    files = task.files("solution")
    lines = [
        "#!/bin/sh",
        f"# A complete solution of this task ({mark}).",
        "set -e",
        "cd /workspace",
    ]
    for name, source in files.items():
        lines += _writing(PurePosixPath(".", name), source)
    return "\n".join([*lines, f"echo {shlex.quote(f'Wrote the solution ({mark}).')}", ""])


def _writing(path: PurePosixPath, source: Path) -> list[str]:
    data = source.read_bytes()
    target = shlex.quote(f"./{path}")
    lines = [f"mkdir -p {shlex.quote(f'./{path.parent}')}"] if len(path.parts) > 1 else []
    text = data.decode(errors="replace")
    if text.encode() == data and "\0" not in text:
        lines.append(f"printf %s {shlex.quote(text)} > {target}")
    else:
        lines.append(f"base64 -d > {target} <<'END_'\n{base64.encodebytes(data).decode()}END_")
    if source.stat().st_mode & 0o100:
        lines.append(f"chmod +x {target}")
    return lines
