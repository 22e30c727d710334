"""EdgeBench's games: the submitted moves are played again, in a fresh judge container."""

import json
from dataclasses import dataclass
from typing import Any

from judge.evaluator import Invalid, Score, Submission
from judge.formats.games import LENT, PYTHON, RECORD
from judge.formats.judges.edgebench import FOLDER, RESULT, scored
from judge.formats.judges.rescale import Spec

_FIELDS = ("observation", "score", "peak_score", "max_score", "done", "moves")
_MOST_SESSIONS = 4
_LONGEST_ACTION = 1000
_LONGEST_STATE = 15_000
"""As JSON. Feedback that is much longer would be cut in the middle."""
_EXAMPLE = '{"sessions": {"a": ["look", "north"]}, "closing": true}'


@dataclass
class Evaluator:
    server_cmd: str
    timeout: float
    direction: str
    scale: Spec | None

    def __call__(self, submission: Submission) -> Score:
        """The last line of the feedback is the game's state, as JSON."""
        sessions, closing = _read(submission)
        ran = submission.run(
            [*PYTHON, "-m", "judge.formats.games.replay", self.server_cmd, RESULT],
            json.dumps(sessions),
            self.timeout,
            lend={FOLDER: LENT},
            read=[RESULT],
        )
        if RESULT not in ran.files:
            raise RuntimeError(f"The game could not be played: {ran.stderr[-2000:]}")
        choose = max if self.direction == "maximize" else min
        state = choose(json.loads(ran.files[RESULT]), key=lambda each: each["score"])
        if not closing and not state["done"]:
            raise Invalid(f"The session is still open.\n{_shown(state)}")
        return scored(state["score"], self.direction, self.scale, _shown(state), {})


def _read(submission: Submission) -> tuple[list[list[str]], bool]:
    match submission.json(RECORD):
        case {"sessions": dict(named), "closing": bool(closing)} if len(named) <= _MOST_SESSIONS:
            sessions = list(named.values())
        case _:
            raise Invalid(f"{RECORD} must be like {_EXAMPLE}")
    if not sessions:
        raise Invalid("no session has been played")
    for moves in sessions:
        if not isinstance(moves, list) or not all(map(_is_an_action, moves)):
            raise Invalid(f"an action is one line of at most {_LONGEST_ACTION:,} characters")
    return sessions, closing


def _is_an_action(action: object) -> bool:
    if not isinstance(action, str) or len(action) > _LONGEST_ACTION:
        return False
    return not any(each in "\0\n" or "\ud800" <= each <= "\udfff" for each in action.rstrip("\n"))


def _shown(state: dict[str, Any]) -> str:
    shown = {name: state[name] for name in _FIELDS}
    while len(text := json.dumps(shown)) > _LONGEST_STATE and shown["observation"]:
        shown["observation"] = shown["observation"][: len(shown["observation"]) * 3 // 4]
    return text
