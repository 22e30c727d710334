"""EdgeBench's tasks, in the format that follows SForge 1.x: a task.toml that has [judge]."""

import glob
import re
import shlex
import tomllib
from pathlib import Path
from typing import Any

from judge.cache import key_of
from judge.errors import BadInput, LabError
from judge.formats import blobs, edgebench_session, games
from judge.formats.edgebench_images import dockerfile_of, inputs_digest, write_context
from judge.formats.edgebench_keys import BENCHMARK, TASK, Config, Container, read_config, suite_of
from judge.formats.edgebench_keys import NAME as NAME
from judge.formats.judges.edgebench import EXTRA_VARIABLES
from judge.formats.scales import Scale, checked_scale, ends_of
from judge.formats.source import Source, evaluator, require
from judge.tasks.draft import Draft
from judge.tasks.implied import Implied
from judge.text import read_text
from judge.verdict import rank_of

EXPECTS = "task.toml with [judge], instruction.md, environment/Dockerfile and judge/Dockerfile"

_JUDGE_TABLE = re.compile(r"(?m)^\s*\[\s*judge\s*\]")
_TO_START_S = 300
_PROCESSES = 8192
"""SForge sets no limit on these or on the disk, and its tasks build large projects."""
_DISK = "50GB"
_GAME_APP = "from judge.formats.games.server import main\n\nmain()\n"


def fits(folder: Path) -> bool:
    """Harbor has a task.toml too, so a broken one is told by its text or by where it lies."""
    try:
        text = read_text(folder / TASK)
    except BadInput:
        return (folder / "judge/Dockerfile").is_file() and _lies_in_a_suite(folder)
    try:
        has_a_judge = "judge" in tomllib.loads(text)
    except (ValueError, RecursionError):
        has_a_judge = bool(_JUDGE_TABLE.search(text))
    return has_a_judge or ((folder / "judge").is_dir() and _lies_in_a_suite(folder))


def digest(folder: Path) -> str:
    """It covers what lies outside the folder too: the base, and which blobs are lacking."""
    config = read_config(folder)
    return key_of(inputs_digest(folder, config), _lacking(folder, config))


def write(source: Source, draft: Draft) -> None:
    folder = source.folder
    config = read_config(folder)
    _require_support(config, folder / TASK)
    scale = checked_scale(config.score.rescale, f"{folder / TASK}: score.rescale")
    instruction = read_text(require(folder / "instruction.md", NAME))
    if not instruction.strip():
        raise BadInput(f"{folder / 'instruction.md'} is empty. It must state the problem.")
    draft.write("task.md", edgebench_session.brief(instruction, config))
    write_context(folder, config, draft, edgebench_session.programs(config))
    scoring, curve = _scoring(config, scale)
    _write_evaluator(config, curve, draft)
    if _has_a_reference(folder, config):
        draft.copy(folder / "solution", "solution")
    judging = {
        "timeout": config.judge.timeout_sec + _TO_START_S,
        "max_submission": "1GB",
        "requirements": [],
    }
    waives = ["isolation", "score-channel", "validity"]
    if config.game.server_cmd:
        waives = []  # Its judge runs nothing of the agent's.
        judging["snapshot_every"] = 0  # It would bank the score of a session that is still open.
    draft.manifest(
        config.id,
        description=config.name,
        **scoring,
        **_submitted(config),
        environment=_environment("environment", config.environment, config),
        candidate=_environment("judge", config.judge, config),
        judge=judging,
        origin={"format": NAME, "digest": inputs_digest(folder, config), "waives": waives},
    )
    Implied(notes=_notes(config), lacks=_lacking(folder, config)).save(draft.folder)


def fetch(folder: Path) -> list[Path]:
    """Download the blobs that a task lacks, or those of each task in a benchmark.

    Returns what is new in the cache. Raises LabError, which names every task that it failed for.
    """
    near = [folder, *sorted(folder.glob("*")), *sorted(folder.glob("tasks/*"))]
    tasks = list(filter(fits, near))
    if not tasks:
        raise BadInput(f"{folder} is neither a task of {NAME} nor a folder of them.")
    files: list[Path] = []
    failures: list[LabError] = []
    for task in tasks:
        try:
            for blob in read_config(task).blobs:
                if not blobs.is_here(blob, task):
                    files.append(blobs.download(blob, task))
        except LabError as error:
            failures.append(error)
    if failures:
        raise type(failures[0])("\n".join(map(str, failures)))
    return files


def _lies_in_a_suite(folder: Path) -> bool:
    return folder.parent.name == "tasks" and (suite_of(folder) / BENCHMARK).is_file()


def _require_support(config: Config, file: Path) -> None:
    if not config.environment.platform.startswith("linux/"):
        raise BadInput(
            f"{file}: EnvLab does not support the platform {config.environment.platform}."
        )
    if not config.submission.paths and not config.game.server_cmd:
        raise BadInput(f"{file}: submission.paths is empty, and there is no game.server_cmd.")


def _scoring(config: Config, scale: Scale | None) -> tuple[dict[str, Any], Scale | None]:
    """The manifest's keys, and the scale that the evaluator must apply.

    Tables put a score on 0-100 by a straight line between the anchors, which does for some scales.
    """
    direction = config.score.direction
    if scale is None:
        return {"direction": direction}, None
    ends = ends_of(scale)
    if ends and rank_of(ends[1], direction) > rank_of(ends[0], direction):
        return {"direction": direction, "score": {"baseline": ends[0], "best_known": ends[1]}}, None
    return {"direction": "maximize", "score": {"baseline": 0.0, "best_known": 100.0}}, scale


def _write_evaluator(config: Config, curve: Scale | None, draft: Draft) -> None:
    settings = {
        "timeout": config.judge.timeout_sec,
        "direction": config.score.direction,
        "scale": curve,
    }
    if config.game.server_cmd:
        draft.write(f"hidden/{games.LENT}/game_server_app.py", _GAME_APP)
        text = evaluator("game", server_cmd=config.game.server_cmd, **settings)
    else:
        online = config.judge.internet
        text = evaluator("edgebench", cmd=config.judge.cmd, needs_hosts=online, **settings)
    draft.write("hidden/evaluate.py", text)


def _has_a_reference(folder: Path, config: Config) -> bool:
    """The format leaves solution/ free. It is a reference where it is laid out as a submission."""
    named = [path for path in config.submission.paths if path != "."]
    return any((folder / "solution" / path).exists() for path in named)


def _submitted(config: Config) -> dict[str, Any]:
    if config.game.server_cmd:
        return {"submit": [games.RECORD]}
    return {
        "submit": [glob.escape(path) for path in config.submission.paths],
        "exclude": [*config.submission.exclude, ".git", "task.md", "stage.md"],
        "partial": True,
    }


def _environment(side: str, given: Container, config: Config) -> dict[str, Any]:
    variables = {}
    if given.cpus:
        variables["SFORGE_CPUS"] = f"{given.cpus:g}"
    if given.memory:
        variables["SFORGE_MEMORY"] = given.memory
    if side == "judge" and given.internet:
        variables[EXTRA_VARIABLES] = f"${{{EXTRA_VARIABLES}:-}}"
    if side == "environment" and config.game.server_cmd:
        variables |= {"GAME_SERVER_URL": games.DESK_URL, "GAME_FOLDER": config.environment.cwd}
    return {
        "dockerfile": dockerfile_of(side),
        "writable": True,
        "workdir": config.environment.cwd,
        "user": "0:0",
        "cpus": given.cpus,
        "memory": given.memory,
        "disk": _DISK,
        "processes": _PROCESSES,
        "variables": variables,
    }


def _lacking(folder: Path, config: Config) -> str:
    paths = [blob.path for blob in config.blobs if not blobs.is_here(blob, folder)]
    if not paths:
        return ""
    command = f"envlab task fetch {shlex.quote(str(folder))}"
    return f"The task '{config.id}' lacks {', '.join(paths)}. To allow the download, run: {command}"


def _notes(config: Config) -> list[str]:
    notes = []
    if config.environment.internet:
        notes.append("The task expects the internet. It reaches only the hosts of --allow-host.")
    if config.judge.internet:
        notes.append(
            "Its judge expects the internet, and reaches only the hosts of --allow-host. It gets "
            f"the variables in {EXTRA_VARIABLES}, if ENVLAB_PASS_ENV names that."
        )
    if config.environment.platform != "linux/amd64":
        platform = config.environment.platform
        notes.append(f"The task is for {platform}. It is built for the engine's own platform.")
    if config.game.server_cmd:
        notes.append("Each move of the game is a submission, so it needs --feedback full.")
    return notes
