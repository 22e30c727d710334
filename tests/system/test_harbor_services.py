"""Harbor's entry points, health checks, live services and separate verifiers."""

import tarfile

import pytest

import envkernel
from container_tasks import harbor, rewarding, verdicts, with_image
from envkernel import BadInput
from envkernel.grading.catalog import find_task
from scripted import Reply
from support import BASE_IMAGE, WAIT_FOR, events, write

FETCH = """python3 -c 'import urllib.request as u; u.urlopen("http://127.0.0.1:8000/given")'"""
SERVE = f"python3 -m http.server & until {FETCH} 2>/dev/null; do sleep 0.1; done"
HEALTH = "[environment.healthcheck]\ninterval_sec = 0.2\ncommand = '{}'\nretries = {}"


def test_the_last_verdict_is_taken_beside_a_server_that_is_left_running(tmp_path, docker):
    is_alone = '[ ! -e task.md -a $(id -u) = 1 -a "$WHO" = world ] && ! lab time'
    toml = '[verifier]\nuser = 1\nenv = { WHO = "world" }'
    task = harbor(tmp_path / "h", toml, rewarding(f"{FETCH} && {is_alone}"))
    run = envkernel.run(task, agent=f"cmd:{SERVE}; lab submit")
    assert verdicts(run) == [("valid", 0), ("valid", 1)]
    assert "live" in find_task(task).manifest.origin.waives
    session = run.path / "sessions/main"
    assert (session / "workspace/task.md").exists()
    with tarfile.open(session / "system/container.tar") as layer:
        assert not [name for name in layer.getnames() if name.startswith("tests")]


def test_an_agent_that_runs_out_of_time_is_ended_but_its_server_is_not(tmp_path, docker):
    tests = rewarding(f"{FETCH} && [ ! -e /proc/$(cat pid) ]")
    script = f"echo $$ > pid; {SERVE}; touch ready; {WAIT_FOR.format('never')}"
    run = envkernel.run(harbor(tmp_path / "h", "", tests), agent=f"cmd:{script}", time="12s")
    assert (run.status, run.final_score) == ("out_of_time", 1)


@pytest.mark.parametrize("agent", ["builtin", "claude-code", "codex"])
def test_a_models_server_outlives_it(tmp_path, docker, model, own_clis, agent):
    model.replies = [Reply(shell=f"setsid >/dev/null 2>&1 {SERVE}")]
    name = "openai/m" if agent == "codex" else "anthropic/m"
    task = harbor(tmp_path / "h", "", rewarding(FETCH))
    run = envkernel.run(task, agent=agent, model=name, params={"keep_going": False})
    assert (run.status, run.final_score) == ("finished", 1)


def test_an_entrypoint_runs_as_the_images_user_before_the_agent(tmp_path, docker):
    toml = '[agent]\nuser = "nobody"\n' + HEALTH.format("[ -e /run/up ]", 100)
    tests = rewarding("[ $(cat /tmp/seen) = 0 ] && kill -0 $(cat /run/server)")
    task = with_image(harbor(tmp_path / "h", toml, tests), "COPY e /", 'ENTRYPOINT ["sh", "/e"]')
    start = '(sleep 1; id -u > /run/up; sleep 999) & echo $! > /run/server; exec "$@"'
    write(task / "environment/e", start)
    run = envkernel.run(task, agent="cmd:cp /run/up /tmp/seen; lab submit")
    assert verdicts(run) == [("valid", 1), ("valid", 1)]


def test_an_entrypoints_server_is_up_and_reached_by_its_name(tmp_path, docker):
    fetch = FETCH.replace("127.0.0.1:8000/given", "own.test:8000")
    task = harbor(tmp_path / "h", "", rewarding(f"[ -e reached ] && {fetch}"))
    with_image(task, "COPY e /", 'ENTRYPOINT ["sh", "/e"]')
    start = 'echo 127.0.0.1 own.test >> /etc/hosts; python3 -m http.server & exec "$@"'
    write(task / "environment/e", start)
    run = envkernel.run(task, agent=f"cmd:{fetch} && touch reached", allow_host="other.test")
    assert run.final_score == 1


def test_a_container_knows_localhost_and_has_no_other_interface(tmp_path, docker):
    is_alone = 'getent hosts localhost >&2 && [ "$(ls /sys/class/net)" = lo ]'
    tests = rewarding(f"[ -e alone ] && {is_alone} && ! grep added /etc/hosts")
    agent = f"cmd:{is_alone} && echo 127.0.0.1 added >> /etc/hosts && touch alone"
    assert envkernel.run(harbor(tmp_path / "h", "", tests), agent=agent).final_score == 1


@pytest.mark.parametrize(
    ("toml", "line", "words"),
    [
        (HEALTH.format("echo ill; false", 2), "", "health check `echo ill; false` exited"),
        ("", 'ENTRYPOINT ["sh", "-c", "echo ill; exit 3"]', "ENTRYPOINT exited with status 3. ill"),
    ],
)
def test_a_container_that_does_not_come_up_is_not_the_agents_fault(
    tmp_path, docker, toml, line, words
):
    task = with_image(harbor(tmp_path / "h", toml, rewarding("true")), line)
    run = envkernel.run(task, agent="cmd:true")
    assert (run.status, run.final_score) == ("stopped", None)
    assert words in events(run.path)[-1]["reason"]


def test_a_reference_that_starts_a_server_passes_its_check(tmp_path, docker):
    task = harbor(tmp_path / "h", "", rewarding(FETCH))
    write(task / "solution/solve.sh", SERVE)
    results = {finding.check: finding.result for finding in envkernel.check_task(task)}
    assert results["reference passes"] == results["two gradings agree"] == "pass"
    assert results["waives live"] == "warn"


SEPARATE = """\
    artifacts = ["/etc/answer", "/absent", { source = "/app/out", exclude = ["*.tmp"] }]
    [verifier]
    environment_mode = "separate"
    [[verifier.collect]]
    command = "cp /app/state /logs/artifacts/; false"
"""
ONLY_ARTIFACTS = "[ -e /etc/answer -a -e /logs/artifacts/state -a ! -e /app/state ]"
ONLY_ARTIFACTS += ' && [ "$(ls /app/out)" = kept ]'
LEAVE = "mkdir out; touch /etc/answer state out/kept out/a.tmp; ln -s /tests out/link"


def test_a_separate_verifier_is_a_fresh_image_with_only_the_artifacts(tmp_path, docker):
    task = harbor(tmp_path / "h", SEPARATE, rewarding(f"{ONLY_ARTIFACTS} && [ -e /app/old ]"))
    assert envkernel.run(task, agent=f"cmd:{LEAVE}; rm old").final_score == 1


def test_a_separate_verifier_is_built_from_the_tests_and_collects_live(tmp_path, docker):
    tests = rewarding(f"{ONLY_ARTIFACTS} && [ ! -e /app/given -a -s /logs/artifacts/alive ]")
    toml = f'{SEPARATE}[[verifier.collect]]\ncommand = "cat /proc/$(cat pid)/comm > {{}}"'
    task = harbor(tmp_path / "h", toml.replace("{}", "/logs/artifacts/alive"), tests)
    write(task / "tests/Dockerfile", f"FROM {BASE_IMAGE}\nCOPY test.sh /tests/")
    script = f"[ ! -e /tests ] && {LEAVE}; sleep 999 & echo $! > pid"
    assert envkernel.run(task, agent=f"cmd:{script}").final_score == 1


def test_a_verifier_cannot_be_both_shared_and_separate(tmp_path):
    task = harbor(tmp_path / "h", '[verifier]\nenvironment_mode = "shared"\n[verifier.environment]')
    with pytest.raises(BadInput, match="shared verifier cannot"):
        find_task(task)
