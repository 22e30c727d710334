"""Split a Dockerfile into its instructions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_OPTIONS = re.compile(r"(?:--\S+\s+)*")
_WORD = re.compile(r"""(?:(?<!\S)\d*<<-?[ \t]*)?(?:[^\s"'\\]|\\.|"(?:[^"\\]|\\.)*"|'[^']*')+""")
_OPENS_A_HEREDOC = re.compile(r"\d*<<(-?)\s*([^<]+)")
_OTHER_ESCAPE = re.compile(r"(?im)^#\s*escape\s*=\s*`")


@dataclass(frozen=True)
class Heredoc:
    opener: str
    """As in the instruction, such as <<-'EOF'."""
    name: str
    lines: tuple[str, ...]
    """As written, with the one that ends it."""

    def __str__(self) -> str:
        return "".join(f"{line}\n" for line in self.lines)

    @property
    def content(self) -> str:
        indent = "\t" if "<<-" in self.opener else ""
        return "".join(f"{line.lstrip(indent)}\n" for line in self.lines[:-1])


@dataclass(frozen=True)
class Instruction:
    word: str
    arguments: str
    options: tuple[str, ...] = ()
    heredocs: tuple[Heredoc, ...] = ()

    def __str__(self) -> str:
        line = " ".join([self.word, *self.options, self.arguments])
        return "".join([f"{line}\n", *map(str, self.heredocs)])


def has_another_escape(text: str) -> bool:
    """If so, `instructions_in` cannot read it."""
    return bool(_OTHER_ESCAPE.search(text))


def instructions_in(text: str) -> Iterator[Instruction]:
    lines = re.split(r"\r?\n", text)
    while line := _take_line(lines):
        word, *rest = line.split(None, 1)
        word = word.upper()
        arguments = "".join(rest)
        options = _OPTIONS.match(arguments)
        assert options
        arguments = arguments[options.end() :]
        heredocs = _take_heredocs(arguments, lines) if word in ("RUN", "COPY", "ADD") else ()
        yield Instruction(word, arguments, tuple(options[0].split()), heredocs)


def words_in(arguments: str) -> list[str]:
    """With their quotes."""
    return _WORD.findall(arguments)


def _take_line(lines: list[str]) -> str:
    """Without comments, and joined where it ends in a backslash. Empty at the end of the file."""
    begun = ""
    while lines:
        line = lines.pop(0).rstrip()
        if not line or line.lstrip().startswith("#"):
            continue
        begun += line.removesuffix("\\")
        if not line.endswith("\\"):
            break
    return begun.strip()


def _take_heredocs(arguments: str, lines: list[str]) -> tuple[Heredoc, ...]:
    """A << that no line ends is the shell's own, as in $((1 << 4))."""
    heredocs = []
    for word in words_in(arguments):
        if found := _OPENS_A_HEREDOC.fullmatch(word):
            name = re.sub(r"""["'\\]""", "", found[2])
            indent = "\t" if found[1] else ""
            texts = [line.lstrip(indent) for line in lines]
            if name in texts:
                count = texts.index(name) + 1
                heredocs.append(Heredoc(word, name, tuple(lines[:count])))
                del lines[:count]
    return tuple(heredocs)
