"""`envlab report`: tell runs from a study and from a CSV file, and write the right page."""

from collections.abc import Sequence
from pathlib import Path

from envkernel.studies.names import study_named
from envkernel.supervisor.derived import complete_files
from judge.errors import BadInput
from judge.ledger.home import Home
from judge.ledger.reader import LedgerReader
from judge.progress import tell
from judge.report import write_report


def report_on(names: Sequence[str], home: Home, out: Path | None, figures: Path | None) -> Path:
    if figures and figures.exists() and not figures.is_dir():
        raise BadInput(f"--figures: {figures} is not a folder.")
    if len(names) == 1 and (study := study_named(names[0], home)):
        from envkernel.studies import control

        return control.report_on(study, out, figures)
    if any(name.lower().endswith((".csv", ".tsv")) for name in names):
        from judge.analysis import Analysis

        if len(names) > 1:
            raise BadInput("A report takes one CSV file, and nothing beside it.")

        page = out or Path(f"{Path(names[0]).stem}-report.html")
        return Analysis.of_csv(names[0]).write_report(page, figures)
    folders = list(dict.fromkeys(map(home.run, names)))
    for folder in folders:
        complete_files(folder)
    if any(LedgerReader(each).state.started.options.get("trials") for each in folders):
        from judge.analysis import Lessons

        lessons = Lessons.of_runs([each.id for each in folders], folders[0].path.parent)
        beside = write_report(folders, out)
        page = lessons.write_report(beside.with_name("lessons.html"), figures)
        tell(f"The lessons' effects are in {page}")
        return beside
    if figures:
        from judge.analysis import Analysis, Curiosity

        is_injected = any(LedgerReader(each).state.started.is_injected for each in folders)
        (Curiosity if is_injected else Analysis).of_runs(
            [each.id for each in folders], folders[0].path.parent
        ).save_figures(figures)
    return write_report(folders, out)
