"""What `game.server_cmd` finds as /opt/sforge/game_server_app.py: one game, run by Jericho."""

import argparse
import importlib
from typing import Any

from judge.formats.games import SERVER_PORT
from judge.formats.games.web import Json, JsonServer, Refusal


class _Server(JsonServer):
    def __init__(self, port: int, rom: str) -> None:
        self._make = importlib.import_module("jericho").FrotzEnv
        self._rom = rom
        self._game: Any = None
        self._state: Json = {}
        super().__init__(port)

    def answer(self, method: str, path: list[str], body: Json) -> Json:
        if path == ["health"]:
            return {"ok": True}
        if path == ["new"]:
            return self._new()
        if path == ["step"] and self._game is not None:
            return self._step(body["action"])
        raise Refusal(404, "There is only /health, /new and then /step.")

    def _new(self) -> Json:
        if self._game is not None:
            self._game.close()
        self._game = self._make(self._rom)
        observation, _ = self._game.reset()
        self._state = {
            "observation": observation,
            "score": 0,
            "peak_score": 0,
            "max_score": int(self._game.get_max_score() or 0),
            "done": False,
            "moves": 0,
        }
        return self._state

    def _step(self, action: str) -> Json:
        observation, _, done, _ = self._game.step(action)
        score = int(self._game.get_score())
        self._state |= {
            "observation": observation,
            "score": score,
            "peak_score": max(score, self._state["peak_score"]),
            "done": bool(done),
            "moves": self._state["moves"] + 1,
        }
        return self._state


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--rom", required=True)
    parser.add_argument("--port", type=int, default=SERVER_PORT)
    given, _ = parser.parse_known_args()
    _Server(given.port, given.rom).serve_forever()
