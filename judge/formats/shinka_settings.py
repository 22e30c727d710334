"""A ShinkaEvolve task's settings, which its run_evo.py and its YAML file share between them."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from judge.errors import BadInput
from judge.formats.literals import UNKNOWN, Script
from judge.formats.source import Source, read_data

RUNNER = "run_evo.py"

_TABLES = ("evo_config", "job_config", "distributed_job_config", "evo", "job")
_OF_THE_TASK = ("task_sys_msg", "init_program_path", "eval_program_path", "time", "extra_cmd_args")
_OF_THE_MACHINE = ("conda_env", "activate_script", "python_executable", "image", "gpus")
_LEVELS_TO_THE_TOP = 2


@dataclass(frozen=True)
class Settings:
    message: str
    program: str | None
    script: str | None
    timeout: float | None
    arguments: list[str]
    notes: list[str]


def read_settings(source: Source) -> Settings:
    """The script's settings win over the file's, unless the user has named the file."""
    folder = source.folder
    notes = []
    files = _files(source)
    from_file = _of_file(files[0]) if files else {}
    if any(_of_file(other) != from_file for other in files[1:]):
        others = ", ".join(file.name for file in files[1:])
        notes.append(
            f"Of its configurations, {files[0].name} is used. "
            f"For another, name its file as the task: {others}."
        )
    from_script = _of_script(folder / RUNNER)
    given = from_script | from_file
    if source.path not in files:
        given |= {name: value for name, value in from_script.items() if value != UNKNOWN}

    message = given.get("task_sys_msg", "")
    if not isinstance(message, str):
        raise BadInput(f"{folder}: task_sys_msg must be a text, not {message!r}.")
    if UNKNOWN in message:
        notes.append(f"{RUNNER} is never run, so the brief lacks what it computes of task_sys_msg.")
    elif not message.strip():
        notes.append("It has no task_sys_msg, so the brief does not say what the problem is.")
    if UNKNOWN in str(given.get("time")):
        notes.append(f"{RUNNER} is never run, so the time limit that it computes does not hold.")
        del given["time"]
    notes += _notes_on_paths(given, folder)
    unused = [name for name in _OF_THE_MACHINE if given.get(name)]
    if unused:
        notes.append(f"The evaluator runs in a sandbox, without its {' and '.join(unused)}.")
    return Settings(
        message.replace(UNKNOWN, "").strip(),
        _file_named(given.get("init_program_path"), folder),
        _file_named(given.get("eval_program_path"), folder),
        _seconds(given.get("time"), folder),
        _arguments(given.get("extra_cmd_args", {}), folder),
        notes,
    )


def hydra_files(folder: Path) -> list[Path]:
    """A task that Hydra launches has its file among the repository's, under the task's name."""
    tops = folder.parents[:_LEVELS_TO_THE_TOP]
    places = [top / configs for top in tops for configs in ("configs", "shinka/configs")]
    files = [place / "task" / f"{folder.name}.yaml" for place in places]
    return [file for file in files if file.is_file()]


def _files(source: Source) -> list[Path]:
    """The likeliest first."""
    if source.path.suffix in (".yaml", ".yml") and source.path.is_file():
        return [source.path]
    folder = source.folder
    found = sorted(folder.glob("*.y*ml"), key=lambda file: (file.stem != "shinka", file))
    own = [file for file in found if _is_a_configuration(file)]
    if own or (folder / RUNNER).is_file():
        return own
    return hydra_files(folder)[:1]


def _is_a_configuration(file: Path) -> bool:
    if file.name.startswith("shinka"):
        return True
    if not file.is_file():
        return False
    content = file.read_bytes().replace(b"\0", b"")  # So that UTF-16 matches too.
    return any(key in content for key in (b"evo_config", b"task_sys_msg"))


def _of_file(file: Path) -> dict[str, object]:
    data = read_data(file) or {}
    if not isinstance(data, dict):
        raise BadInput(f"{file} must hold keys, such as evo_config.")
    merged = dict(data)
    for table in _TABLES:
        if isinstance(data.get(table), dict):
            merged |= data[table]
        elif data.get(table) is not None:
            raise BadInput(f"{file}: {table} must be a table of keys and values.")
    names = (*_OF_THE_TASK, *_OF_THE_MACHINE)
    return {name: merged[name] for name in names if merged.get(name) is not None}


def _of_script(file: Path) -> dict[str, object]:
    if not file.is_file():
        return {}
    script = Script(file)
    found = {name: script.setting(name) for name in (*_OF_THE_TASK, *_OF_THE_MACHINE)}
    found["task_sys_msg"] = found["task_sys_msg"] or script.variable("task_sys_msg")
    return {name: value for name, value in found.items() if value is not None}


def _file_named(path: object, folder: Path) -> str | None:
    """Paths are given from the task's folder, or from wherever the tool is launched."""
    if not isinstance(path, str) or UNKNOWN in path:
        return None
    name = Path(path).name
    return name if os.path.isfile(folder / name) else None


def _notes_on_paths(given: dict[str, object], folder: Path) -> list[str]:
    notes = []
    for key, usual in ("init_program_path", "initial.*"), ("eval_program_path", "evaluate.py"):
        if key not in given:
            continue
        path = given[key]
        used = _file_named(path, folder)
        if not isinstance(path, str) or UNKNOWN in path:
            notes.append(f"Its {key} is not written out, so {usual} is used instead.")
        elif used is None or _is_another_file(folder / path, folder / used):
            notes.append(
                f"Its {key}, {path}, is not at the top of the task's folder. "
                f"{used or usual} is used instead."
            )
    return notes


def _is_another_file(named: Path, used: Path) -> bool:
    return os.path.isfile(named) and not named.samefile(used)


def _seconds(time: object, folder: Path) -> float | None:
    if time is None:
        return None
    seconds = 0
    if type(time) is int:  # YAML reads 1:30:00 as its seconds.
        seconds = time
    elif found := re.fullmatch(r"(\d{1,4}):(\d{1,4}):(\d{1,6})", str(time).strip()):
        seconds = 3600 * int(found[1]) + 60 * int(found[2]) + int(found[3])
    if seconds <= 0:
        raise BadInput(f"{folder}: the job's time must be like 00:05:00, not {time!r}.")
    return seconds


def _arguments(given: object, folder: Path) -> list[str]:
    if not isinstance(given, dict) or any(UNKNOWN in f"{k}{v}" for k, v in given.items()):
        raise BadInput(
            f"{folder}: extra_cmd_args must be written out as names and values, since EnvLab "
            f"never runs {RUNNER}."
        )
    return [word for name, value in given.items() for word in (f"--{name}", str(value))]
