""".harborignore, which filters a folder of tests or a solution as .gitignore would."""

from pathlib import Path, PurePosixPath

from pathspec import GitIgnoreSpec

from judge.errors import BadInput
from judge.text import read_text

IGNORE_FILE = ".harborignore"


class Ignored:
    """Says of a path within `folder` whether it is left out."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._rules: dict[PurePosixPath, GitIgnoreSpec] = {}

    def __call__(self, name: str) -> bool:
        path = PurePosixPath(name)
        return path.name == IGNORE_FILE or any(map(self._matches, [*path.parents[:-1], path]))

    def _matches(self, path: PurePosixPath) -> bool:
        """The nearest file that has a word on it decides."""
        ending = "/" if (self._folder / path).is_dir() else ""
        for parent in path.parents:
            found = self._rules_in(parent).check_file(f"{path.relative_to(parent)}{ending}")
            if found.include is not None:
                return found.include
        return False

    def _rules_in(self, parent: PurePosixPath) -> GitIgnoreSpec:
        if parent not in self._rules:
            file = self._folder / parent / IGNORE_FILE
            lines = read_text(file).splitlines() if file.is_file() else []
            try:
                self._rules[parent] = GitIgnoreSpec.from_lines(lines)
            except ValueError as error:
                raise BadInput(f"{file}: {error}") from None
        return self._rules[parent]
