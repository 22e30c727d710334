"""A self-contained HTML page for one run or several."""

from judge.report.page import write_report

__all__ = ["write_report"]
