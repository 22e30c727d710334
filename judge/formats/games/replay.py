"""Start a game's server, play each list of moves on stdin, and write where each one ends.

Usage: replay SERVER_CMD RESULT_FILE
"""

import json
import subprocess
import sys
import time
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from judge.formats.games import SERVER_PORT

_TO_START_S = 60
_BETWEEN_TRIES_S = 0.02


def main(server_cmd: str, result: str) -> None:
    sessions = json.load(sys.stdin)
    server = subprocess.Popen(["bash", "-c", server_cmd], stdin=subprocess.DEVNULL)
    try:
        _await_health(server)
        Path(result).write_text(json.dumps([_play(moves) for moves in sessions]))
    finally:
        server.kill()


def _await_health(server: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + _TO_START_S
    while not server.poll() and time.monotonic() < deadline:
        try:
            _ask("GET", "/health", None)
            return
        except OSError:
            time.sleep(_BETWEEN_TRIES_S)
    sys.exit(f"game.server_cmd did not answer on port {SERVER_PORT}.")


def _play(moves: list[str]) -> Any:
    state = _ask("POST", "/new", "{}")
    for action in moves:
        if state["done"]:
            break
        state = _ask("POST", "/step", json.dumps({"action": action}))
    return state


def _ask(method: str, path: str, body: str | None) -> Any:
    connection = HTTPConnection("127.0.0.1", SERVER_PORT)
    try:
        connection.request(method, path, body, {"Content-Type": "application/json"})
        reply = connection.getresponse()
        if reply.status != 200:
            raise OSError(f"The game's server answered {path} with status {reply.status}.")
        return json.load(reply)
    finally:
        connection.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
