"""Split shell source into commands, in one pass. It is a reading, and not a whole shell."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_TOKEN = re.compile(
    r"""
      [ \t\r]+ | \\\n | \#[^\n]* | \$?\(\([^()]*+\)\)
    | (?P<heredoc><<-?[ ]*(?P<end>[\w\\'"][\w\\'".-]*))
    | (?P<redirection>\d?(?:<<<|&>>|>>|>&|&>|>\||>|<))
    | (?P<mark>[();|&`\n])
    | (?P<word>(?:[^\s'"\\();<>|&`$]|\$(?!\(\()|\\.|'[^']*+'|"(?:[^"\\]|\\.)*+")++)
    | (?P<other>.)
    """,
    re.VERBOSE | re.DOTALL,
)
_QUOTED = re.compile(r"""\\(.)|'([^']*)'|"((?:[^"\\]|\\.)*+)\"""", re.DOTALL)
_GLOBS = "*?["
_LITERAL = "\ue000\ue001\ue002"


class Command(NamedTuple):
    words: list[str]
    """A quoted * ? or [ is disguised, so that it matches nothing. `as_typed` brings it back."""
    redirections: list[tuple[str, str]]
    heredocs: list[str]
    ends_with: str


def as_typed(word: str) -> str:
    return word.translate(str.maketrans(_LITERAL, _GLOBS))


def commands_in(code: str) -> Iterator[Command]:
    line: list[Command] = []
    command = Command([], [], [], "")
    redirection = ""
    at = 0
    awaited: list[tuple[str, Command]] = []
    code += "\n"
    while (token := _TOKEN.match(code, at)) and token["other"] not in ("'", '"'):
        at = token.end()
        if token["heredoc"]:
            awaited.append((re.sub(r"[\\'\"]", "", token["end"]), command))
        elif token["redirection"]:
            redirection = token["redirection"].lstrip("0123456789")
        elif token["word"] and redirection:
            command.redirections.append((redirection, _unquoted(token["word"])))
            redirection = ""
        elif token["word"]:
            command.words.append(_unquoted(token["word"]))
        elif token["mark"]:
            line.append(command._replace(ends_with=token["mark"]))
            command = Command([], [], [], "")
        if token["mark"] == "\n":
            at = _read_heredocs(code, at, awaited)
            yield from line
            line = []
            awaited = []


def _read_heredocs(code: str, at: int, awaited: list[tuple[str, Command]]) -> int:
    for end, command in awaited:
        found = re.compile(rf"^[ \t]*{re.escape(end)}$", re.MULTILINE).search(code, at)
        command.heredocs.append(code[at : found.start() if found else None])
        at = found.end() if found else len(code)
    return at


def _unquoted(word: str) -> str:
    def plain(quoted: re.Match[str]) -> str:
        text = quoted[1] or quoted[2] or re.sub(r'\\(["\\$`])', r"\1", quoted[3] or "")
        return text.translate(str.maketrans(_GLOBS, _LITERAL))

    return _QUOTED.sub(plain, word)
