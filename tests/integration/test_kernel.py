"""`envkernel` as Jupyter clients meet it."""

import json
import os
import subprocess
import sys
import textwrap
from contextlib import contextmanager

import pytest
from jupyter_client.manager import start_new_kernel

import envkernel
import judge
from support import BIN, SECRET, events, make_notebook, make_task, query, session_notebook, until

SUBMIT = "open('answer.json', 'w').write('{}'); lab.submit().score"


class Kernel:
    def __init__(self, manager, client):
        self.manager, self.client = manager, client

    def messages(self, code):
        seen = []
        self.client.execute_interactive(textwrap.dedent(code), output_hook=seen.append, timeout=90)
        return seen

    def text(self, code):
        """All that a cell printed, returned or raised."""
        parts = []
        for content in (message["content"] for message in self.messages(code)):
            parts += [content.get("text", ""), content.get("data", {}).get("text/plain", "")]
            parts += [f"{content['ename']}: {content['evalue']}"] if "ename" in content else []
        return "".join(parts)

    def restart(self, now=False):
        self.manager.restart_kernel(now=now)
        self.client.wait_for_ready(60)


@contextmanager
def started(**env):
    manager, client = start_new_kernel(kernel_name="envkernel", env=os.environ | env)
    try:
        yield Kernel(manager, client)
    finally:
        client.stop_channels()
        manager.shutdown_kernel()


@pytest.fixture
def kernel(task):
    with started(ENVLAB_TASK=str(task), SOME_API_KEY=SECRET) as kernel:
        yield kernel


def papermill(notebook, *args, **env):
    command = [BIN / "papermill", notebook, notebook.with_suffix(".out.ipynb"), "-k", "envkernel"]
    return subprocess.Popen(
        [*command, *args], env=os.environ | env, stderr=subprocess.PIPE, text=True
    )


def test_the_kernel_works_in_the_workspace_and_sees_nothing_of_the_host(kernel, task, home):
    assert kernel.text("import os; print(os.getcwd(), open('task.md').read())").split() == [
        *("/workspace", "Guess", "the", "number.")
    ]
    assert kernel.text(f"any(map(os.path.exists, {[str(task), str(home), '/hidden']}))") == "False"
    assert SECRET not in kernel.text("os.environ")


def test_each_tool_is_a_call_a_magic_and_a_command(kernel):
    assert kernel.text(SUBMIT.format(40)) == "2.0"
    assert kernel.text("%submit").startswith("Submission 2: valid, score 2.0\n")
    assert json.loads(kernel.text("!lab submit --json"))["number"] == 3
    assert kernel.text("[(v.number, v['best']) for v in lab.scores()]") == (
        "[(1, True), (2, False), (3, False)]"
    )
    assert kernel.text("%scores").splitlines() == kernel.text("!lab scores").splitlines()
    assert kernel.text("0 < lab.time().left_s < lab.time().limit_s == 3600") == "True"
    assert kernel.text("t = %time\nt.limit_s").endswith(" left of 1:00:00\n3600.0")
    assert kernel.text("t").endswith(" left of 1:00:00")
    assert "left of 1:00:00" in kernel.text("!lab time")


def test_ipythons_own_time_magic_still_works(kernel):
    assert "Wall time" in kernel.text("%time x = sum(range(10))")
    assert "Wall time" in kernel.text("%%time\nx += 1")
    assert kernel.text("def f(y):\n    %time z = y\n    return x\nf(1)").endswith("46")


def test_an_interrupt_stops_the_cell_and_its_children(kernel):
    kernel.text("import subprocess, time; child = subprocess.Popen(['sleep', '600'])")
    kernel.client.execute("print('going', flush=True); time.sleep(600)")
    until(lambda: kernel.client.get_iopub_msg(timeout=30)["msg_type"] == "stream")
    kernel.manager.interrupt_kernel()
    assert kernel.client.get_shell_msg(timeout=30)["content"]["ename"] == "KeyboardInterrupt"
    until(lambda: kernel.text("child.wait()") == "-2")


@pytest.mark.parametrize("now", [False, True])
def test_a_restart_continues_the_run(kernel, now):
    kernel.text("x = 1; " + SUBMIT.format(40))
    before = float(kernel.text("lab.time().left_s"))
    kernel.restart(now)
    assert kernel.text("x").startswith("NameError")
    assert kernel.text("lab.submit().number") == "2"
    assert float(kernel.text("lab.time().left_s")) < before
    (run,) = envkernel.runs()
    assert not events(run.path, "notice")


@pytest.mark.parametrize("now", [True, False])
def test_a_restart_ends_children_that_have_left_the_kernels_group(kernel, now):
    kernel.text("import os; os.system('(setsid sleep 600 &) >/dev/null 2>&1')")
    until(lambda: "sleep" in kernel.text("!cat /proc/[0-9]*/comm"))
    kernel.restart(now)
    assert "sleep" not in kernel.text("!cat /proc/[0-9]*/comm")


def test_a_crashed_kernels_workers_die_with_it(kernel):
    kernel.client.execute("import os, subprocess; subprocess.Popen(['sleep', '600']); os._exit(1)")
    until(lambda: not kernel.manager.is_alive())
    kernel.restart(now=True)
    assert "sleep" not in kernel.text("!cat /proc/[0-9]*/comm")


def test_a_kernel_killed_for_its_memory_restarts_in_a_new_sandbox(tmp_path):
    task = make_task(tmp_path / "task", toml='[environment]\nmemory = "300MB"')
    with started(ENVLAB_TASK=str(task)) as kernel:
        kernel.text(SUBMIT.format(41))
        kernel.client.execute("x = b'x' * 500_000_000")
        until(lambda: not kernel.manager.is_alive())
        kernel.restart(now=True)
        assert kernel.text("lab.submit().score") == "1.0"
    run = envkernel.open_run()
    assert run.status == "finished"
    amount, death = (event["text"] for event in events(run.path, "notice"))
    assert ("300MB was passed by" in amount, "more than 300MB of memory" in death) == (True, True)


def test_a_restart_after_the_deadline_gives_no_new_budget(task):
    with started(ENVLAB_TASK=str(task), ENVLAB_TIME="6s") as kernel:
        until(lambda: not kernel.manager.is_alive())
        with pytest.raises(envkernel.LabError, match=r"time limit|over"):
            kernel.manager.restart_kernel(now=True)
    assert [run.status for run in envkernel.runs()] == ["out_of_time"]


def test_rich_output_reaches_the_client_and_the_record(task):
    code = """
        from IPython.display import HTML, JSON, clear_output
        print("gone"); clear_output()
        display(HTML("<b>old</b>"), display_id=True).update(HTML("<b>new</b>"))
        JSON({"a": [1]})
    """
    with started(ENVLAB_TASK=str(task)) as kernel:
        shown = [message["content"].get("data", {}) for message in kernel.messages(code)]
        assert "<b>old</b>" in [data.get("text/html") for data in shown]
    html, result = session_notebook(envkernel.open_run().path).cells[0].outputs
    assert html.data["text/html"] == "<b>new</b>"
    assert result.data["application/json"] == {"a": [1]}


def test_widgets_talk_both_ways(kernel):
    opened = kernel.messages("import ipywidgets; slider = ipywidgets.IntSlider(3); slider")
    (view,) = [m["content"]["data"] for m in opened if m["msg_type"] == "execute_result"]
    comm_id = view["application/vnd.jupyter.widget-view+json"]["model_id"]
    update = {"comm_id": comm_id, "data": {"method": "update", "state": {"value": 7}}}
    kernel.client.shell_channel.send(kernel.client.session.msg("comm_msg", update))
    assert kernel.text("slider.value") == "7"
    sent = [
        m["content"] for m in kernel.messages("slider.value = 9") if m["msg_type"] == "comm_msg"
    ]
    assert sent[-1]["data"]["state"] == {"value": 9}


def test_a_flood_is_cut_for_the_client_and_its_end_is_kept(kernel):
    text = kernel.text("for _ in range(30_000): print('x' * 999)\nprint('the end')")
    assert "[output cut after 1,048,576 characters]" in text
    assert text.endswith("the end\n")
    assert len(text) < 1_100_000
    pictures = kernel.text("for _ in range(30): display({'text/html': 'x' * 2**20}, raw=True)")
    assert "more than 20MB of rich output" in pictures
    assert kernel.text("print('next')") == "next\n"


def test_fast_output_loses_no_line(kernel):
    assert kernel.text("for n in range(3000): print(n, flush=True)").split() == [
        str(n) for n in range(3000)
    ]


def test_a_kernel_that_sends_nonsense_cannot_damage_the_record(task):
    nonsense = """
        k = get_ipython().kernel
        send = lambda kind, body: type(k.session).__mro__[1].send(
            k.session, k.iopub_socket, kind, body, k.get_parent())
        send("stream", {"name": [], "text": "lone \\udc80"})
        send("display_data", {"data": {"text/plain": 5, "text/html": "ok"}, "metadata": {}})
        send("display_data", {"data": [], "metadata": 3})
        send("error", {"ename": 1})
        send("execute_input", {"code": None})
        for _ in range(6): send("stream", {"name": "stdout", "text": "y" * 2**20})
    """
    with started(ENVLAB_TASK=str(task)) as kernel:
        kernel.messages(nonsense)
        assert kernel.text(SUBMIT.format(42)) == "0.0"
    run = envkernel.open_run()
    assert (run.status, run.best_score) == ("finished", 0)
    assert len(json.dumps(session_notebook(run.path))) < 2_300_000


def test_without_a_task_it_is_a_plain_sandbox(home):
    with started() as kernel:
        assert kernel.text("open('kept', 'w').write('x'); import os; os.getcwd()") == "'/workspace'"
        assert "ENVLAB_TASK=circle-packing" in kernel.text("%submit")
        kernel.restart()
        assert kernel.text("open('kept').read()") == "'x'"
    assert not home.exists()


def test_the_kernel_refuses_to_start_on_the_bare_host():
    done = subprocess.run(
        [sys.executable, "-m", "envkernel.kernel"], capture_output=True, text=True
    )
    assert done.returncode == 1
    assert "only in a sandbox" in done.stderr


class TestBarePapermill:
    def test_several_at_once_are_separate_scored_runs(self, task, tmp_path):
        code = "open('answer.json', 'w').write(str(guess))"
        running = [
            papermill(
                make_notebook(tmp_path / f"{n}.ipynb", code, "%submit", parameters="guess = 0"),
                *("-p", "guess", str(n), "-p", "seed", "5", "-p", "label", "中 文"),
                ENVLAB_TASK=str(task),
            )
            for n in (39, 40)
        ]
        assert [(process.communicate(), process.returncode)[1] for process in running] == [0, 0]
        query = """
            SELECT params->>'guess', params->>'label', seed, best_score, final_score, status, source
            FROM runs JOIN (SELECT run_id, source FROM submissions WHERE number = 1) USING (run_id)
            ORDER BY 1
        """
        assert judge.connect().execute(query).fetchall() == [
            ("39", "中 文", 5, 3, 3, "finished", "agent"),
            ("40", "中 文", 5, 2, 2, "finished", "agent"),
        ]

    def test_a_kernel_that_dies_fails_the_run_and_keeps_its_scores(self, task, tmp_path):
        notebook = make_notebook(tmp_path / "in.ipynb", SUBMIT.format(40), "import os; os._exit(7)")
        process = papermill(notebook, ENVLAB_TASK=str(task))
        assert "The kernel exited with status 7" in process.communicate()[1]
        run = envkernel.open_run()
        assert (run.status, run.best_score, run.final_score) == ("failed", 2, 2)

    @pytest.mark.parametrize(("signal", "status"), [(9, "interrupted"), (2, "stopped")])
    def test_killing_papermill_or_ctrl_c_ends_the_run(self, task, tmp_path, signal, status):
        cells = SUBMIT.format(40), "import time; time.sleep(600)"
        process = papermill(make_notebook(tmp_path / "in.ipynb", *cells), ENVLAB_TASK=str(task))
        run = until(lambda: [run for run in envkernel.runs() if run.best_score])[0]
        process.send_signal(signal)
        process.communicate()
        assert run.wait().status == status

    def test_an_unknown_task_gets_one_message(self, tmp_path):
        process = papermill(make_notebook(tmp_path / "in.ipynb", "1"), ENVLAB_TASK="circle-pakcing")
        stderr = process.communicate()[1]
        assert process.returncode == 2
        assert "Did you mean 'circle-packing'?" in stderr
        assert "Traceback" not in stderr


def test_plain_papermill_takes_the_task_that_a_notebook_remembers(task, tmp_path):
    path = make_notebook(
        tmp_path / "in.ipynb", "open('answer.json', 'w').write('40'); lab.submit()"
    )
    notebook = json.loads(path.read_text())
    notebook["metadata"]["envlab"] = {"task": str(task), "run_id": "long-gone"}
    path.write_text(json.dumps(notebook))
    subprocess.run([BIN / "papermill", path, "out.ipynb"], check=True, capture_output=True)
    assert query("SELECT agent, status, best_score FROM runs") == [("papermill", "finished", 2)]
