"""The notebooks that the launcher offers, each executed from an empty folder."""

import nbformat
import papermill
import pytest

import envkernel
from support import ROOT

RUNS = {"tutorial": 4, "monitor": 2, "queries": 2}


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_it_runs_and_shows_something(path, tmp_path):
    papermill.execute_notebook(path, tmp_path / "out.ipynb", cwd=tmp_path, progress_bar=False)
    cells = nbformat.read(tmp_path / "out.ipynb", as_version=4).cells
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    assert not [output for output in outputs if output.get("name") == "stderr"]
    assert [kind for output in outputs for kind in output.get("data", {}) if "/vnd." in kind]
    runs = envkernel.runs()
    assert len(runs) == RUNS[path.stem]
    assert sum(run.best_score is None for run in runs) == (path.stem == "tutorial")
