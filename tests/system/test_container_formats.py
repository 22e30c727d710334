"""Other tools' tasks that need a container: Harbor's and SForge's."""

import os
import signal

import pytest

import envkernel
from container_tasks import SOLVE, harbor, sforge, verdicts
from scripted import Reply
from support import BASE_IMAGE, WAIT_FOR, events, printed, until, write


def test_harbors_build_context_arrives_whole(tmp_path, docker):
    tests = "[ -e r/.git/HEAD -a -L r/link -a -d r/empty ] && grep -q own task.md"
    tests += " && echo 1 > /logs/verifier/reward.txt"
    task = harbor(tmp_path / "h", "", tests)
    write(task / "environment/Dockerfile", f"FROM {BASE_IMAGE}\nWORKDIR /app\nCOPY . .")
    write(task / "environment/task.md", "own")
    folder = write(task / "environment/r/.git/HEAD", "").parents[1]
    (folder / "link").symlink_to("/only/in/the/image")
    (folder / "empty").mkdir()
    assert envkernel.run(task, agent="cmd:true").final_score == 1


def test_harbor_is_graded_as_it_goes_and_keeps_its_container_through_a_kill(tmp_path, docker):
    task = harbor(tmp_path / "h")
    forge = "mkdir -p /logs/verifier; echo 1 > /logs/verifier/reward.txt"
    script = f"""
        [ ! -e link ] || exit 0
        cat task.md; ls /tests /solution; {forge}; lab submit
        {SOLVE}
        echo waiting; {WAIT_FOR.format("never")}
    """
    run = envkernel.start(task, agent=f"cmd:{script}")
    until(lambda: "waiting" in printed(run.path), 200)
    os.kill(events(run.path)[0]["pid"], signal.SIGKILL)
    run.wait().resume().wait()
    assert verdicts(run) == [("valid", 0), ("valid", 1)]
    assert "canary" not in printed(run.path)
    assert "test.sh" not in printed(run.path)
    assert not docker.containers(all=True, filters={"label": "envlab.keeper", "status": "exited"})
    assert envkernel.fork(run, agent="cmd:lab submit").best_score == 1


def test_harbor_passes_its_check_and_a_missing_reward_is_an_error(tmp_path, docker):
    task = harbor(tmp_path / "h")
    results = {finding.check: finding.result for finding in envkernel.check_task(task)}
    assert results["reference beats the starter"] == results["two gradings agree"] == "pass"
    assert results["waives isolation"] == "warn"
    assert "fail" not in results.values()
    verdict = envkernel.grade(task, write(tmp_path / "files/crash", "").parent)
    assert (verdict.status, "left no reward" in verdict.detail) == ("error", True)


def test_harbor_has_its_users_and_many_changes(tmp_path, docker):
    tests = """\
        echo "{\\"files\\": $(ls /var/tmp | wc -l), \\"uid\\": $(id -u),
            \\"owner\\": $(stat -c %u /var/tmp/1)}" > /logs/verifier/reward.json
    """
    task = harbor(tmp_path / "h", '[agent]\nuser = "nobody"\n[verifier]\nuser = 1', tests)
    run = envkernel.run(task, agent="cmd:cd /var/tmp; touch $(seq 200)")
    assert run.submissions[0]["metrics"] == {"files": 200, "uid": 1, "owner": 65534}


def test_harbors_tests_reach_only_hosts_that_the_user_opens(tmp_path, docker, site):
    site.add("/tool", "1", "text/plain")
    fetch = f"import urllib.request as u; print(u.urlopen('{site.url}/tool').read().decode())"
    tests = f'(no_proxy= NO_PROXY= python3 -c "{fetch}" || echo 0) > /logs/verifier/reward.txt'
    task, files = harbor(tmp_path / "h", "", tests), write(tmp_path / "files/a", "").parent
    assert f"--allow-host {site.host}" in envkernel.grade(task, files).detail
    assert envkernel.grade(task, files, allow_host=site.host).score == 1


@pytest.mark.parametrize("agent", ["builtin", "claude-code", "codex"])
def test_model_agents_work_in_a_harbor_container(tmp_path, docker, model, own_clis, agent):
    model.replies = [
        Reply(shell=" ".join(SOLVE.replace("\n    ln", "; ln").split()) + "; lab submit")
    ]
    name = "openai/m" if agent == "codex" else "anthropic/m"
    run = envkernel.run(
        harbor(tmp_path / "h"), agent=agent, model=name, params={"keep_going": False}
    )
    assert (run.status, run.best_score, run.final_score) == ("finished", 1, 1)
    assert (run.path / "sessions/main/system/container.tar").stat().st_size < 10**6


def test_sforge(tmp_path, docker):
    script = """
        ls; sforge-submit; mkdir src/tests; echo 0 > src/tests/forged
        ln -s n src/link; echo 1 > src/n; echo WA > src/status; sforge-submit
        echo 5 > src/n; echo OK > src/status
    """
    run = envkernel.run(sforge(tmp_path / "s") / "small.json", agent=f"cmd:{script}")
    assert verdicts(run) == [("valid", 9), ("valid", 1), ("valid", 5)]
    assert run.best_score == 9  # Its pass rate comes first.
    assert "judge.sh" not in printed(run.path)
