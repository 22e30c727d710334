"""JSON over HTTP on the loopback, one request at a time."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

Json = dict[str, Any]

_PATIENCE_S = 10


class Refusal(Exception):
    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status


class JsonServer(HTTPServer):
    request_queue_size = 128

    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)

    def answer(self, method: str, path: list[str], body: Json) -> Json:
        """Raises Refusal."""
        raise NotImplementedError


class _Handler(BaseHTTPRequestHandler):
    server: JsonServer
    timeout = _PATIENCE_S

    def do_GET(self) -> None:
        path = self.path.partition("?")[0].strip("/").split("/")
        status = 200
        try:
            reply = self.server.answer(self.command, path, self._body())
        except Refusal as refusal:
            status = refusal.status
            reply = {"detail": str(refusal)}
        data = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def do_POST(self) -> None:
        self.do_GET()

    def log_message(self, format: str, *args: Any) -> None:
        """Nobody reads a log."""

    def _body(self) -> Json:
        try:
            length = max(0, int(self.headers.get("Content-Length", 0)))
            body = json.loads(self.rfile.read(length) or "{}")
        except (ValueError, RecursionError):
            body = None
        if not isinstance(body, dict):
            raise Refusal(422, "The body must be a JSON object.")
        return body
