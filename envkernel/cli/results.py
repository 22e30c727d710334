"""Commands that look at runs."""

import csv
import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import envkernel
from envkernel.cli.printing import (
    AsJson,
    RunName,
    near,
    print_fields,
    print_json,
    print_table,
    say,
    waivers,
)
from envkernel.cli.running import best_score, confirmation_fields, how_to_resume
from envkernel.cli.studies import print_status, study_named
from judge.errors import BadInput
from judge.text import csv_cell, format_cost, format_score, shorten
from judge.units import format_duration

_LATEST = 10
_WRITES = ("CREATE", "INSERT", "UPDATE", "DELETE", "DROP", "ALTER")


def runs(as_json: AsJson = False) -> None:
    """List the runs in the lab home, oldest first."""
    from judge.ledger.home import Home

    home = Home.find().path
    rows = _records(*_query("SELECT * EXCLUDE (versions) FROM runs ORDER BY started_at"))
    if as_json:
        print_json([row | {"path": str(home / row["run_id"])} for row in rows])
    elif not rows:
        hint = Home(home).hint_of_others or " Try `envlab demo`."
        say(f"There are no runs in {home} yet.{hint}")
    else:
        print_table(
            ["run", "task", "status", "time", "best", "final", "cost", "agent"],
            [
                [
                    *(row["run_id"], row["task"], row["status"], format_duration(row["elapsed_s"])),
                    *(format_score(row["best_score"]), format_score(row["final_score"])),
                    format_cost(row["cost_usd"]) if row["model"] else "",
                    " ".join(filter(None, (row["agent"], row["model"]))),
                ]
                for row in rows
            ],
        )


def show(run: RunName = "last", as_json: AsJson = False) -> None:
    """Show a run: its settings, scores and latest verdicts. Or show a study's progress."""
    if folder := study_named(run):
        print_status(folder, as_json)
        return
    from envkernel.cli.narration import model_fields, probe_line
    from judge.ledger.home import RunFolder
    from judge.ledger.reader import LedgerReader
    from judge.ledger.state import best_of
    from judge.policy import Policy
    from judge.views.rounds import session_rows

    opened = envkernel.open_run(run)
    row = opened.summary()
    submissions = opened.submissions
    messages = opened.messages
    if as_json:
        lists = {"submissions": submissions, "messages": messages}
        print_json(row | {"time_left_s": opened.time_left, **lists})
        return
    state = LedgerReader(RunFolder(opened.path)).current()
    leader = best_of([state.best, state.final])
    notebooks = opened.path.glob(f"sessions/{leader.session if leader else '*'}/notebook.ipynb")
    named = ["session"] if len(state.sessions) > 1 else []
    limit = format_duration(row["time_limit_s"])
    spent = f"{format_duration(row['elapsed_s'])} of {limit}"
    running = row["status"] == "running"
    errors = [submission["detail"] for submission in submissions if submission["status"] == "error"]
    print_fields(
        [
            ("Run", opened.id),
            ("Task", f"{row['task']} ({row['direction']}, digest {row['task_digest'][:12]})"),
            ("Agent", row["agent"]),
            ("Model", row["model"]),
            ("Protocol", row["protocol"]),
            ("Sandbox", row["sandbox"]),
            ("Seed", row["seed"]),
            ("Settings", json.dumps(row["params"], ensure_ascii=False)),
            ("Judge", Policy(**row["policy"]).describe()),
            ("Study", row["study"] and f"{row['study']}: {row['condition']}"),
            ("Probe", probe_line(opened) if row["injected"] else None),
            ("Status", ": ".join(filter(None, (row["status"], row["reason"])))),
            ("Time", f"{format_duration(opened.time_left)} left of {limit}" if running else spent),
            *model_fields(row),
            ("Forked from", row["parent"]),
            ("Best score", best_score(row)),
            ("Final score", format_score(row["final_score"])),
            ("Private score", row["private_score"]),
            *confirmation_fields(row["confirmation"]),
            ("Waives", waivers(row["waives"])),
            ("To go on", how_to_resume(row) if state.can_go_on else None),
            ("Folder", near(opened.path)),
            ("Transcript", next(map(near, notebooks), None)),
            ("Judge error", errors[-1] if errors else None),
        ]
    )
    if state.has_stages:
        say()
        columns = ["session", "status", "score", "place", "title"]
        print_table(columns, ([each[name] for name in columns] for each in session_rows(state)))
    if submissions:
        latest = submissions[-_LATEST:]
        say(f"\nThe last {len(latest)} of {len(submissions)} verdicts:")
        print_table(
            [*named, "submission", "time", "verdict", "score", "feedback"],
            ([*map(each.get, named), *_verdict_row(each)] for each in latest),
        )
    if chat := [message for message in messages if message["author"] != "lab"]:
        say(f"\nThe last {len(chat[-_LATEST:])} of {len(chat)} messages:")
        print_table(
            [*named, "time", "from", "state", "text"],
            ([*map(each.get, named), *_message_row(each)] for each in chat[-_LATEST:]),
        )


def best(
    run_or_task: Annotated[str, typer.Argument(metavar="RUN|TASK")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder to write into.")],
    as_json: AsJson = False,
) -> None:
    """Write out the best submission, with its verdict and its code."""
    result = envkernel.best(run_or_task, out)
    if higher := result["higher"]:
        what = "final workspace" if higher["source"] == "final" else "hidden snapshot"
        score = format_score(higher["score"])
        say(f"A {what} of run {higher['run_id']} scored better: {score}.", aside=True)
    if as_json:
        print_json(result)
    else:
        which = f"submission {result['number']}" if result["number"] else "the workspace"
        score = format_score(result["score"])
        say(f"Wrote {which} of run {result['run_id']}, score {score}, to {out}")
        if pins := [f"--install {name}=={at}" for name, at in result["packages"].items()]:
            say(f"It had packages from `lab install`. Grade it with: {' '.join(pins)}")


def report(
    names: Annotated[list[str] | None, typer.Argument(metavar="RUN...|STUDY|FILE.csv")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Where to write it.")] = None,
    figures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write each figure as SVG, PDF and CSV.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a self-contained HTML report of runs, a study, or scores in a CSV file."""
    path = envkernel.report(*(names or []), out=out, figures=figures)
    if as_json:
        print_json({"path": str(path)})
    else:
        say(str(path))


def sql(
    query: Annotated[str, typer.Argument(metavar="QUERY")],
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    as_json: AsJson = False,
) -> None:
    """Query the tables, live runs included."""
    if as_csv and as_json:
        raise BadInput("Choose one of --csv and --json.")
    columns, rows = _query(query)
    if as_json:
        print_json(_records(columns, rows))
    elif as_csv:
        csv.writer(sys.stdout, lineterminator="\n").writerows(
            [csv_cell(value) for value in row] for row in (columns, *rows)
        )
    else:
        print_table(list(columns), rows)


def _query(query: str) -> tuple[dict[str, str], list[tuple[Any, ...]]]:
    """The columns with their types, and the rows."""
    import duckdb

    from judge.ledger.home import Home
    from judge.views import database

    with database.connect(Home.find(), catch_up=True) as db:
        try:
            if not (statements := db.extract_statements(query)):
                raise BadInput("The query is empty. Try: envlab sql 'FROM leaderboard'")
            if statements[-1].type.name in _WRITES:
                raise BadInput(
                    "`envlab sql` saves nothing. To write, open scores.duckdb in DuckDB."
                )
            result = db.execute(query)
            columns: dict[str, str] = {}
            for name, kind, *_ in result.description:
                while name in columns:
                    name += f"_{len(columns)}"
                columns[name] = str(kind)
            return columns, result.fetchall()
        except duckdb.Error as error:
            raise BadInput(f"The query failed. {error}") from None


def _records(columns: dict[str, str], rows: list[tuple[Any, ...]]) -> list[dict[str, Any]]:
    return [
        {
            name: _parsed(value) if kind == "JSON" else value
            for (name, kind), value in zip(columns.items(), row, strict=True)
        }
        for row in rows
    ]


def _parsed(text: str | None) -> object:
    try:
        return text and json.loads(text)
    except (ValueError, RecursionError):  # DuckDB's JSON is laxer than Python's.
        return text


def _verdict_row(submission: dict[str, Any]) -> list[object]:
    valid = submission["status"] == "valid"
    return [
        submission["number"] or submission["source"],
        format_duration(submission["elapsed_s"]),
        submission["status"],
        format_score(submission["score"]) if valid else "",
        shorten(submission["feedback"], 200),
    ]


def _message_row(message: dict[str, Any]) -> list[object]:
    if message["author"] == "agent":
        state = "question" if message["question"] else ""
    else:
        state = "waiting" if message["delivered_s"] is None else "delivered"
    return [format_duration(message["elapsed_s"]), message["author"], state, message["text"]]
