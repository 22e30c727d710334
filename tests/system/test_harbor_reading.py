"""What Harbor's tasks may say, and what their containers then hold."""

import fcntl
import time

import pytest

import envkernel
from container_tasks import harbor, rewarding, with_image
from envkernel import BadInput
from envkernel.grading.catalog import find_task
from envkernel.host.keys import KEYS
from support import BASE_IMAGE, events, printed, until, write

GPU = """\
    services:
      main:
        build: {context: ., dockerfile: Dockerfile}
        shm_size: 8g
        deploy:
          resources:
            reservations:
              devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]
"""
EARLIER = """\
    services:
      main:
        build: {context: "${CONTEXT_DIR}"}
        image: ${MAIN_IMAGE_NAME}
        command: [sh, -c, sleep infinity]
        network_mode: none
        environment: ["TEST_DIR=${TEST_DIR}"]
        volumes: ["${HOST_VERIFIER_LOGS_PATH}:${ENV_VERIFIER_LOGS_PATH}"]
        deploy: {resources: {limits: {cpus: "${CPUS}", memory: "${MEMORY}"}}}
"""


def with_main(tmp_path, keys, toml=""):
    folder = harbor(tmp_path / "h", f"[environment]\n{toml}")
    write(folder / "environment/docker-compose.yaml", f"services: {{main: {{{keys}}}}}")
    return find_task(folder)


def test_unknown_keys_are_named_at_every_level(tmp_path):
    toml = "a = 1\n[agent]\nb = 1\nuser = 0\n[solution]\nc = 1\n[ours]\nd = 1\n[metadata]\ne = 1"
    task = find_task(harbor(tmp_path / "h", toml))
    assert task.notes[-1].endswith("so does EnvLab: a, ours, solution.c, agent.b.")
    assert task.manifest.environment.user == "0"


def test_network_policies_name_the_hosts_to_open(tmp_path):
    toml = '[agent]\nallowed_hosts = ["*.a.org"]\n[verifier]\nallowed_hosts = ["10.0.0.0/8"]'
    hosts, ranges = find_task(harbor(tmp_path / "h", toml)).notes
    assert "--allow-host *.a.org" in hosts
    assert "10.0.0.0/8, name each address" in ranges


def test_a_source_keeps_the_digest_that_stored_runs_have(tmp_path):
    folder = tmp_path / "kept"
    write(folder / "task.toml", '[environment]\ndocker_image = "x"')
    for name in ("instruction.md", "environment/a", "tests/test.sh", "tests/a.log"):
        write(folder / name, name)
    write(folder / "tests/.harborignore", "*.log")
    assert find_task(folder).digest[:16] == "13294f01e6b883db"


def test_an_optimization_has_no_pass_mark(tmp_path):
    toml = '[optimization]\nmetric = "seconds"\ndirection = "lower"\nbaseline.score = 2'
    task = find_task(harbor(tmp_path / "h", toml))
    assert (task.manifest.score.passing, task.manifest.direction) == (None, "maximize")
    assert "seconds" in task.notes[-1]


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("task.toml", "[environment.tpu]\ntype = 'v5'", "environment.tpu"),
        ("task.toml", "[environment]\nos = 'windows'", "environment.os"),
        ("task.toml", "[environment]\ngpus = -1", "environment.gpus"),
        ("tests/.harborignore", "*.sh", "leaves out test.sh"),
        ("environment/docker-compose.yaml", "services: {main: {pid: host}}", "main.pid"),
        ("environment/docker-compose.yaml", "services: {main: {build: ..}}", "main.build"),
        ("environment/docker-compose.yaml", "services: [main]", "must be a table"),
    ],
)
def test_what_cannot_be_honoured_is_refused(tmp_path, name, text, words):
    task = harbor(tmp_path / "h")
    write(task / name, text)
    with pytest.raises(BadInput, match=words):
        find_task(task)


def test_a_reference_may_earn_a_half_and_has_its_variables(tmp_path, docker):
    tests = 'echo "{\\"reward\\": $(cat n || echo 0), \\"s\\": null}" > /logs/verifier/reward.json'
    task = harbor(tmp_path / "h", '[solution.env]\nN = "0.5"', tests)
    write(task / "solution/solve.sh", "[ $DEBIAN_FRONTEND = noninteractive ] && echo $N > n")
    results = {finding.check: finding.result for finding in envkernel.check_task(task)}
    assert results["reference passes"] == "warn"
    assert "fail" not in results.values()
    assert envkernel.run(task, agent="reference").final_score == 0.5


def test_an_images_own_folders_stay_visible(tmp_path, docker):
    tests = rewarding("[ $(cat copy /{workspace,data,tmp}/a /workspace/new | wc -l) = 7 ]")
    lines = "RUN mkdir /workspace /data && echo | tee /workspace/a /data/a /tmp/a"
    task = with_image(harbor(tmp_path / "h", "", tests), lines)
    script = "cat /{workspace,data,tmp}/a > copy; echo > /workspace/new"
    assert envkernel.run(task, agent=f"cmd:{script}").final_score == 1


def test_the_tests_are_laid_over_the_images_own_and_not_over_the_agents(tmp_path, docker):
    tests = rewarding("[ $(cat /tests/expected) = 7 -a ! -e /tests/planted ]")
    task = with_image(
        harbor(tmp_path / "h", "", tests), "RUN mkdir /tests; echo 7 > /tests/expected"
    )
    script = "echo 8 > /tests/expected; touch /tests/planted; lab submit; sleep 999 &"
    run = envkernel.run(task, agent=f"cmd:{script}")
    assert (run.best_score, run.final_score) == (1, 1)


def test_a_prebuilt_image_gets_its_files_and_ignored_ones_stay_out(tmp_path, docker):
    toml = f'[environment]\ndocker_image = "{BASE_IMAGE}"\nworkdir = "/srv/w"'
    tests = rewarding('[ -e copy -a "$(echo $(ls -A /tests))" = "keep.log test.sh" ]')
    task = harbor(tmp_path / "h", toml, tests)
    (task / "environment/Dockerfile").unlink()
    for name in ("environment/in/a", "tests/a.log", "tests/keep.log", "tests/d/a", "solution/big"):
        write(task / name, "")
    write(task / "tests/.harborignore", "*.log\n!keep.log\nd/")
    write(task / "solution/.harborignore", "big")
    write(task / "solution/solve.sh", "[ ! -e /solution/big ] && cp /srv/w/in/a copy")
    assert envkernel.run(task, agent="reference").final_score == 1


def test_a_session_shares_its_gpu_with_its_verdicts(tmp_path, docker, devices, monkeypatch):
    monkeypatch.setenv("ENVLAB_GPUS", str(devices[1]))
    task = harbor(tmp_path / "h", "", rewarding("[ -c /dev/nvidia1 -a -e seen ]"))
    write(task / "environment/docker-compose.yaml", GPU)
    script = "[ -c /dev/nvidia1 ] && touch seen; lab gpu true; lab submit"
    run = envkernel.run(task, agent=f"cmd:{script}")
    assert (run.best_score, run.final_score) == (1, 1)
    assert "has its GPU already" in printed(run.path)
    assert [each["devices"] for each in events(run.path) if "devices" in each] == [
        [str(devices[1])]
    ]


def test_the_wait_for_a_gpu_costs_the_agent_no_time(tmp_path, docker, devices, monkeypatch):
    monkeypatch.setenv("ENVLAB_GPUS", str(devices[0]))
    task = harbor(tmp_path / "h", "[environment]\ngpus = 1", rewarding("true"))
    with devices[0].open() as device:
        fcntl.flock(device, fcntl.LOCK_EX)
        run = envkernel.start(task, agent="cmd:true")
        until(lambda: "Waiting for a GPU" in str(events(run.path)), 200)
        time.sleep(3)
    assert run.wait().final_score == 1
    (leased,) = (each for each in events(run.path) if "devices" in each)
    assert leased["elapsed_s"] < events(run.path, "notice")[0]["elapsed_s"] + leased["waited_s"] - 2


def test_a_compose_file_may_repeat_what_harbor_once_wrote(tmp_path):
    folder = harbor(tmp_path / "h", "[environment]\ncpus = 3\nmemory_mb = 512\nos = 'Linux'")
    write(folder / "environment/docker-compose.yaml", EARLIER)
    task = find_task(folder)
    given = task.manifest.environment
    assert (given.cpus, given.memory, given.variables) == (3, 512 << 20, {"TEST_DIR": "/tests"})
    assert task.recipes[0].dockerfile
    assert not task.notes


@pytest.mark.parametrize(
    "keys",
    [
        "cpus: 0.5, mem_limit: 1073741824",
        "deploy: {resources: {limits: {cpus: '0.5', memory: 1g}}}",
    ],
)
def test_the_limits_of_main_replace_the_tasks(tmp_path, keys):
    given = with_main(tmp_path, keys, "cpus = 3\nmemory_mb = 512").manifest.environment
    assert (given.cpus, given.memory) == (0.5, 1 << 30)


@pytest.mark.parametrize(
    ("keys", "toml", "image"),
    [
        ("image: tag", "", None),
        ("image: other", "docker_image = 'x'", "other"),
        ("image: '${PREBUILT_IMAGE_NAME}'", "docker_image = 'x'", "x"),
        ("image: '${MAIN_IMAGE_NAME}', build: .", "docker_image = 'x'", None),
    ],
)
def test_the_image_of_main_is_used_unless_it_names_a_build(tmp_path, keys, toml, image):
    assert with_main(tmp_path, keys, toml).manifest.environment.image == image


def test_the_variables_of_main_are_filled_as_compose_fills_them(tmp_path):
    keys = "environment: {A: '$$5 for ${WHO}', B: $HOSTS, C: '${ELSE-c}'}"
    variables = with_main(tmp_path, keys, "env.WHO = 'me'").manifest.environment.variables
    assert variables == {"A": "$5 for me", "B": "${HOSTS}", "C": "${ELSE:-c}", "WHO": "me"}


def test_an_empty_variable_has_its_default_only_after_a_colon(tmp_path):
    keys = "environment: {A: '${NONE:-a}${NONE-b}'}, working_dir: '${TEST_DIR}'"
    given = with_main(tmp_path, keys, "env.NONE = ''").manifest.environment
    assert (given.variables["A"], given.workdir) == ("a", "/tests")


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("command: sh -c 'serve & sleep infinity'", "main.command"),
        ("volumes: ['${HOST_AGENT_LOGS_PATH}/..:${ENV_AGENT_LOGS_PATH}']", "main.volumes"),
        ("network_mode: host", "main.network_mode"),
        ("network_mode: none}, s: {image: x", "without other services"),
        ("deploy: {replicas: 2}", "main.deploy.replicas"),
        ("deploy: {resources: {limits: {pids: 2}}}", "limits.pids"),
        ("deploy: {resources: {reservations: {devices: [{capabilities: [tpu]}]}}}", "of GPUs"),
        ("environment: {A: '${B:-${C:-d}}'}", "with no other inside"),
        ("environment: {A: '${B:+yes}'}", "A variable may be"),
        ("environment: {A: '$${HOME}'}", "main.environment.A"),
        ("cpus: many", "'many' is not a number"),
    ],
)
def test_what_main_cannot_have_is_named(tmp_path, keys, words):
    with pytest.raises(BadInput, match=words):
        with_main(tmp_path, keys)


def test_a_models_key_for_the_agent_is_left_unset(tmp_path):
    keys = [name for names in KEYS.values() for name in names]
    lines = [f"{name} = '${{{name}}}'" for name in [*keys, "OTHER_API_KEY"]]
    task = find_task(harbor(tmp_path / "h", "\n".join(["[environment.env]", *lines])))
    assert list(task.manifest.environment.variables) == ["OTHER_API_KEY"]
    assert list(task.manifest.candidate.variables) == ["OTHER_API_KEY"]
    assert task.notes[-1].endswith(f"not set: {', '.join(keys)}.")


def test_tests_that_need_a_models_key_are_refused(tmp_path, docker):
    asks = "env.OPENAI_API_KEY = '${OPENAI_API_KEY}'"
    task = harbor(tmp_path / "h", f"environment.{asks}\nverifier.{asks}")
    with pytest.raises(BadInput, match="no model's key"):
        envkernel.run(task, agent="cmd:true")
