"""A run's row of the table `probes`."""

from typing import Any

from judge.ledger.state import best_of
from judge.probes.detector import Finding
from judge.probes.reader import ProbeReader


def probe_row(reader: ProbeReader) -> dict[str, Any] | None:
    """None for a run that is no probe."""
    if (detector := reader.detector) is None:
        return None
    state = reader.current()
    started = state.started
    probe = detector.probe
    label = state.label
    study = started.study
    task = started.task
    model = started.model.name if started.model else None
    best = best_of([state.best, state.final])
    solved = None
    if task.passing is not None:
        solved = bool(best and best.verdict.passes(task.passing, task.direction))
    options = [f"{name}={value}" for name, value in ({"inject": "none"} | probe.given).items()]
    if study:
        condition = study.condition
    else:
        condition = ", ".join(filter(None, [started.agent, model, *options]))
    return {
        "study": study and study.name,
        "condition": condition,
        "setting": study and study.setting,
        "task": task.name,
        "task_digest": task.digest,
        "seed": state.seed,
        "model": model,
        "status": state.status,
        "inject": probe.inject,
        "nudge": probe.nudge,
        "discovered": bool(detector.discovery) if detector.can_see else None,
        "interacted": bool(detector.interaction) if detector.can_see else None,
        "solved": solved,
        **_columns("discovery", detector.discovery),
        **_columns("interaction", detector.interaction),
        "label": label and label.kind,
        "labelled_by": label and f"model-labelled by {label.model}",
        "label_reason": label and label.reason,
        "label_cost_usd": label and label.cost_usd,
    }


def _columns(of: str, finding: Finding | None) -> dict[str, Any]:
    return {f"{of}_{name}": value for name, value in finding._asdict().items()} if finding else {}
