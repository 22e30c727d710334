"""Whole runs, through the Python API."""

import json
import os

import nbformat
import numpy as np
import pytest

import envkernel
import judge
from support import (
    NEAREST,
    SECRET,
    command_of,
    descendants,
    events,
    make_notebook,
    make_task,
    printed,
    session_notebook,
    until,
    write,
)


def guesses(*answers):
    return "cmd:" + "; ".join(f"echo {answer} > answer.json; lab submit" for answer in answers)


def verdicts(run):
    return [(s["source"], s["status"], s["score"]) for s in run.submissions]


def test_a_run_keeps_best_and_final_apart_and_records_how_to_repeat_it(task, home):
    agent = guesses("NaN", 40, 41, 30) + "; echo 37 > answer.json; echo $ENVLAB_SEED $ENVLAB_PARAMS"
    run = envkernel.run(task, agent=agent, seed=np.int64(7), params={"depth": 3}, time="5m")

    assert (run.status, run.best_score, run.final_score) == ("finished", 1, 5)
    assert verdicts(run) == [
        ("agent", "invalid", None),
        *(("agent", "valid", score) for score in (2, 1, 12)),
        ("final", "valid", 5),
    ]
    assert printed(run.path).endswith('7 {"depth": 3}\n')
    row = run.summary()
    sandbox = os.environ.get("ENVLAB_SANDBOX", "bwrap")
    assert (row["seed"], row["sandbox"], len(row["task_digest"])) == (7, sandbox, 64)
    assert row["params"] == {"depth": 3, "time": 300, "sandbox": sandbox}
    assert row["versions"]["nbformat"] == nbformat.__version__
    assert row["versions"][sandbox].startswith(("bubblewrap", "Docker"))
    protocol = nbformat.read(run.path / "run.ipynb", as_version=4)
    assert protocol.metadata.papermill.parameters["seed"] == 7
    assert {cell.metadata.papermill.status for cell in protocol.cells} == {"completed"}
    assert (run.path / "supervisor.log").read_text() == ""
    assert (run.path / "report.html").exists()
    assert (home / "scores.duckdb").exists()


def test_the_deadline_kills_the_whole_tree_and_then_grades(task):
    stubborn = "setsid sh -c 'trap \"\" TERM; while :; do date +%N > beat; sleep 0.01; done' &"
    run = envkernel.run(task, agent=f"cmd:echo 40 > answer.json; {stubborn} sleep 600", time=6)
    assert (run.status, run.best_score, run.final_score) == ("out_of_time", None, 2)
    living = filter(None, map(command_of, descendants()))
    assert not [command for command in living if "supervisor" not in str(command)]
    (final,) = events(run.path, "submitted")
    assert final["elapsed_s"] >= 6
    assert events(run.path, "action_ended")[0]["status"] == "killed"


def test_a_limit_too_short_to_start_in_is_a_normal_end(task):
    assert envkernel.run(task, agent="cmd:true", time="1ms").status == "out_of_time"


def test_a_submission_sent_in_time_is_graded_after_the_end(tmp_path):
    slow = "import time\ndef evaluate(s): time.sleep(2); return s.json('answer.json')"
    run = envkernel.start(make_task(tmp_path / "task", slow), agent=guesses(5))
    until(lambda: events(run.path, "submitted"))
    run.stop()
    assert (run.status, run.best_score, run.final_score) == ("stopped", 5, 5)


def test_a_submission_is_frozen_before_it_is_graded(tmp_path):
    slow = "import time\ndef evaluate(s): time.sleep(1); return s.json('answer.json')"
    agent = "cmd:echo 1 > answer.json; lab submit & until [ -e go ]; do sleep .02; done; "
    run = envkernel.start(
        make_task(tmp_path / "task", slow), agent=agent + "echo 2 > answer.json; wait"
    )
    until(lambda: events(run.path, "submitted"))
    write(run.path / "sessions/main/workspace/go", "")
    assert verdicts(run.wait()) == [("agent", "valid", 1), ("final", "valid", 2)]


def test_submissions_that_queue_are_frozen_on_arrival(tmp_path):
    slow = "import time\ndef evaluate(s): time.sleep(1.5); return s.json('answer.json')"
    step = "echo {0} > answer.json; lab submit & until [ -e {0} ]; do sleep .01; done; "
    agent = "cmd:" + "".join(map(step.format, (1, 9, 2))) + "sleep 600"
    run = envkernel.start(make_task(tmp_path / "task", slow), agent=agent)
    for count, answer in enumerate("192", 1):
        until(lambda count=count: len(events(run.path, "submitted")) == count)
        write(run.path / "sessions/main/workspace" / answer, "")
    assert [submission["score"] for submission in run.stop().submissions] == [1, 9, 2, 2]


def test_a_slow_import_does_not_count_against_the_judges_time(tmp_path):
    slow = "import time\ntime.sleep(2.5)\ndef evaluate(s): return 1"
    task = make_task(tmp_path / "task", slow, '[judge]\ntimeout = "2s"')
    run = envkernel.run(task, agent=guesses(1))
    assert verdicts(run) == [("agent", "valid", 1), ("final", "valid", 1)]


def test_feedback_may_quote_any_submitted_text(tmp_path):
    echo = "import judge\ndef evaluate(s): return judge.Score(1, s.json('answer.json'))"
    run = envkernel.run(make_task(tmp_path / "task", echo), agent=guesses("""'"a\\ud800"'"""))
    assert (run.status, printed(run.path).splitlines()[1]) == ("finished", "a?")


def test_every_verdict_has_a_fresh_sandbox(tmp_path):
    counting = """
        import os
        calls = []
        def evaluate(submission):
            calls.append(open(f"/dev/shm/{len(os.listdir('/dev/shm'))}", "w"))
            return len(calls) + len(os.listdir("/dev/shm"))
    """
    run = envkernel.run(make_task(tmp_path / "task", counting), agent=guesses(1, 1, 1))
    assert [submission["score"] for submission in run.submissions] == [2, 2, 2, 2]


def test_the_agent_never_hears_why_the_judge_failed(tmp_path):
    crash = "def evaluate(s): print(t := open('secret.txt').read()); raise ValueError(t)"
    agent = guesses(1) + "; lab submit --json; lab scores --json"
    run = envkernel.run(make_task(tmp_path / "task", crash), agent=agent)
    assert (run.status, run.best_score, run.final_score) == ("finished", None, None)
    assert SECRET in run.submissions[0]["detail"]
    assert "The judge failed" in printed(run.path)
    assert SECRET not in printed(run.path) + json.dumps(session_notebook(run.path))


def test_editing_the_task_does_not_change_a_run_but_regrade_shows_it(task):
    agent = "cmd:until [ -e go ]; do sleep .02; done; " + guesses(40, 41)[4:]
    run = envkernel.start(task, agent=agent)
    write(task / "hidden/evaluate.py", NEAREST.replace("42", "40"))
    write(until(lambda: list(run.path.glob("sessions/main/workspace")))[0] / "go", "")
    assert run.wait().best_score == 1
    ledger = (run.path / "events.jsonl").read_bytes()

    again = run.regrade()
    assert again.task_changed
    assert [(old.verdict.score, new.score) for old, new in again.differences] == [(2, 0)]
    assert json.loads(again.path.read_text())["regraded"] == 3
    assert (run.path / "events.jsonl").read_bytes() == ledger


def test_parallel_and_garbled_requests_harm_nothing(task):
    script = """
        import socket, lab
        from concurrent.futures import ThreadPoolExecutor
        for junk in (b"\\xff\\n", b"[]\\n", b'{"op": "stop"}\\n', b"[" * 9999 + b"\\n",
                     b'{"op": "submit", "source": "human"}\\n'):
            with socket.socket(socket.AF_UNIX) as client:
                client.connect("/run/envlab/lab")
                client.sendall(junk)
                assert b"one short JSON line" in client.recv(999)
        open("answer.json", "w").write("40")
        print(sorted(ThreadPoolExecutor(8).map(lambda _: lab.submit().number, range(8))))
    """
    write(task / "public/script.py", script)
    run = envkernel.run(task, agent="cmd:python script.py")
    assert printed(run.path) == "[1, 2, 3, 4, 5, 6, 7, 8]\n"


def test_endless_output_is_cut_and_the_deadline_still_holds(task):
    run = envkernel.run(task, agent="cmd:yes", time=6)
    assert run.status == "out_of_time"
    assert "[output cut after 1,048,576 characters]" in printed(run.path)
    assert (run.path / "events.jsonl").stat().st_size < 2_000_000


def test_a_command_that_fails_fails_the_run_and_keeps_its_scores(task):
    run = envkernel.run(task, agent=guesses(40) + "; echo no such luck >&2; exit 3")
    assert (run.status, run.best_score, run.final_score) == ("failed", 2, 2)
    assert run.summary()["reason"] == "The command exited with status 3.\nno such luck"


def test_a_run_can_start_from_a_folder_or_another_run(task, tmp_path):
    write(task / "public/answer.json", "0")
    write(tmp_path / "mine/answer.json", "39")
    link = f"cmd:ln -s {task}/hidden/secret.txt stolen"
    first = envkernel.run(task, agent=link, workspace=tmp_path / "mine")
    second = envkernel.run(task, agent="cmd:ls; cat stolen 2>/dev/null; true", workspace=first)
    assert (first.final_score, second.final_score) == (3, 3)
    assert printed(second.path).split() == ["answer.json", "stolen", "task.md"]
    assert (second.path / "sessions/main/workspace/stolen").is_symlink()


def test_a_session_finds_no_hidden_file_by_searching(task):
    write(task / "solution/answer.json", f'"{SECRET}"')
    search = "find / -path /proc -prune -o \\( -name secret.txt -o -name answer.json -o -name "
    search += "events.jsonl -o -name envlab.toml \\) -print 2>/dev/null; echo searched"
    assert printed(envkernel.run(task, agent=f"cmd:{search}").path) == "searched\n"


class TestNotebookAgent:
    def test_it_gets_its_parameters_and_is_recorded_as_a_notebook(self, task, tmp_path):
        cells = "print(seed, label)", "open('answer.json', 'w').write(str(guess))\nlab.submit()"
        path = make_notebook(tmp_path / "my {agent}.ipynb", *cells, parameters="guess = 0")
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\\n", b"\\r\\n"))
        run = envkernel.run(task, agent=path, seed=3, params={"guess": 40, "label": '中"文'})
        assert (run.status, run.best_score) == ("finished", 2)

        notebook = session_notebook(run.path)
        _, injected, first, second, verdict, *_ = notebook.cells
        assert "guess = 40" in injected.source
        assert first.outputs[0].text == '3 中"文\n'
        assert "valid, score 2.0" in second.outputs[0].data["text/plain"]
        assert verdict.source.startswith("**Submission 1**")
        rows = judge.connect().execute("SELECT author, status, output FROM actions ORDER BY seq")
        assert rows.fetchall()[2] == ("agent", "ok", '3 中"文\n')

    @pytest.mark.parametrize(
        ("cell", "reason"),
        [
            ("1 / 0", "agent.ipynb: cell 2 raised ZeroDivisionError: division by zero"),
            (
                "import os; os.kill(os.getpid(), 9)",
                "agent.ipynb: The kernel was killed by SIGKILL.",
            ),
        ],
    )
    def test_a_failure_is_named_and_loses_nothing(self, task, tmp_path, cell, reason):
        cells = "open('answer.json', 'w').write('40'); lab.submit()", cell, "print('never')"
        run = envkernel.run(
            task, agent=make_notebook(tmp_path / "agent.ipynb", *cells), params={"x": 1}
        )
        assert (run.status, run.best_score, run.final_score) == ("failed", 2, 2)
        assert run.summary()["reason"] == reason
        assert "never" not in json.dumps(session_notebook(run.path))

    def test_the_seed_does_not_replace_a_function_of_that_name(self, task, tmp_path):
        cells = "seed(1); print('ok')"
        path = make_notebook(tmp_path / "a.ipynb", cells, parameters="from random import seed")
        assert printed(envkernel.run(task, agent=path).path) == "ok\n"

    def test_the_last_state_of_a_display_is_recorded(self, task, tmp_path):
        updates = "shown = display(0, display_id=True)\nfor n in range(5300): shown.update(n)"
        frames = "for n in range(3): display(n, display_id='x', clear=True)"
        run = envkernel.run(task, agent=make_notebook(tmp_path / "a.ipynb", updates, frames))
        first, second, *_ = session_notebook(run.path).cells
        assert [output.data["text/plain"] for output in first.outputs] == ["5299"]
        assert [output.data["text/plain"] for output in second.outputs] == ["2"]

    def test_output_from_before_the_deadline_is_kept(self, task, tmp_path):
        cell = "import time\nprint('working')\ntime.sleep(600)"
        run = envkernel.start(task, agent=make_notebook(tmp_path / "agent.ipynb", cell))
        until(lambda: printed(run.path))
        assert run.stop().status == "stopped"
        assert session_notebook(run.path).cells[0].outputs[0].text == "working\n"

    def test_files_in_the_workspace_cannot_stop_the_kernel_but_can_be_imported(
        self, task, tmp_path
    ):
        write(task / "public/zmq.py", "raise SystemExit")
        write(task / "public/mine.py", "value = 5")
        notebook = make_notebook(tmp_path / "agent.ipynb", "import mine; print(mine.value)")
        assert printed(envkernel.run(task, agent=notebook).path) == "5\n"
