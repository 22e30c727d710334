"""EdgeBench's text adventures. These modules run in sandboxes, on the standard library alone.

The agent talks to `desk`, in its own container, which knows only the moves so far. It submits them,
and in a fresh judge container `replay` plays them to the task's server, which is usually `server`.
"""

RECORD = "sessions.json"
"""The submission: {"sessions": {ID: [ACTION, ...]}, "closing": BOOL}."""
DESK_PORT = 8642
DESK_URL = f"http://127.0.0.1:{DESK_PORT}"
SERVER_PORT = 8000
LENT = "sforge"
"""The folder of hidden/ that becomes /opt/sforge."""
PYTHON = ("/opt/envlab/runtime/python", "-P")
"""EnvLab's own, which every container has."""
