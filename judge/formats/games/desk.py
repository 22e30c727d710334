"""The server that the agent plays against. It holds no part of the game, and asks the judge.

Usage: desk WORKING_FOLDER
"""

import errno
import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from judge.files import write_atomically
from judge.formats.games import DESK_PORT, DESK_URL, RECORD
from judge.formats.games.web import Json, JsonServer, Refusal

_MOST_OPEN = 3
_IDLE_S = 600
_BEST = "best"
"""In the record, the best session that has closed."""


@dataclass
class _Session:
    moves: list[str]
    state: Json = field(default_factory=dict)
    used_at: float = field(default_factory=time.monotonic)


class Desk(JsonServer):
    """Between requests the record has every open session, so that the run's end closes them."""

    def __init__(self, port: int, folder: Path) -> None:
        super().__init__(port)
        self._record = folder / RECORD
        self._open: dict[str, _Session] = {}
        self._best: list[str] | None = None
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            earlier = json.loads(self._record.read_text())["sessions"]
            self._best = earlier.pop(_BEST, None)
            self._open = {name: _Session(list(moves)) for name, moves in earlier.items()}

    def answer(self, method: str, path: list[str], body: Json) -> Json:
        try:
            match method, *path:
                case "POST", "new":
                    return self._new()
                case "POST", name, "step":
                    return self._step(name, body.get("action"))
                case "GET", name, "status":
                    return self._status(name)
                case "POST", name, "close":
                    return self._close(name)
        finally:
            self._rest()
        raise Refusal(404, "Use POST /new, POST /ID/step, GET /ID/status or POST /ID/close.")

    def service_actions(self) -> None:
        for name, session in list(self._open.items()):
            if time.monotonic() - session.used_at > _IDLE_S:
                with suppress(Refusal):
                    self._close(name)
                self._rest()

    def _new(self) -> Json:
        if len(self._open) >= _MOST_OPEN:
            self._close(next(iter(self._open)))
        return self._advance(os.urandom(6).hex(), [])

    def _step(self, name: str, action: object) -> Json:
        session = self._session(name)
        if not isinstance(action, str):
            raise Refusal(422, 'The body must be like {"action": "look"}.')
        return self._advance(name, [*session.moves, action])

    def _status(self, name: str) -> Json:
        session = self._session(name)
        state = session.state or self._advance(name, session.moves)
        return state | {"session_id": name, "observation": ""}

    def _close(self, name: str) -> Json:
        state = self._submit(name, self._session(name).moves, closing=True)
        del self._open[name]
        return state | {"observation": "", "done": True, "final_score": state["score"]}

    def _advance(self, name: str, moves: list[str]) -> Json:
        state = self._submit(name, moves, closing=False)
        self._open[name] = _Session(moves, state)
        if state["done"]:
            del self._open[name]
        return state

    def _session(self, name: str) -> _Session:
        if name not in self._open:
            raise Refusal(404, f"There is no open session {name}. Start one with POST /new.")
        self._open[name].used_at = time.monotonic()
        return self._open[name]

    def _submit(self, name: str, moves: list[str], closing: bool) -> Json:
        self._write({name: moves}, closing)
        done = subprocess.run(["lab", "submit", "--json"], capture_output=True, text=True)
        verdict = json.loads(done.stdout or "{}")
        if verdict.get("status") == "refused":
            raise Refusal(429, verdict["feedback"])
        try:
            state: Json = json.loads(verdict["feedback"].rpartition("\n")[2])
        except (KeyError, ValueError):
            reason = verdict.get("feedback") or done.stderr or "This run gives no feedback."
            raise Refusal(502, f"The move was not made. {reason}") from None
        if verdict["best"]:
            self._best = moves
        return {"session_id": name, **state}

    def _rest(self) -> None:
        sessions = {name: session.moves for name, session in self._open.items()}
        if self._best is not None:
            sessions[_BEST] = self._best
        self._write(sessions, closing=True)

    def _write(self, sessions: dict[str, list[str]], closing: bool) -> None:
        write_atomically(self._record, json.dumps({"sessions": sessions, "closing": closing}))


def main(folder: str) -> None:
    """Returns once the server listens, and leaves it running."""
    try:
        desk = Desk(DESK_PORT, Path(folder))
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        print(f"The game server is running already, at {DESK_URL}")
        return
    if os.fork():
        print(f"The game server is at {DESK_URL}")
        return
    os.setsid()
    nothing = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(nothing, stream)
    desk.serve_forever()


if __name__ == "__main__":
    main(*sys.argv[1:])
