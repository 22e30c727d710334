"""What the agent and the user are told of a repository's task."""

from collections.abc import Sequence

from judge.makers.repository.baseline import Baseline
from judge.makers.repository.selection import Selection
from judge.makers.repository.settings import Settings
from judge.makers.templates.tests import some_of
from judge.tasks.manifest import WALL_TIME
from judge.tasks.repository import StartingTree
from judge.text import format_figure
from judge.units import format_duration

_STEPS = {
    "build": "builds it, and is not timed",
    "check": "must pass",
    "run": "runs your code",
    "eval": "scores it",
}


def brief(settings: Settings, selection: Selection, baseline: Baseline, limit_s: float) -> str:
    metric = "the wall time" if settings.metric == WALL_TIME else f"`{settings.metric}`"
    start = f"At the start it is {format_figure(baseline.mean, 6)}{_unit(settings, baseline)}"
    if baseline.noise:
        noise = format_figure(baseline.noise, 2)
        start += f", with a standard deviation of {noise} between gradings"
    sections = [
        f"# {settings.direction.capitalize()} {metric}",
        settings.goal.strip(),
        f"The workspace holds a repository. {start}.",
        f"Only changes to {_code(selection.edit)} count, new and deleted files included. Every "
        "other file is judged as it was at the start, and what git ignores is left out.",
        f"A grading runs these commands, each in a fresh sandbox, within "
        f"{format_duration(limit_s)} in all:",
        *_steps(settings),
        " ".join(_rules(settings, selection, baseline)),
    ]
    return "\n\n".join(filter(None, sections)) + "\n"


def what_is_seen(
    settings: Settings, selection: Selection, tree: StartingTree, environment: str
) -> list[tuple[str, str]]:
    editable = sum(map(tree.is_editable, tree.files))
    seen = f"{_count(len(tree.files))} of commit {selection.commit[:12]}"
    lines = [
        ("Agent sees", f"{seen}; none of the history, and nothing that git ignores"),
        ("May edit", f"{some_of(selection.edit)} ({_count(editable)})"),
    ]
    if selection.data:
        lines.append(("Data", f"{some_of(selection.data)}, mounted read-only"))
    if selection.hide:
        lines.append(("Hidden", f"{some_of(selection.hide)}, which only the scorer sees"))
    lines.append(("Packages", environment))
    if settings.scorer_runs_edits:
        advice = "" if settings.run else " --run and --output would keep them apart."
        can = "read the hidden files and forge" if selection.hide else "forge"
        waived = f"isolation: edited code runs in the scorer's process, and could {can} the score."
        lines.append(("Waives", waived + advice))
    return lines


def what_was_measured(
    settings: Settings, baseline: Baseline, limit_s: float
) -> list[tuple[str, str]]:
    unit = _unit(settings, baseline)
    mean = f"{format_figure(baseline.mean, 6)}{unit}, the mean of {len(baseline.scores)} gradings"
    noise = f"{_amount(baseline.noise, unit, baseline)}, as a standard deviation"
    if not baseline.noise:
        noise = "none. If the code has randomness, give it {seed}: one seed can be lucky"
    took = format_duration(baseline.grading_s)
    lines = [("Baseline", f"{settings.metric} {mean}")]
    if baseline.line:
        lines.append(("Read from", baseline.line[:200]))
    lines += [("Noise", noise), ("A grading", f"{took}, and at most {format_duration(limit_s)}")]
    if (gain := baseline.smallest_gain(settings.repeats)) is not None:
        smallest = f"{_amount(gain, unit, baseline)}, that {settings.repeats} pairs could confirm"
        lines.append(("Smallest gain", smallest if gain else "any gain would be confirmed"))
    if baseline.private_score is not None:
        private = format_figure(baseline.private_score, 6)
        lines.append(("Holdout", f"{private}{unit}, in one grading to see that it works"))
    if baseline.passing_tests:
        lines.append(("Tests", f"{len(baseline.passing_tests):,} pass, and must pass again"))
    return lines


def as_table(lines: Sequence[tuple[str, str]]) -> str:
    return "\n".join(f"{name:<15}{text}" for name, text in lines)


def _steps(settings: Settings) -> list[str]:
    steps = []
    for name, does in _STEPS.items():
        if command := settings.commands.get(name):
            indented = command.replace("\n", "\n    ")
            steps.append(f"This one {does}:\n\n    {indented}")
    return steps


def _rules(settings: Settings, selection: Selection, baseline: Baseline) -> list[str]:
    rules = []
    if settings.metric == WALL_TIME:
        timed = "runs your code" if settings.run else "scores it"
        rules.append(f"The time is that of the command which {timed}, measured from outside.")
    if selection.outputs:
        rules.append(f"Your code must write {_code(selection.outputs)}.")
    if not settings.scorer_runs_edits and settings.eval:
        rules.append("The scorer gets that, and none of the files that you may edit.")
    if baseline.passing_tests:
        rules.append("Every test that passed at the start must be seen to pass again.")
    if selection.hide:
        rules.append(f"Only the scorer may read {_code(selection.hide)}.")
    if selection.data:
        rules.append(f"You can read {_code(selection.data)}, but not write there.")
    rules.append("Each grading has a new seed, in `{seed}` and `$ENVLAB_SEED`.")
    if settings.repeats:
        rules.append(
            "At the end, your best submissions are graded again on new seeds beside the start, so "
            "luck and a fixed seed gain nothing."
        )
    rules.append(
        "A person will read your change and merge it. Improve the code itself, and leave what "
        "measures it honest."
    )
    return rules


def _unit(settings: Settings, baseline: Baseline) -> str:
    return "s" if settings.metric == WALL_TIME else baseline.unit or ""


def _amount(amount: float, unit: str, baseline: Baseline) -> str:
    share = f" ({amount / abs(baseline.mean):.1%})" if baseline.mean else ""
    return f"{format_figure(amount, 2)}{unit}{share}"


def _count(files: int) -> str:
    return "1 file" if files == 1 else f"{files:,} files"


def _code(names: Sequence[str]) -> str:
    return some_of([f"`{name}`" for name in names])
