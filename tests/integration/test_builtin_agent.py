"""What `builtin` has beyond the other model agents."""

import json
import os
import re

import pytest

import envkernel
from envkernel.agents.builtin.tools import fenced_cells
from scripted import Reply, cell, guess, shell
from support import WAIT_FOR, events, query, release, session_notebook, until, working_on

PICTURE = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="  # noqa: E501
SHOW = f"display({{'image/png': '{PICTURE}', 'text/plain': 'a dot'}}, raw=True)"
WIRES = {
    "messages": ("anthropic/m", {}),
    "chat": ("openai/m", {}),
    "responses": ("openai/m", {"api": "responses"}),
}


def run(task, wire="chat", **params):
    name, api = WIRES[wire]
    return envkernel.run(task, model=name, params={"keep_going": False, **api, **params})


@pytest.mark.parametrize("wire", WIRES)
def test_cells_share_a_kernel_and_the_model_sees_their_pictures(model, task, wire):
    model.replies = [cell(f"x = 42; {SHOW}"), cell("1 / 0"), cell("!echo {x} > answer.json")]
    done = run(task, wire, temperature=0.3, effort="high")
    assert (done.status, done.final_score) == ("finished", 0)
    first, second, third, _ = model.requests
    assert (first.tools, first.body["temperature"]) == (["run_cell", "shell", "edit_file"], 0.3)
    assert '"high"' in json.dumps(first.body)
    assert PICTURE in second.conversation.rpartition("a dot")[2]
    assert "ZeroDivisionError" in third.conversation
    assert session_notebook(done.path).cells[1].outputs[0].data["image/png"] == PICTURE


@pytest.mark.parametrize("wire", WIRES)
@pytest.mark.parametrize("keep", [True, False])
def test_earlier_reasoning_is_kept_or_dropped(model, task, wire, keep):
    model.replies = [Reply(shell="true", reasoning="An early thought"), Reply(shell="true")]
    run(task, wire, keep_reasoning=keep)
    assert ("An early thought" in model.requests[-1].conversation) == keep


def test_a_model_that_takes_neither_tools_nor_pictures_works_through_fences(model, task):
    def picky(request):
        if request.tools:
            return Reply("this model does not support tools", status=400)
        if "image_url" in request.conversation:
            return Reply("image input is not supported", status=500)
        return script.pop(0)

    script = [
        Reply(f"Look:\n```python\n{SHOW}\n```"),
        Reply("```bash\necho 42 > answer.json\nlab submit\n```\n```json\n[not code]\n```"),
        Reply("Done."),
    ]
    model.otherwise = picky
    assert run(task).best_score == 0
    assert query("SELECT count(*) FROM actions") == [(2,)]


@pytest.mark.parametrize("wire", WIRES)
def test_malformed_replies_are_survived(model, task, wire):
    model.replies = [
        Reply(calls=[("run_cell", '{"code": ')]),
        Reply(calls=[("run_cell", "[1]"), ("fly", {}), ("run_cell", {"code": 7})]),
        Reply(raw=b"not json"),
        Reply(raw=b'{"choices": [], "content": 3, "output": null}'),
        cell("print('\ud800')", timeout="soon"),
        guess(42),
    ]
    done = run(task, wire)
    assert (done.status, done.best_score) == ("finished", 0)
    assert model.requests[2].conversation.count("is not valid") == 4
    assert (done.path / "supervisor.log").read_text() == ""


def test_a_slow_cell_is_interrupted_and_a_stubborn_one_is_killed(model, task):
    deaf = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN); time.sleep(600)"
    model.replies = [
        cell("import time; kept = 'still ' + 'here'; time.sleep(600)"),
        cell("print(kept)", timeout=60),
        cell(deaf),
        guess(42),
    ]
    assert run(task, cell_timeout=2).best_score == 0
    interrupted, kept, killed = (request.conversation for request in model.requests[1:4])
    assert "interrupted after 2s" in interrupted
    assert "still here" in kept
    assert "The next cell gets a new kernel" in killed


def test_the_record_keeps_the_output_and_apart_from_it_what_was_shown(model, task):
    model.replies = [cell("print('a' * 50_000 + 'mid' + 'dle' + 'z' * 50_000)")]
    done = run(task)
    assert "middle" in "".join(event["text"] for event in events(done.path, "output"))
    ((shown,),) = ([event["text"]] for event in events(done.path, "shown"))
    assert ("middle" in shown, "left out" in shown) == (False, True)
    assert json.dumps(shown)[1:-1] in model.requests[1].conversation


@pytest.mark.parametrize("told", [True, False], ids=["size given", "size found by a refusal"])
def test_the_context_is_compacted_so_that_work_goes_on(model, task, told):
    def small(request):
        if len(request.conversation) > 14_000:
            return Reply("This exceeds the context length", status=400)
        if "will be replaced by a summary" in request.conversation:
            return Reply("I have counted herons.")
        return script.pop(0)

    script = [*[cell("print('x' * 900)")] * 40, guess(42), Reply("Done.")]
    model.otherwise = small
    done = run(task, **({"context": 4000} if told else {}))
    assert (done.status, done.best_score) == ("finished", 0)
    for text in ("Guess the number.", "I have counted herons."):
        assert model.requests[-1].conversation.count(text) == 1
    if told:
        assert max(len(request.conversation) for request in model.requests) <= 14_000


def test_an_agent_may_wait_through_many_turns_for_a_job_in_the_background(model, task):
    model.replies = [cell("x = 1"), *[Reply("Waiting.")] * 5, guess(42)]
    started = envkernel.start(task, model="openai/m")
    until(lambda: started.best_score == 0 or started.status != "running")
    assert (started.stop().status, started.best_score) == ("stopped", 0)


def test_a_picture_that_the_provider_refuses_is_dropped_for_good(model, task):
    refusal = Reply("At least one of the image dimensions exceed max allowed size", status=400)
    model.replies = [cell(SHOW), refusal, Reply("No key", status=401)]
    done = run(task)
    model.replies = [guess(42)]
    assert done.resume().wait().best_score == 0
    assert "Pictures removed. The provider says: At least one" in model.requests[-1].conversation
    assert "image_url" not in model.requests[-1].conversation


def compactions(done):
    return sum("compacted" in event["text"] for event in events(done.path, "notice"))


def test_the_providers_own_count_of_tokens_brings_on_a_summary(model, task):
    model.replies = [cell("1"), Reply(shell="true", tokens=(100, 10, 110_000, 0))]
    assert compactions(run(task)) == 1


@pytest.mark.parametrize("words", ["request_too_large", "Entity Too Large"])
def test_a_request_of_too_many_bytes_does_not_shrink_the_context(model, task, words):
    model.replies = [cell("1"), Reply(words, status=413), *[cell("print('x' * 900)")] * 12]
    assert compactions(run(task)) == 1


def test_what_a_person_said_comes_before_the_summary_that_covers_it(model, task):
    def full_once(request):
        model.replies = [Reply("I have counted herons."), Reply("Done.")]
        return Reply("input length and `max_tokens` exceed context limit", status=400)

    model.replies = [Reply(shell=WAIT_FOR.format("go")), cell("1"), full_once]
    started = envkernel.start(task, model="openai/m", params={"keep_going": False})
    working_on(started, "-e go")
    started.say("Count the herons.")
    release(started, "go")
    assert started.wait().status == "finished"
    assert re.findall("Count the|have counted", model.requests[-1].conversation) == [
        *("Count the", "have counted")
    ]


def test_a_model_whose_calls_are_never_valid_does_not_spin(model, task):
    model.otherwise = Reply(calls=[("run_cell", '{"code": "x = ')])
    assert (run(task).status, len(model.requests)) == ("failed", 25)
    assert "cut off at its limit" in model.requests[1].conversation


def test_a_long_cell_is_interrupted_in_time_for_the_deadlines_warning(model, task):
    model.replies = [cell("import time; time.sleep(600)"), guess(42)]
    params = {"keep_going": False, "warn": "10s"}
    assert envkernel.run(task, model="openai/m", time=16, params=params).best_score == 0
    assert "Time is nearly up" in model.requests[1].conversation


@pytest.mark.parametrize("lost", [0, -1])
def test_a_lost_piece_of_the_conversation_hides_nothing_that_comes_later(model, task, lost):
    no_key = Reply("No key", status=401)
    model.replies = [cell("'early'"), no_key, cell("'later'"), no_key]
    done = run(task)
    (done.path / "store" / events(done.path, "remembered")[lost]["digest"]).unlink()
    assert done.resume().wait().resume().wait().status == "finished"
    assert "later" in model.requests[-1].conversation


def test_a_fence_in_another_language_hides_no_code_after_it():
    assert fenced_cells("```json\n{}\n```\nNow:\n```python\nprint(1)\n```\n") == ["print(1)\n"]


def shown(done):
    return [event["text"] for event in events(done.path, "shown")]


def test_the_shell_is_a_shell_and_its_jobs_go_on(model, task):
    ticks = "for n in 1 2 3 4 5 6 7 8; do sleep 0.1; echo tick $n; done"
    model.replies = [
        cell("i = 'python'"),
        shell("for i in a b; do echo -n $i; done; awk 'BEGIN {print 1}'; exit 3"),
        shell(f"nohup sh -c '{ticks}; touch spared' &"),
        shell(f"{ticks}; touch done; exit 4", background=True),
        cell("%%bash\nsleep 600 &\necho returned"),
        shell(f"{WAIT_FOR.format('done')}; {WAIT_FOR.format('spared')}; sleep 0.3; cat ~/jobs/*"),
        shell("trap '' INT; sleep 600", timeout=0.5),
        shell("echo 42 > answer.json; lab submit"),
    ]
    done = run(task)
    _, plain, _, job, magic, log, slow, _ = shown(done)
    assert plain == "ab1\n[The command exited with status 3.]"
    assert re.match(r"Job \d+ has started. Its output goes to /home/agent/jobs/", job)
    assert magic == "returned"
    assert log.endswith("tick 8\n[The job exited with status 4.]")
    assert "was ended after 0.5s" in slow
    replayed = done.replay()
    assert (done.best_score, replayed["differences"]) == (0, [])


def test_a_cell_starts_jobs_and_points_out_what_would_surprise(model, task):
    model.replies = [
        cell("!nohup sh -c 'sleep 0.3; echo late' &"),
        cell("i = 7\n!for i in a; do echo $i $$i; done; sleep 1; cat nohup.out"),
        cell("!pip install nothing-of-this-name"),
        cell("%pip install --retries 0 nothing-of-this-name"),
        cell("print('\\x1b[01m\\x1b[Ka.c:\\x1b[m\\x1b[K error', chr(0xD800))"),
        cell("print('x' * 12_005)"),
    ]
    _, replaced, pip, magic, gcc, long = shown(run(task))
    assert replaced.endswith("The shell's own is $$i.]\n7 a\nlate")
    assert "Use: lab install" in pip
    assert "Use: lab install" in magic
    assert gcc == "a.c: error ?"
    assert long == "x" * 12_005


def test_the_brief_says_what_the_machine_has(model, task):
    model.replies = [shell("lab machine")]
    done = envkernel.run(task, model="openai/m", memory="1GB", params={"keep_going": False})
    brief = model.requests[0].body["messages"][1]["content"]
    assert shown(done)[0] in brief
    assert f"{len(os.sched_getaffinity(0))} cores, 1GB of memory" in brief
    for words in ("10GB of disk", "numpy", "make", "in the background"):
        assert words in brief


def test_the_system_prompt_can_be_set_and_is_recorded(model, task):
    done = run(task, system="You are terse.")
    sent = model.requests[0].body["messages"][0]["content"]
    assert sent.startswith("You are terse.\n\nYou have a shell")
    assert "12,000 characters" in sent
    assert [event["text"] for event in events(done.path, "instructed")] == [sent]


def test_a_server_that_ignores_tools_is_noticed_and_fences_are_offered(model, task):
    def without_tools(request):
        if "fenced block" not in request.conversation:
            return Reply("I would guess 42.")
        return Reply("```bash\necho 42 > answer.json; lab submit\n```")

    model.otherwise = without_tools
    done = envkernel.run(task, model="openai/m", target=0)
    assert done.best_score == 0
    assert "may be ignoring them" in events(done.path, "notice")[0]["text"]


def test_a_kernel_that_is_killed_as_it_starts_is_started_again(model, task):
    once = "import os\nif not os.path.exists('/tmp/once'): open('/tmp/once', 'w'); os._exit(9)"
    profile = "~/.ipython/profile_default"
    model.replies = [
        shell(f"mkdir -p {profile}; cat > {profile}/ipython_kernel_config.py <<'END'\n{once}\nEND"),
        cell("import os; print(os.path.exists('/tmp/once'))"),
    ]
    done = run(task)
    assert (done.status, shown(done)[1]) == ("finished", "True")


def test_on_either_backend_a_memory_hog_dies_alone(backend, model, task):
    hog = "python -c 'import time; hog = b\"x\" * 600_000_000; time.sleep(60)'"
    model.replies = [cell("kept = 'still here'"), shell(hog), shell("sleep 1"), cell("print(kept)")]
    done = envkernel.run(task, model="openai/m", memory="300MB", params={"keep_going": False})
    assert shown(done)[-1] == "still here"
    assert model.requests[-1].conversation.count("The memory limit of 300MB was passed") == 1
