"""EdgeBench's tasks and games, in containers."""

import json
import os

import envkernel
import judge
from container_tasks import verdicts
from edgebench_tasks import ON_THE_BASE, adventure, blob_table, edgebench, sha256
from envkernel.grading.catalog import find_task
from judge.formats.games import desk
from support import BASE_IMAGE, SECRET, envlab, printed, refusal, write

PLAYER = """\
import json, os, urllib.request

def ask(path, method="POST", **body):
    url = f"{os.environ['GAME_SERVER_URL']}/{path}"
    request = urllib.request.Request(url, json.dumps(body).encode(), method=method)
    try:
        return json.load(urllib.request.urlopen(request))
    except urllib.error.HTTPError as error:
        return error.code

first = ask("new")["session_id"]
replies = [ask(f"{first}/step", action=each) for each in ("dig", "trip")]
replies += [ask(f"{first}/status", "GET"), ask(f"{first}/step"), ask(f"{first}/close")]
replies.append(ask(f"{first}/step", action="dig"))
oldest, ended, _, newest = (ask("new")["session_id"] for _ in range(4))
replies += [ask(f"{oldest}/status", "GET"), ask(f"{ended}/step", action="leave")["done"]]
ask(f"{newest}/step", action="dig")
print("replies", json.dumps(replies))
"""


def test_a_task_is_built_on_its_base_and_judged_in_its_own_image(tmp_path, docker, monkeypatch):
    more = f"""
        internet = true
        [submission]
        paths = ["terms/", "absent"]
        exclude = ["terms/old/", "*.bak.txt"]
        [score]
        direction = "minimize"
        rescale = {{ kind = "log_min", baseline = 100, expert = 1 }}
        {blob_table("environment/blobs/big", "from a blob")}
    """
    task = edgebench(tmp_path / "suite", more)
    write(task / "environment/blobs/big", "from a blob")
    base = f"FROM {BASE_IMAGE} AS a\nCOPY motto /\nFROM {BASE_IMAGE}\nCOPY --from=a /motto /etc/"
    write(tmp_path / "suite/bases/plain/Dockerfile", base)
    work = "FROM ${BASE_IMAGE} AS a\nCOPY environment /own\nFROM ${BASE_IMAGE}\n"
    work += "COPY --from=0 /own /srv/sum/\nUSER nobody"
    write(task / "environment/Dockerfile", f"ARG BASE_IMAGE\n{work}")
    write(task / "judge/Dockerfile", f"{ON_THE_BASE}COPY judge /judge/\nCOPY environment /srv/sum/")
    monkeypatch.setenv("SFORGE_JUDGE_EXTRA_ENV", "A=b, WHO = the judge ")
    monkeypatch.setenv("ENVLAB_PASS_ENV", "SFORGE_JUDGE_EXTRA_ENV")
    script = """
        echo "$(cat /etc/motto), $(cat blobs/big), $(id -u), $SFORGE_CPUS, $SFORGE_MEMORY, $WHO."
        ls /judge
        mkdir terms/old; echo 7 | tee terms/old/x.txt terms/x.bak.txt > /dev/null
        rm terms/a.txt; echo 60 > terms/b.txt; sforge-submit; echo with details
        echo 0 > terms/a.txt; echo 10 > terms/b.txt; sforge-submit -d
        echo -1 > terms/b.txt; sforge-submit --list
    """
    run = envkernel.run(task, agent=f"cmd:{script}")
    assert verdicts(run) == [("valid", 0), ("valid", 50), ("invalid", None)]
    plain, detailed = printed(run.path).split("with details")
    assert "from the base, from a blob, 0, 1, 1g, ." in plain
    assert "add.py" not in plain
    assert "score 100.0" in plain  # The raw score, with the deleted file of the judge's image.
    assert "memory: 512m; who: the judge" in plain
    assert "none is negative" not in plain
    assert "none is negative" in detailed
    assert detailed.count("Submission 2: valid, score 10.0") == 2
    assert "unscaled" not in plain + detailed


def test_what_a_build_mounts_is_there_for_one_command(tmp_path, docker):
    task = edgebench(tmp_path / "suite")
    write(task / "judge/lock", SECRET)
    work = """
        COPY environment/terms /srv/sum/terms
        WORKDIR /srv/sum
        RUN --mount=type=bind,source=judge/lock,target=/mnt/lock \\
            --mount=type=bind,source=judge,target=/srv/sum/terms \\
            test -s /mnt/lock && ls terms > /seen
    """
    write(task / "environment/Dockerfile", ON_THE_BASE + work)
    script = "echo seen $(cat /seen), kept $(ls . terms), left $(ls /mnt).; cat /mnt/lock"
    said = printed(envkernel.run(task, agent=f"cmd:{script}").path)
    assert "seen Dockerfile add.py lock, kept .: task.md terms terms: a.txt, left ." in said
    assert SECRET not in said


def test_a_game_counts_closing_scores_and_keeps_its_files_hidden(tmp_path, docker):
    task = adventure(tmp_path / "suite")
    script = f"sforge-game; sforge-game; cat /judge/rom; python3 - <<'END'\n{PLAYER}END"
    run = envkernel.run(task, agent=f"cmd:{script}")
    said = printed(run.path)
    replies = json.loads(said.partition("replies ")[2])
    dug, tripped, status, malformed, closed, gone, pushed_out, is_over = replies
    assert (dug["observation"], dug["score"], dug["max_score"]) == ("You dig.", 5, 20)
    assert (tripped["score"], tripped["peak_score"], tripped["moves"]) == (2, 5, 2)
    assert status == tripped | {"observation": ""}
    assert (malformed, closed["final_score"], gone) == (422, 2, 404)
    assert (pushed_out, is_over) == (404, True)
    assert "running already" in said
    assert SECRET not in said
    # The run's end closes the newest session.
    assert [score for _, score in verdicts(run) if score is not None] == [2, 0, 0, 5]
    with judge.connect() as db:
        assert db.execute("SELECT best_any FROM run_stats").fetchall() == [(25,)]


def test_a_game_server_takes_up_its_record_and_closes_idle_sessions(tmp_path, monkeypatch):
    verdict = json.dumps({"status": "valid", "feedback": '{"score": 5}', "best": True})
    write(tmp_path / "bin/lab", f"#!/bin/sh\ncp sessions.json sent\necho '{verdict}'").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    record = write(tmp_path / "sessions.json", '{"sessions": {"a": ["dig"], "best": []}}')
    with desk.Desk(0, tmp_path) as server:
        server.service_actions()
        assert not (tmp_path / "sent").exists()
        monkeypatch.setattr(desk, "_IDLE_S", 0)
        server.service_actions()
    sent = json.loads((tmp_path / "sent").read_text())
    assert sent == {"sessions": {"a": ["dig"]}, "closing": True}
    assert json.loads(record.read_text())["sessions"] == {"best": ["dig"]}


def test_a_blob_is_downloaded_only_by_fetch(tmp_path, monkeypatch):
    monkeypatch.setenv("ENVLAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("SFORGE_BLOB_URL", raising=False)
    suite = tmp_path / "suite"
    task = edgebench(suite, blob_table("judge/cases", "cases"))
    mirror = write(tmp_path / "mirror" / sha256("cases"), "cases").parent
    write(suite / "benchmark.toml", f'name = "small"\nblob_url = "{mirror.as_uri()}/"')
    lacking = find_task(task)
    assert f"run: envlab task fetch {task}" in refusal("run", task)
    assert "Downloaded 1" in envlab("task", "fetch", suite).stdout
    whole = find_task(task)
    assert (whole.recipes[2].dockerfile.parent / "judge/cases").read_text() == "cases"
    assert whole.digest == lacking.digest
    assert not (task / "judge/cases").exists()
    assert "No blob is missing" in envlab("task", "fetch", task).stdout
