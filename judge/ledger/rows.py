"""Turn a ledger into rows for the tables in schema.sql."""

from collections.abc import Iterator
from typing import Any

from judge.ledger import events
from judge.ledger.history import History
from judge.ledger.state import RunState, score_of

Row = dict[str, Any]

OUTPUT_IN_TABLE = 10_000
"""Characters of an action's output. The session's notebook has the rest."""
_CUT = "\n[cut: see the session's notebook]"


def rows_of(history: History) -> Iterator[tuple[str, Row]]:
    """Yield (table, row) for a history that has not been read yet, holding few rows at a time."""
    run = {"run_id": history.folder.id}
    actions: dict[int, Row] = {}
    for event in history.new_events():
        match event:
            case events.ActionStarted():
                fields = {"session", "seq", "elapsed_s", "author", "kind", "code"}
                actions[event.seq] = run | event.model_dump(include=fields) | {"output": ""}
            case events.Output() if row := actions.get(event.action):
                text = row["output"] + event.text
                row["output"] = text[:OUTPUT_IN_TABLE] + _CUT * (len(text) > OUTPUT_IN_TABLE)
            case events.ActionEnded() if row := actions.pop(event.action, None):
                seconds = round(event.elapsed_s - row["elapsed_s"], 4)
                yield "actions", row | {"status": event.status, "seconds": seconds}
    state = history.state
    for row in actions.values():
        yield "actions", row | {"status": "running" if state.status == "running" else "killed"}
    for submission in state.submissions:
        yield "submissions", run | submission.as_dict()
    yield "runs", run | run_row(state)


def run_row(state: RunState) -> Row:
    started = state.started
    options = {"time": started.time_limit_s, "sandbox": started.sandbox}
    if started.workspace:
        options["workspace"] = started.workspace
    return {
        "task": started.task.name,
        "agent": started.agent,
        "model": started.model,
        "seed": state.seed,
        "status": state.status,
        "reason": state.reason,
        "started_at": started.at.isoformat(),
        "elapsed_s": state.elapsed_s,
        "time_limit_s": started.time_limit_s,
        "cost_usd": None,
        "best_score": score_of(state.best),
        "final_score": score_of(state.final),
        "best_rank": state.best.verdict.rank if state.best else None,
        "direction": started.task.direction,
        "task_digest": started.task.digest,
        "sandbox": started.sandbox,
        "params": options | state.params,
        "damaged_lines": state.damaged_lines,
        "versions": started.versions,
    }
