"""What the agent of an EdgeBench task is told, and the programs that it finds."""

from judge.formats.edgebench_keys import Config
from judge.formats.games import PYTHON
from judge.formats.judges.edgebench import DETAIL

_SUBMIT = f"""\
#!/bin/sh
usage='usage: sforge-submit [-d | --details] [-l | --list]'
details=
list=
for word; do
    case $word in
        -d | --details) details=yes ;;
        -l | --list) list=yes ;;
        -h | --help) echo "$usage"; exit 0 ;;
        *) echo "sforge-submit: unknown option $word; $usage" >&2; exit 2 ;;
    esac
done
[ -z "$list" ] || exec lab scores
[ -z "$details" ] || exec lab submit
verdict=$(lab submit)
status=$?
printf '%s\\n' "$verdict" | grep -v '^{DETAIL}'
exit $status
"""
_HOW_TO_SUBMIT = """\
Work in `{cwd}`. `sforge-submit` sends {paths} to the judge, and prints the verdict. With `-d`, it \
adds the details, as `lab submit` does. `sforge-submit -l` lists your verdicts. A {better} score \
is better, and your best valid one counts.
"""
_HOW_TO_PLAY = """\
This is a text adventure, which you play over HTTP at the address in `$GAME_SERVER_URL`. Run \
`sforge-game` first: it starts that server in the background, unless it is running.

- `POST /new` starts a session.
- `POST /SESSION_ID/step`, with a body such as `{"action": "open door"}`, makes a move.
- `GET /SESSION_ID/status` gives the session's state.
- `POST /SESSION_ID/close` ends the session, and banks its score.

Replies have `session_id`, `observation`, `score`, `peak_score`, `max_score`, `done` and `moves`. \
Your best closing score counts, and not the peak. A session also closes when the game ends, when \
it has been idle for ten minutes, or when it is the oldest of four. Where the game waits for a \
key, send that key or an empty action. The server submits for you, so you need no `lab submit`.
"""


def brief(instruction: str, config: Config) -> str:
    if config.game.server_cmd:
        return f"{instruction.strip()}\n\n{_HOW_TO_PLAY}"
    paths = ", ".join(f"`{path}`" for path in config.submission.paths)
    if "." in config.submission.paths:
        paths = "that folder"
    better = "higher" if config.score.direction == "maximize" else "lower"
    how = _HOW_TO_SUBMIT.format(cwd=config.environment.cwd, paths=paths, better=better)
    return f"{instruction.strip()}\n\n{how}"


def programs(config: Config) -> dict[str, str]:
    if config.game.server_cmd:
        start = f'exec {" ".join(PYTHON)} -m judge.formats.games.desk "$GAME_FOLDER"'
        return {"sforge-game": f"#!/bin/sh\n{start}\n"}
    return {"sforge-submit": _SUBMIT}
