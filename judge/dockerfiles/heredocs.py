"""Turn heredocs into commands that print them."""

import re
import shlex
from collections.abc import Iterable, Iterator

from judge.dockerfiles.instructions import Heredoc, Instruction, words_in


def without_heredocs(instructions: Iterable[Instruction]) -> Iterator[Instruction]:
    stage = ""
    users: dict[str, str] = {}
    for each in instructions:
        if each.word == "FROM":
            words = each.arguments.lower().split() or [""]
            stage = words[-1] if len(words) > 1 else ""
            users[stage] = users.get(words[0], "")
        elif each.word == "USER":
            users[stage] = each.arguments
        if not each.heredocs:
            yield each
        elif each.word == "RUN":
            yield Instruction("RUN", _running(each), each.options)
        else:
            yield from _copying(each, users.get(stage, ""))


def _running(run: Instruction) -> str:
    """A heredoc that stands alone is the script."""
    if run.arguments != run.heredocs[0].opener:
        return _evaluating("".join([f"{run.arguments}\n", *map(str, run.heredocs)]))
    script = run.heredocs[0].content
    if not script.startswith("#!"):
        return _evaluating(script)
    return f'at=$(mktemp) && {_printing(script)} >"$at" && chmod +x "$at" && "$at" && rm -f "$at"'


def _copying(copy: Instruction, user: str) -> list[Instruction]:
    *sources, target = words_in(copy.arguments)
    scripts = [_writing(each, target, copy.options) for each in copy.heredocs]
    steps = [Instruction("RUN", _evaluating(script)) for script in scripts]
    if user:
        steps = [Instruction("USER", "0"), *steps, Instruction("USER", user)]
    openers = {each.opener for each in copy.heredocs}
    if files := [word for word in sources if word not in openers]:
        steps.append(Instruction(copy.word, " ".join([*files, target]), copy.options))
    return steps


def _writing(heredoc: Heredoc, target: str, options: tuple[str, ...]) -> str:
    """A script that does what COPY does with it. That fills in variables, but runs no command."""
    content = heredoc.content
    if heredoc.opener.endswith(heredoc.name) and "\\" not in heredoc.opener:
        content = re.sub(r"\\.|(`|\$(?![A-Za-z_{]))", _as_literal, content)
    lines = [
        "set -e",
        f"at={target}",
        f'if [ -d "$at" ] || [ "${{at%/}}" != "$at" ]; then at=$at/{shlex.quote(heredoc.name)}; fi',
        'new=$at; while [ ! -e "$(dirname "$new")" ]; do new=$(dirname "$new"); done',
        'mkdir -p "$(dirname "$at")"',
        f'cat >"$at" {heredoc.opener}\n{content}{heredoc.name}',
    ]
    for option in options:
        name, _, value = option.partition("=")
        if name == "--chown":
            lines.append(f'chown -R {value} "$new"')
        elif name == "--chmod":
            lines.append(f'chmod {value} "$at"')
    return "\n".join(lines)


def _as_literal(found: re.Match[str]) -> str:
    return f"\\{found[1]}" if found[1] else found[0]


def _evaluating(script: str) -> str:
    """In the shell form, so that the image's own SHELL runs it."""
    return f'eval "$({_printing(script)})"'


def _printing(text: str) -> str:
    """Each line is quoted, so that the builder takes none for a comment or an instruction."""
    lines = text.removesuffix("\n").split("\n")
    return " \\\n".join([r"printf '%s\n'", *(shlex.quote(line) for line in lines)])
