"""Small tasks in EdgeBench's format."""

import hashlib

from support import BASE_IMAGE, SECRET, write

ON_THE_BASE = "ARG BASE_IMAGE\nFROM ${BASE_IMAGE}\n"
KEYS = """\
id = "sum"
category = "A key that the format does not have"

[environment]
base = "plain"
cwd = "/srv/sum/"
cpus = 1
memory = "1g"

[judge]
cmd = "python3 /judge/add.py; exit 3"
memory = "512m"
"""
ADD = """\
    import json, os, pathlib

    numbers = [int(path.read_text()) for path in pathlib.Path("terms").rglob("*.txt")]
    metrics = {"terms": len(numbers), "memory": os.environ["SFORGE_MEMORY"]}
    metrics["who"] = os.environ.get("WHO")
    details = [{"name": "sign", "status": "PASSED", "message": "none is negative"}]
    result = {"score": sum(numbers), "valid": min(numbers) >= 0, "metrics": metrics}
    pathlib.Path("/opt/sforge/result.json").write_text(json.dumps(result | {"details": details}))
"""
JERICHO = """\
    class FrotzEnv:
        def __init__(self, rom):
            self.word = open(rom).read().strip()
            self.score = 0

        def reset(self):
            return "You are in a cave.", {}

        def step(self, action):
            self.score += {"dig": 5, "trip": -3, self.word: 50}.get(action, 0)
            return f"You {action}.", 0, action == "leave", {}

        def get_score(self):
            return self.score

        def get_max_score(self):
            return 20

        def close(self):
            pass
"""


def edgebench(suite, more="", keys=KEYS):
    write(suite / "benchmark.toml", 'name = "small"')
    write(suite / "bases/plain/Dockerfile", f"FROM {BASE_IMAGE}\nCOPY motto /etc/")
    write(suite / "bases/plain/motto", "from the base")
    task = suite / "tasks/sum"
    write(task / "task.toml", keys + more)
    write(task / "instruction.md", "Make the sum small.")
    write(task / "environment/terms/a.txt", "40")
    write(task / "environment/Dockerfile", f"{ON_THE_BASE}COPY environment/terms /srv/sum/terms")
    write(task / "judge/add.py", ADD)
    write(task / "judge/Dockerfile", f"{ON_THE_BASE}COPY judge /judge/\nCOPY environment /srv/sum/")
    return task


def adventure(suite):
    more = """
        [submission]
        paths = []
        [score]
        rescale = { kind = "linear", lower = 0, upper = 20 }
        [game]
        server_cmd = "PYTHONPATH=$PYTHONPATH:/judge python3 /opt/sforge/game_server_app.py --rom /judge/rom"
    """  # noqa: E501
    task = edgebench(suite, more)
    write(task / "judge/jericho.py", JERICHO)
    write(task / "judge/rom", SECRET)
    return task


def blob_table(path, text):
    return f'[[blobs]]\npath = "{path}"\nsha256 = "{sha256(text)}"\n'


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()
