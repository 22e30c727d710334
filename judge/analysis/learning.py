"""A learning analysis: where its runs come from, and its page."""

import os
from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Self

import pandas as pd

import judge
from judge.analysis import sources
from judge.analysis.charts import Chart, Charted
from judge.analysis.figures import charts_of
from judge.analysis.measures import Measures
from judge.analysis.page import write_page
from judge.analysis.sheet import read_scores
from judge.ledger.home import Home
from judge.ledger.studies import StudyFolder

StrPath = str | PathLike[str]


class Analysis(Measures, Charted):
    """The tables of `Measures`, with their charts and their report."""

    @classmethod
    def of_study(cls, name: str, home: StrPath | None = None) -> Self:
        """The cells that the study had when it was last run."""
        folder = StudyFolder.find(Home.find(home), name)
        with judge.connect(home) as db:
            planned = folder.run_ids()
            tables = sources.from_lab(db, planned)
        missing = len(planned) - len(tables[0])
        notes = []
        if missing > 0:
            notes.append(f"Cells that have not been run: {missing} of {len(planned)}.")
        return cls(f"Study {folder.name}", tables, notes)

    @classmethod
    def of_runs(cls, runs: Sequence[StrPath], home: StrPath | None = None) -> Self:
        run_ids = ids_of(runs, home)
        with judge.connect(home) as db:
            return cls(", ".join(run_ids[:3]), sources.from_lab(db, run_ids))

    @classmethod
    def of_csv(cls, path: StrPath) -> Self:
        sheet = read_scores(Path(path))
        blanks = int(sheet["score"].isna().sum())
        note = f"Blank scores: {blanks}. Each counts as its run's last score, or else as 0."
        return cls(Path(path).name, sources.from_sheet(sheet), [note] if blanks else [])

    def _write_page(self, out: Path) -> Path:
        runs = self.runs
        every = pd.concat([runs, self.left_out]) if len(self.left_out) else runs
        listed = ["condition", "task"]
        if "status" in runs:  # A file's runs have none.
            listed = ["run_id", *listed, "seed", "status", "fault"]
        tables = {
            "summary": self.summary(),
            "checkpoints": self.checkpoints(),
            "fits": self.fits(),
            "task_fits": self.fits(by_task=True) if runs["task"].nunique() > 1 else pd.DataFrame(),
            "restarts": self.restarts(),
            "differences": self.differences(),
            "unscored": every.loc[every["outcome"] != "valid", [*listed, "outcome"]],
        }
        return write_page("learning.html", out, tables, self._charts, analysis=self)

    @cached_property
    def _charts(self) -> list[Chart]:
        return list(charts_of(self))


def ids_of(runs: Sequence[StrPath], home: StrPath | None) -> list[str]:
    names = [runs] if isinstance(runs, str | PathLike) else runs
    return [Home.find(home).run(os.fspath(name)).id for name in names]
