"""Messages between people and a session."""

import fcntl
import json
import os
import pty
import re
import struct
import subprocess
import termios
from contextlib import suppress

import pytest

import envkernel
from scripted import Reply
from support import (
    BIN,
    WAIT_FOR,
    envlab,
    envlab_json,
    make_notebook,
    printed,
    query,
    refusal,
    release,
    until,
    working_on,
)


def test_a_question_gets_its_answer_and_the_run_counts_as_helped(task):
    run = envkernel.start(task, agent="cmd:lab ask --json --timeout 5m Which number?")
    until(lambda: run.messages)
    assert envlab("say", run.id, "Try", "42", "--wait", "30s").stdout == "Delivered.\n"
    assert json.loads(printed(run.wait().path))["answer"] == "Try 42"
    assert query("SELECT author, text, question FROM messages ORDER BY seq") == [
        ("agent", "Which number?", True),
        ("human", "Try 42", False),
    ]
    assert query("SELECT helped FROM leaderboard") == [(True,)]
    assert re.search(r"human +delivered +Try 42", envlab("show").stdout)


def test_a_question_that_nobody_answers_does_not_hang_a_run(task, tmp_path):
    cells = ["print(lab.ask('Anyone?', timeout=0.2).answer)", "%say Going on", "%inbox"]
    run = envkernel.run(task, agent=make_notebook(tmp_path / "a.ipynb", *cells))
    assert printed(run.path) == "None\nSent.\nNo new messages.\n"
    assert (run.status, run.summary()["helped"]) == ("finished", False)


def test_the_inbox_gives_each_message_once(task):
    run = envkernel.start(task, agent=f"cmd:{WAIT_FOR.format('go')}; lab inbox; lab inbox")
    assert [run.say(text) for text in ("One", "Two")] == [False, False]
    release(run, "go")
    assert printed(run.wait().path).splitlines() == [
        "The researcher says: One",
        "The researcher says: Two",
        "No new messages.",
    ]


def test_a_scaffold_with_a_model_finds_the_deadlines_warning_in_its_inbox(task, model):
    agent = "cmd:until lab inbox | grep nearly; do sleep 0.1; done"
    run = envkernel.run(task, agent=agent, model="openai/m", time=8)
    assert "Time is nearly up" in printed(run.path)


def test_an_answer_reaches_a_model_that_asked_exactly_once(task, model):
    model.replies = [Reply(shell="lab ask Which number?")]
    run = envkernel.start(task, model="openai/m", params={"keep_going": False})
    until(lambda: any(message["question"] for message in run.messages))
    assert run.say("Try 42", wait=30)
    run.wait()
    assert model.requests[-1].conversation.count("Try 42") == 1


def test_a_message_that_cannot_be_sent_says_why(task):
    run = envkernel.start(task, agent="cmd:sleep 600")
    assert "needs some text" in refusal("say", run.id, " ")
    assert "8,000 characters" in refusal("say", run.id, "x" * 8001)
    assert "Did you mean 'main'?" in refusal("say", run.id, "Hi", "--session", "mian")
    assert "is not running" in envlab("say", run.stop().id, "Hi", status=1).stderr
    assert run.messages == []


@pytest.mark.parametrize("leave", [b"\x04", b"\x03"], ids=["Ctrl-D", "Ctrl-C"])
def test_watch_shows_the_work_sends_what_is_typed_and_leaves_the_run_going(task, leave):
    script = r"printf '\e]0;title\a'; lab ask --timeout 5m Which?; echo 40 >answer.json; lab submit"
    run = envkernel.start(task, agent=f"cmd:{script}; sleep 600")
    ours, theirs = pty.openpty()
    fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("4H", 40, 120, 0, 0))
    os.set_blocking(ours, False)
    screen = bytearray()

    def shows(text):
        with suppress(BlockingIOError):
            screen.extend(chunk := os.read(ours, 1 << 16))
            if b"\x1b[6n" in chunk:  # A terminal tells where its cursor is.
                os.write(ours, b"\x1b[5;1R")
        return text in screen

    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(
        [BIN / "envlab", "watch"], **streams, env=os.environ | {"TERM": "xterm"}
    ) as watch:
        try:
            until(lambda: shows(b"agent asks") and shows(b"Ctrl-D leaves"))
            os.write(ours, "试试 40\r".encode())
            until(lambda: shows(b"delivered") and shows(b"submission 1"))
            os.write(ours, leave)
            until(lambda: shows(b"Best score"))
            assert watch.wait() == 0
        finally:
            watch.kill()
    assert b"\x1b]0;" not in screen
    assert (run.status, run.messages[-1]["text"]) == ("running", "试试 40")
    run.stop()


def test_watch_without_a_terminal_follows_to_the_end(task):
    run = envkernel.start(task, agent="cmd:lab ask --timeout 5m Which?")
    working_on(run, "lab ask")
    command = [BIN / "envlab", "watch", "--json"]
    done = subprocess.run(command, input="@main Try 42\n", capture_output=True, text=True)
    assert json.loads(done.stdout)["status"] == "finished"
    assert "The researcher says: Try 42" in done.stderr
    assert envlab_json("watch")["helped"]


def test_a_question_mark_ends_a_question_and_elsewhere_still_asks_for_help(task, tmp_path):
    cells = ["%say Which one?", "sent = %say Or this?", "!lab say Or that?", "nothing?"]
    run = envkernel.run(task, agent=make_notebook(tmp_path / "agent.ipynb", *cells))
    assert [message["text"] for message in run.messages] == ["Which one?", "Or this?", "Or that?"]
    assert "`nothing` not found" in printed(run.path)
