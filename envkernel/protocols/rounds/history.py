"""What a session may see of earlier rounds, at /history. The host writes it; it is read-only."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from envkernel.sandbox.base import HISTORY
from envkernel.session.feedback import as_seen
from judge.errors import LabError
from judge.ledger.home import RunFolder
from judge.ledger.state import RunState
from judge.ledger.store import Store
from judge.text import format_score
from judge.views.rounds import approach_rows, result_of, session_rows

_GUIDE = """\
# Earlier rounds

- `summary.md` is from the preparation, and `ranking.json` has the table below.
- `SESSION/workspace/` is as the session left it, and `SESSION/best/` has its best files.
- `SESSION/verdicts.json` has its scores, with its messages and the judge's feedback.
- `SESSION/web.json`, if there is one, has its searches and the pages that it fetched.

{about}

| Place | Session | Score | Ended | Approach |
| --- | --- | --- | --- | --- |
"""
_RANKING = ("place", "session", "score", "status", "round", "title", "hypothesis", "builds_on")


class RoundsHistory:
    """Made in the event loop, from the state. `export` may then run in a thread."""

    def __init__(self, state: RunState, run: RunFolder, round_: int) -> None:
        self._run = run
        rows = session_rows(state, before_round=round_)
        self._names = [row["session"] for row in rows]
        policy = state.started.policy
        ranking = approach_rows(state, round_)
        if not policy.shows_scores:
            ranking = [row | {"place": None, "score": None} for row in ranking]
        ranking.sort(key=lambda row: row["place"] or len(rows))
        better = "higher" if state.started.task.direction == "maximize" else "lower"
        about = f"The official ranking. A {better} score is better."
        if not policy.shows_scores:
            about = "This run shows no scores, so there is no `best/`."
        self._texts = {
            "README.md": _GUIDE.format(about=about) + "".join(map(_line, ranking)),
            "ranking.json": _json([{name: row[name] for name in _RANKING} for row in ranking]),
        }
        self._best: dict[str, str] = {}
        self._lookups = {name: dict(state.sessions[name].lookups) for name in self._names}
        for row in rows:
            name = row["session"]
            session = state.sessions[name]
            own = filter(None, [*session.verdicts.values(), session.final])
            seen = [as_seen(s, session, policy.feedback) | {"message": s.message} for s in own]
            self._texts[f"{name}/verdicts.json"] = _json(seen)
            if row["stage"] == "prepare":
                self._texts["summary.md"] = session.deliverable or "There is no summary.\n"
            if policy.shows_scores and (result := result_of(session)) and result.digest:
                self._best[f"{name}/best"] = result.digest

    def export(self, folder: Path) -> dict[str, Path]:
        """Write into a new folder, and return the mounts. Workspaces are shown, never copied."""
        workspaces = {f"{name}/workspace": self._run.workspace(name) for name in self._names}
        for inner in ("", *workspaces):
            (folder / inner).mkdir(parents=True)
        web = {f"{name}/web.json": self._web(own) for name, own in self._lookups.items() if own}
        for name, text in (self._texts | web).items():
            (folder / name).write_text(text, encoding="utf-8", errors="replace")
        for inner, digest in self._best.items():
            Store(self._run.store).check_out(digest, folder / inner)
        shown = {f"{HISTORY}/{at}": path for at, path in workspaces.items() if path.is_dir()}
        return {HISTORY: folder} | shown

    def _web(self, lookups: dict[tuple[str, str], str]) -> str:
        """Without the pages' texts, which `lab fetch` has from the run's cache."""
        entries: list[dict[str, Any]] = []
        for (tool, target), digest in lookups.items():
            entries.append({tool: target})
            if tool == "search":
                with suppress(LabError):
                    entries[-1]["results"] = json.loads(Store(self._run.store).get(digest))
        return _json(entries)


def _line(row: dict[str, Any]) -> str:
    """On one line, so that what an agent proposed cannot pass for a row of the ranking."""
    approach = " ".join(f"{row['title']}: {row['hypothesis']}".replace("|", "/").split())
    cells = (
        row["place"] or "",
        row["session"],
        format_score(row["score"]),
        row["status"],
        approach,
    )
    return f"| {' | '.join(map(str, cells))} |\n"


def _json(value: object) -> str:
    return json.dumps(value, indent=1, ensure_ascii=False)
