"""Small tasks in Harbor's and SForge's formats."""

import json

from support import BASE_IMAGE, write

TESTS = """\
    #!/bin/bash
    right() { [ "$(greet)" = "hello $WHO" ] && [ -L link ] && [ -e given ] && [ ! -e old ] &&
        [ ! -e /etc/issue ] && [ ! -e task.md ] && [ "$(stat -c %u /tmp/owned)" = 7 ]; }
    [ ! -e crash ] || exit 0
    if right; then echo 1; else echo 0; fi > /logs/verifier/reward.txt; exit 3
"""
SOLVE = """\
    printf '#!/bin/sh\\necho hello world\\n' > /usr/local/bin/greet; chmod +x /usr/local/bin/greet
    ln -sf given link; rm old /etc/issue; touch /tmp/owned; chown 7 /tmp/owned
"""


def harbor(folder, toml='[verifier]\nenv = { WHO = "world" }', tests=TESTS):
    write(folder / "instruction.md", "<!-- a canary string -->\n# Greet\nWrite `greet`.")
    write(folder / "task.toml", toml)
    write(
        folder / "environment/Dockerfile", f"FROM {BASE_IMAGE}\nWORKDIR /app\nRUN touch given old"
    )
    write(folder / "tests/test.sh", tests)
    write(folder / "solution/solve.sh", SOLVE)
    return folder


def rewarding(condition):
    """Tests that give 1 if a shell command succeeds."""
    return f"if {condition}; then echo 1; else echo 0; fi > /logs/verifier/reward.txt"


def with_image(task, *lines):
    text = "\n".join([f"FROM {BASE_IMAGE}", "WORKDIR /app", *lines])
    return write(task / "environment/Dockerfile", text).parents[1]


def sforge(folder, **changes):
    write(
        folder / "BENCHMARK.yaml",
        f"name: b\nbase_images:\n  plain:\n    official_image: {BASE_IMAGE}",
    )
    judging = 'echo "CASE a $(cat src/status) score=1"; echo CASE b OK score=1'
    judging += "; echo TOTAL_SCORE $(cat src/t*/* src/n)"
    task = {
        "task_id": "small",
        "base_image": "plain",
        "cwd": "/home/work",
        "submit_paths": ["src/", "absent"],
        "work": {
            "agent_query": "Make n small.",
            "setup_cmds": [
                "mkdir -p /home/work/src; cd /home/work",
                "echo 9 > src/n; echo OK > src/status",
            ],
        },
        "judge": {
            "setup_cmds": ["mkdir -p /home/work", f"echo '{judging}' > /home/work/judge.sh"],
            "eval_cmd": "bash judge.sh",
            "parser": "score_sum",
            "score_direction": "minimize",
        },
    }
    write(folder / "small.json", json.dumps(task | changes))
    return folder


def verdicts(run):
    return [(each["status"], each["score"]) for each in run.submissions]
