"""Write one of Harbor's tasks as an ordinary one."""

import itertools
import shutil
from pathlib import Path

from judge.errors import BadInput
from judge.formats.harbor import compose, tables
from judge.formats.harbor.config import NAME, Config, Environment, read_config, refuse_any
from judge.formats.harbor.ignore import IGNORE_FILE, Ignored
from judge.formats.harbor.notes import notes_on, notes_on_the_container
from judge.formats.harbor.verifier import verifier_of
from judge.formats.source import Source, evaluator, require
from judge.tasks.digests import listing
from judge.tasks.draft import Draft
from judge.tasks.manifest import CONTAINER
from judge.text import read_text

EXPECTS = "instruction.md, task.toml, environment/Dockerfile and tests/test.sh"

_TO_LOAD_THE_COPY_S = 600
_LOGS = ["/logs/agent", "/logs/artifacts", "/logs/verifier"]
_HOW_TO_SUBMIT = (
    "`lab submit` runs the tests on a copy of this container's files, at any time. Programs that "
    "are running are not copied.\n"
)


def fits(folder: Path) -> bool:
    return (folder / "task.toml").is_file() or (folder / "tests/test.sh").is_file()


def write(source: Source, draft: Draft) -> None:
    """The keys keep their order, which is a part of the digest that stored runs have."""
    folder = source.folder
    config = read_config(folder)
    _refuse_the_unsupported(config, folder)
    given = config.environment = compose.merged(config.environment, folder)
    draft.write("task.md", f"{_brief(folder)}\n\n{_HOW_TO_SUBMIT}")
    verifier = verifier_of(config, folder)
    settings: dict[str, object] = {"timeout": config.verifier.timeout_sec}
    unused = []
    if not verifier.has_tests:
        unused = _copy_tests(folder / "tests", draft)
    else:
        settings["has_tests"] = True
        if "dockerfile" in verifier.candidate:
            draft.copy(folder / "tests", "hidden/tests")
    draft.write("hidden/evaluate.py", evaluator("harbor", **settings))
    if (folder / "solution/solve.sh").is_file():
        draft.copy(folder / "solution", "solution", Ignored(folder / "solution"))
    files = _copy_environment(given, folder, draft)
    environment = tables.resources(given)
    limit_s = config.verifier.timeout_sec + _TO_LOAD_THE_COPY_S
    limit_s += sum(each.timeout_sec for each in config.verifier.collect)
    passing = 1.0 if config.raw_metric is None else None
    draft.manifest(
        folder.name,
        direction="maximize",
        submit=[CONTAINER],
        score={"baseline": 0.0, "best_known": 1.0, "pass": passing},
        budget={"time": config.agent.timeout_sec},
        environment=environment | {"user": config.agent.user, "variables": given.env},
        candidate=verifier.candidate,
        judge={"timeout": limit_s, "max_submission": environment["disk"], "requirements": []},
        origin={
            "format": NAME,
            "digest": source.digest,
            "waives": ["isolation", "score-channel", "validity"],
            "notes": notes_on(config),
        },
        container={
            "entrypoint": True,
            "live": True,
            "health": tables.health(given.healthcheck),
            "collect": tables.collect(config.verifier.collect),
            "separate": verifier.separate,
            "skills": given.skills_dir,
            "mcp_servers": list(map(tables.mcp_server, given.mcp_servers)),
            "folders": _LOGS,
            "files": files,
            "unused": unused,
            "solution_variables": config.solution.env,
            "notes": notes_on_the_container(config, folder),
        },
    )


def _refuse_the_unsupported(config: Config, folder: Path) -> None:
    given = config.environment
    used = {
        "'steps'": config.steps,
        "environment.tpu": given.tpu,
    }
    refuse_any(folder, used)


def _brief(folder: Path) -> str:
    lines = read_text(require(folder / "instruction.md", NAME)).splitlines()
    return "\n".join(itertools.dropwhile(_is_a_canary, lines)).strip()


def _is_a_canary(line: str) -> bool:
    text = line.strip()
    return not text or (text.startswith(("#", "<!--")) and "canary" in text.lower())


def _copy_tests(tests: Path, draft: Draft) -> list[str]:
    """Returns those that are ignored. They are copied too, since they count in the digest."""
    require(tests / "test.sh", NAME)
    is_ignored = Ignored(tests)
    if is_ignored("test.sh"):
        raise BadInput(f"{tests / IGNORE_FILE} leaves out test.sh, and a task of {NAME} needs it.")
    draft.copy(tests, "hidden/tests")
    return [f"tests/{name}" for name in listing(tests, follow_links=True) if is_ignored(name)]


def _copy_environment(given: Environment, folder: Path, draft: Draft) -> str | None:
    """Returns the copy's name, if it holds files for the working folder of a prebuilt image."""
    context = folder / "environment"
    if not given.docker_image:
        require(context / "Dockerfile", NAME)
        shutil.copytree(context, draft.folder / "environment", symlinks=True)
        return None
    defines_an_image = (context / "Dockerfile").exists() or (folder / compose.FILE).exists()
    if defines_an_image or not any(context.glob("*")):
        return None
    shutil.copytree(context, draft.folder / "environment", symlinks=True)
    return "environment"
