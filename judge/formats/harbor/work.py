"""What the agent is asked and how that is tested: once, or in steps."""

import itertools
from pathlib import Path
from typing import NamedTuple

from judge.errors import BadInput
from judge.formats.harbor import tables
from judge.formats.harbor.config import NAME, Config, Step, refuse_any
from judge.formats.harbor.ignore import IGNORE_FILE, Ignored
from judge.formats.harbor.verifier import Verifier
from judge.formats.source import evaluator, require
from judge.tasks.digests import listing
from judge.tasks.draft import Draft
from judge.tasks.manifest import Budget
from judge.text import read_text

_BETWEEN_STEPS_S = 30
_HOW_TO_SUBMIT = (
    "`lab submit` runs the tests on a copy of this container's files, at any time. Programs that "
    "are running are not copied.\n"
)


class Work(NamedTuple):
    """What the manifest says of it."""

    time_s: float | None
    tests_s: float
    unused: list[str]
    steps: list[tables.Table]


def write_whole(config: Config, verifier: Verifier, folder: Path, draft: Draft) -> Work:
    draft.write("task.md", _brief(folder))
    settings: dict[str, object] = {"timeout": config.verifier.timeout_sec}
    unused = []
    if verifier.has_tests:
        settings["has_tests"] = True
        if "dockerfile" in verifier.candidate:
            draft.copy(folder / "tests", "hidden/tests")
    else:
        unused = _copy_tests(folder / "tests", draft)
    draft.write("hidden/evaluate.py", evaluator("harbor", **settings))
    if (folder / "solution/solve.sh").is_file():
        _copy_filtered(folder / "solution", "solution", draft)
    return Work(config.agent.timeout_sec, config.verifier.timeout_sec, unused, [])


def write_steps(config: Config, folder: Path, draft: Draft) -> Work:
    names = [step.name for step in config.steps]
    if len({name.casefold() for name in names}) < len(names):
        raise BadInput(f"{folder / 'task.toml'}: two steps have the same name.")
    _copy_solutions(names, folder, draft)
    steps = []
    judging = []
    for step in config.steps:
        _refuse_changes(step, config, folder)
        _copy_step(step.name, folder, draft)
        time_s = step.agent.timeout_sec or config.agent.timeout_sec or Budget().time
        health = {"health": tables.health(step.healthcheck)} if step.healthcheck else {}
        steps.append({"name": step.name, "time": time_s, **health})
        least = step.min_reward
        judging.append(
            {
                "name": step.name,
                "timeout": step.verifier.timeout_sec,
                "env": step.verifier.env,
                "least": {"reward": least} if isinstance(least, float) else least or {},
            }
        )
    draft.write("task.md", _brief(folder / "steps" / names[0]))
    strategy = config.multi_step_reward_strategy
    draft.write("hidden/evaluate.py", evaluator("harbor_steps", steps=judging, strategy=strategy))
    return Work(_total_s(steps), max(step.verifier.timeout_sec for step in config.steps), [], steps)


def _total_s(steps: list[tables.Table]) -> float:
    return float(sum(step["time"] + _BETWEEN_STEPS_S for step in steps))


def _refuse_changes(step: Step, config: Config, folder: Path) -> None:
    """What would need another container, or another user, in the middle of a session."""
    verifier = step.verifier
    used = {
        "separate verifier with steps": verifier.is_separate or config.verifier.is_separate,
        "steps.agent.user": step.agent.user not in (None, config.agent.user),
        "steps.verifier.user": verifier.user not in (None, config.verifier.user),
        "steps.verifier.collect": verifier.collect,
        "${...} in steps.verifier.env": any("${" in text for text in verifier.env.values()),
    }
    refuse_any(folder, used)


def _copy_step(name: str, folder: Path, draft: Draft) -> None:
    source = folder / "steps" / name
    target = f"hidden/steps/{name}"
    draft.write(f"{target}/task.md", _brief(source))
    for tests in (folder / "tests", source / "tests"):
        _copy_filtered(tests, f"{target}/tests", draft)
    if not (draft.folder / target / "tests/test.sh").is_file():
        raise BadInput(
            f"{source / 'tests/test.sh'} is missing, and the task has no test.sh either."
        )
    if (source / "workdir").is_dir():
        draft.copy(source / "workdir", f"{target}/workdir")


def _copy_solutions(names: list[str], folder: Path, draft: Draft) -> None:
    """A step without a solution has the task's. If there is neither, the reference does nothing."""
    solved = {}
    for name in names:
        own = folder / "steps" / name / "solution"
        solution = own if own.exists() else folder / "solution"
        if (solution / "solve.sh").is_file():
            solved[name] = solution
    if not solved:
        return
    for name in names:
        if name in solved:
            _copy_filtered(solved[name], f"solution/{name}", draft)
        else:
            draft.write(f"solution/{name}/solve.sh", "")


def _copy_filtered(source: Path, name: str, draft: Draft) -> None:
    if source.is_dir():
        draft.copy(source, name, Ignored(source))


def _brief(folder: Path) -> str:
    lines = read_text(require(folder / "instruction.md", NAME)).splitlines()
    text = "\n".join(itertools.dropwhile(_is_a_canary, lines)).strip()
    return f"{text}\n\n{_HOW_TO_SUBMIT}"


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
