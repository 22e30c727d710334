"""Small git repositories to optimize."""

import subprocess
from pathlib import Path

import envkernel
from support import SECRET, write

KEY = "dotenv-" + "55e1a9"
LABELS = f"3\n5\n7\n# {SECRET}\n"

FILES = {
    ".gitignore": ".env\n*.log\nbuild/\n",
    "README.md": "Guess the labels.\n",
    "model.py": "GUESS = 0\n",
    "train.py": """\
        import os, random
        from model import GUESS
        random.seed(os.environ["ENVLAB_SEED"])
        noise = random.gauss(0, 0.01)
        open("preds.txt", "w").write(f"{GUESS + noise}\\n" * 3)
    """,
    "eval.py": """\
        labels = [float(line) for line in open("labels.txt") if line[0] != "#"]
        guesses = map(float, open("preds.txt"))
        print("error:", sum(abs(a - b) for a, b in zip(labels, guesses, strict=True)) / 3)
    """,
    "labels.txt": LABELS,
}
APART = {
    "edit": ["model.py", "train.py"],
    "hide": "labels.txt",
    "run": "python train.py",
    "output": "preds.txt",
    "eval": "python eval.py",
    "metric": "error",
    "minimize": True,
}
IMPROVE = "echo 'GUESS = 5' > model.py"


def git(folder, *args, given=None):
    who = "-c", "user.name=Tester", "-c", "user.email=tester@example.org"
    argv = ["git", "-C", folder, *who, "-c", "protocol.file.allow=always", *args]
    return subprocess.run(argv, input=given, capture_output=True, check=True).stdout.decode()


def make_repository(folder, files=FILES):
    """With an ignored .env. A file that is given as bytes is written as it is."""
    for name, content in files.items():
        if isinstance(content, bytes):
            write(folder / name, "").write_bytes(content)
        else:
            write(folder / name, content)
    git(folder, "init", "--quiet", "--initial-branch=main")
    commit(folder)
    write(folder / ".env", KEY)
    return folder


def commit(folder):
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--message", "Start")


def optimize(repository, script, **options):
    """A run whose agent is a shell script."""
    return envkernel.optimize(repository, agent=f"cmd:{script}", **{"repeats": 3, **options})


def flags(options):
    words = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        for each in value if isinstance(value, list) else [value]:
            if each is not None:
                words += [flag] if each is True else [flag, each]
    return words


def everything_in(folder):
    """Each file's bytes, by its path."""
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def verdicts(run):
    return [each for each in run.submissions if each["number"]]
