"""The trust rules that a repository, or another tool's task, may waive. Its scores say which."""

from typing import Literal

Waiver = Literal["isolation", "score-channel", "validity", "live"]

MEANINGS: dict[str, str] = {
    "isolation": "submitted code runs beside the hidden files, and can read them",
    "score-channel": "the score passes where submitted code could forge it",
    "validity": "a broken submission may get a low score, in place of an invalid verdict",
    "live": "the last verdict may be taken beside programs that the session left running",
}
