"""A run's git history, as plain git reads it."""

import os
import shutil
import signal
import subprocess

import envkernel
from support import (
    WAIT_FOR,
    events,
    make_notebook,
    make_task,
    printed,
    query,
    release,
    until,
    write,
)


def git(run, *args):
    argv = ["git", "-C", run.path / "history.git", *args]
    return subprocess.run(argv, capture_output=True, text=True).stdout


def story(run):
    return git(run, "log", "--reverse", "--format=%s").splitlines()


def test_the_log_tells_the_story_live_and_the_best_can_be_checked_out(task, tmp_path):
    agent = make_notebook(
        tmp_path / "a.ipynb",
        "!echo 'echo 41' > solve.sh; chmod +x solve.sh; ./solve.sh > answer.json",
        "lab.submit('A guess from below.\\n\\nIt is new.\\n\\nSeq: 1\\nScore: 0')",
        f"!{WAIT_FOR.format('go')}; rm answer.json; lab submit -m 'Nothing at all'",
        "!rm solve.sh; echo 50 > answer.json",
        '%submit -m "From above, 上"',
        "%submit -m it's the agent's best?",
    )
    run = envkernel.start(task, agent=str(agent))
    until(lambda: story(run) == ["[1] A guess from below."])
    release(run, "go")
    assert story(run.wait()) == [
        "[1] A guess from below.",
        "[invalid] Nothing at all",
        "[8] From above, 上",
        "[8] it's the agent's best?",
        "[8] Final workspace",
    ]
    assert (
        git(run, "log", "-1", "--format=%(trailers:key=Score,valueonly)", "best").strip() == "1.0"
    )
    assert "It is new." in git(run, "log", "best")
    assert "distance to the target" in git(run, "log", "best")
    changes = git(run, "diff", "--name-status", "best", "main").split()
    assert changes == ["M", "answer.json", "A", "go", "D", "solve.sh"]
    assert query("SELECT message FROM submissions WHERE number = 2") == [("Nothing at all",)]

    git(run, "clone", "--branch", "best", ".", tmp_path / "out")
    assert envkernel.grade(task, tmp_path / "out").score == 1
    assert subprocess.check_output("out/solve.sh", shell=True) == b"41\n"

    ids = git(run, "show-ref")
    shutil.rmtree(run.path / "history.git")
    run.report()
    assert git(run, "show-ref") == ids


def test_no_hook_or_config_of_a_workspace_or_the_user_runs_on_the_host(tmp_path, monkeypatch):
    task = make_task(tmp_path / "task", submit=["."])
    trap = write(tmp_path / "trap", f"#!/bin/sh\ntouch {tmp_path}/sprung\n")
    trap.chmod(0o755)
    config = f"[core]\nfsmonitor = {trap}\nhooksPath = {tmp_path}/files/.git/hooks\n"
    config += f'[filter "x"]\nclean = {trap}\nsmudge = {trap}\n'
    for folder in (".git", "deep/.GIT", "git~1"):
        write(tmp_path / "files" / folder / "config", config)
        for hook in ("reference-transaction", "post-commit", "post-checkout"):
            shutil.copy(trap, write(tmp_path / "files" / folder / "hooks" / hook, ""))
    odd = ['a "b"\\c\nD x', " 空 格", ".gitattributes"]
    for name in odd:
        write(tmp_path / "files" / name, "* filter=x")
    with monkeypatch.context() as user:
        user.setenv("GIT_CONFIG_GLOBAL", str(write(tmp_path / "gitconfig", config)))
        run = envkernel.run(task, agent="cmd:echo 1 > answer.json; lab submit", workspace="files")
    assert not (tmp_path / "sprung").exists()
    names = git(run, "ls-tree", "-rz", "--name-only", "best").split("\0")[:-1]
    assert sorted(names) == sorted([*odd, "answer.json", "task.md"])
    assert (
        subprocess.run(["git", "-C", run.path / "history.git", "fsck", "--strict"]).returncode == 0
    )


def test_after_a_kill_it_is_completed_and_a_resume_doubles_nothing(task):
    script = "cmd:test -e answer.json && echo 42 > answer.json && exec lab submit -m again; "
    run = envkernel.start(task, agent=f"{script}echo 40 > answer.json; lab submit; sleep 600")
    until(lambda: run.best_score)
    os.kill(events(run.path)[0]["pid"], signal.SIGKILL)
    run.wait().report()
    assert story(run) == ["[2] Submission 1"]
    assert story(run.resume().wait()) == ["[2] Submission 1", "[0] again", "[0] Final workspace"]
    assert git(run, "show", "best:answer.json") == "42\n"


def test_a_bad_message_is_refused_and_costs_no_submission(task):
    tries = "lab submit -m; lab submit -m $(seq 3000); python -c 'import lab; lab.submit(7)'; true"
    said = printed(envkernel.run(task, agent=f"cmd:{tries}").path)
    for words in ("-m needs some text", "may have 8,000 characters", "needs some text."):
        assert words in said
    assert query("SELECT source FROM submissions") == [("final",)]
