"""Commands that start and stop runs."""

import json
import math
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

import envkernel
from envkernel.cli.printing import (
    AsJson,
    RunName,
    SandboxName,
    TaskName,
    near,
    print_fields,
    print_json,
    say,
)
from judge.errors import BadInput
from judge.text import format_score

if TYPE_CHECKING:
    from envkernel import Run

Time = Annotated[
    str | None, typer.Option(metavar="DURATION", help="The time limit: 90s, 30m, 1h30m.")
]
Seed = Annotated[int | None, typer.Option(metavar="N", help="The agent's seed; 0 if not given.")]


class WithPairs(TyperCommand):
    """Lets `-p NAME VALUE` take two words each time, which typer cannot declare."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        joined, rest = [], iter(args)
        for word in rest:
            if word in ("-p", "--param"):
                name, value = next(rest, None), next(rest, None)
                if name is None or value is None or "=" in name:
                    raise BadInput(f"{word} takes two words, a name and a value: {word} steps 100")
                word = f"--param={name}={value}"
            joined.append(word)
        return super().parse_args(ctx, joined)


def demo(time: Time = "60s", seed: Seed = None, as_json: AsJson = False) -> None:
    """Watch a one-minute run that needs no key."""
    from judge.tasks.catalog import BUNDLED

    say("An optimiser packs 26 circles into a square. It works in a sandboxed kernel,", aside=True)
    say("and submits to a judge that it cannot see.\n", aside=True)
    _follow(envkernel.start(BUNDLED / "circle-packing", time=time, seed=seed), as_json)


def run(
    task: TaskName,
    agent: Annotated[
        str | None,
        typer.Option(metavar="WHO", help="baseline (the default), FILE.ipynb or 'cmd:COMMAND'."),
    ] = None,
    time: Time = None,
    seed: Seed = None,
    params: Annotated[
        list[str] | None,
        typer.Option("--param", "-p", metavar="NAME VALUE", help="A notebook parameter."),
    ] = None,
    workspace: Annotated[
        str | None, typer.Option(metavar="DIR|RUN", help="Files to start from.")
    ] = None,
    sandbox: SandboxName = "auto",
    detach: Annotated[
        bool, typer.Option("--detach", help="Return at once, and leave the run going.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Set an agent on a task, under a time limit."""
    pairs = (pair.partition("=") for pair in params or [])
    started = envkernel.start(
        task,
        agent=agent,
        time=time,
        seed=seed,
        params={name: parse_value(text) for name, _, text in pairs},
        workspace=workspace,
        sandbox=sandbox,
        detach=detach,
    )
    if not detach:
        _follow(started, as_json)
    elif as_json:
        print_json(summary(started))
    else:
        say(f"Run {started.id} has started. See it with `envlab show {started.id}`.")


def stop(run: RunName, as_json: AsJson = False) -> None:
    """End a run, and grade its workspace as it is."""
    opened = envkernel.open_run(run)
    if opened.status != "running":
        say(f"Run {opened.id} was over already.", aside=True)
    _print_outcome(opened.stop(), as_json)


def parse_value(text: str) -> object:
    """Numbers, booleans, None and JSON lists and objects become values. The rest stays text."""
    words = {"true": True, "false": False, "none": None, "null": None}
    if text.lower() in words:
        return words[text.lower()]
    for parse in (int, float, json.loads):
        try:
            value = parse(text)
        except (ValueError, RecursionError):
            continue
        return text if isinstance(value, float) and not math.isfinite(value) else value
    return text


def summary(run: "Run") -> dict[str, Any]:
    return {name: value for name, value in run.summary().items() if name != "versions"}


def _follow(run: "Run", as_json: bool) -> None:
    try:
        from envkernel.cli.live import show_live

        show_live(run)
    except KeyboardInterrupt:
        say("\nStopping, and grading the workspace. Press Ctrl-C again to abandon it.", aside=True)
        run.stop()
    _print_outcome(run, as_json)
    if run.status in ("failed", "interrupted"):
        raise typer.Exit(1)


def _print_outcome(run: "Run", as_json: bool) -> None:
    row = summary(run)
    if row["status"] in ("failed", "interrupted"):
        say(f"envlab: {row['reason']}", aside=True)
    if as_json:
        print_json(row)
        return
    report = run.path / "report.html"
    say()
    print_fields(
        [
            ("Run", f"{run.id}, {row['status'].replace('_', ' ')}"),
            ("Best score", format_score(row["best_score"])),
            ("Final score", format_score(row["final_score"])),
            (
                "Scores",
                f'{near(run.path.parent / "scores.duckdb")}  (envlab sql "SHOW TABLES")',
            ),
            ("Report", report if report.exists() else f"envlab report {run.id}"),
        ]
    )
