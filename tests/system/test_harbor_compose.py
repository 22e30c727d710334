"""Harbor's tasks that have services of their own, under Compose."""

import os
import platform
import signal

import psutil
import pytest

import envkernel
from container_tasks import harbor, rewarding, verdicts
from envkernel import BadInput
from envkernel.grading.catalog import find_task
from envkernel.web.proxy import PORT
from judge.tasks.compose import read_compose
from support import BASE_IMAGE, WAIT_FOR, events, printed, until, write

SERVER = """\
    import http.server, os, socket

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path == "/add":
                print(os.environ["WORD"], file=open("/state/seen", "a"), flush=True)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(open("/state/seen", "rb").read())

    open("/state/seen", "w").close()
    server = http.server.socketserver.TCPServer(("", 80), Handler)
    open("/up", "w").close()
    server.serve_forever()
"""
COMPOSE = """\
    volumes: {state: }
    services:
      main:
        depends_on: {api: {condition: service_healthy}}
        environment: [API=http://api]
      api:
        build: ${CONTEXT_DIR}/api
        command: python3 /server.py
        environment: ["WORD=${WORD:-a}$$"]
        ports: ["8080:80"]
        volumes: ["state:/state", "./server.py:/server.py:ro"]
        healthcheck: {test: "test -e /up", interval: 1s, retries: 100}
"""
GET = "python3 -c 'import sys, urllib.request as u; print(u.urlopen(sys.argv[1]).read().decode())'"


@pytest.fixture
def allowed(docker, monkeypatch):
    """No service, network or volume of Compose's may be left."""
    monkeypatch.setenv("ENVLAB_ALLOW_COMPOSE", "network")
    yield docker
    until(lambda: all(map(is_anothers, owners(docker))), 60)


def owners(docker):
    ours = {"label": "com.docker.compose.project"}
    found = docker.networks(filters=ours) + (docker.volumes(ours)["Volumes"] or [])
    found += docker.containers(all=True, filters=ours)
    return [int(each["Labels"]["envlab.owner"].split()[-1]) for each in found]


def is_anothers(pid):
    return pid != os.getpid() and psutil.pid_exists(pid)


def with_services(folder, compose=COMPOSE, toml="", tests=""):
    task = harbor(folder, toml, tests or rewarding(f'[ "$({GET} $API)" = a$ ]'))
    write(task / "environment/docker-compose.yaml", compose)
    write(task / "environment/api/Dockerfile", f"FROM {BASE_IMAGE}\nRUN touch /api")
    write(task / "environment/server.py", SERVER)
    return task


def one_service(keys):
    return f"services: {{s: {{image: {BASE_IMAGE or 'x'}, {keys}}}}}"


def test_the_last_verdict_sees_the_sessions_services_and_a_copy_has_new_ones(tmp_path, allowed):
    run = envkernel.run(with_services(tmp_path / "h"), agent=f"cmd:{GET} $API/add; lab submit")
    assert verdicts(run) == [("valid", 0), ("valid", 1)]


def test_a_separate_verifier_gets_a_services_files(tmp_path, allowed):
    toml = """\
        artifacts = [{ source = "/copy", service = "api" }]
        verifier.environment_mode = "separate"
        verifier.collect = [{ command = "cp /state/seen /copy", service = "api" }]
    """
    task = with_services(tmp_path / "h", toml=toml, tests=rewarding("[ -s /copy ]"))
    assert envkernel.run(task, agent=f"cmd:{GET} $API/add").final_score == 1


def test_services_have_no_way_out_and_end_with_a_killed_run(tmp_path, allowed):
    task = with_services(tmp_path / "h", one_service("command: sleep 999"))
    run = envkernel.start(task, agent=f"cmd:echo waiting; {WAIT_FOR.format('never')}")
    until(lambda: "waiting" in printed(run.path), 200)
    pid = events(run.path)[0]["pid"]
    (network,) = allowed.networks(filters={"label": f"envlab.owner={platform.node()} {pid}"})
    os.kill(pid, signal.SIGKILL)
    assert network["Internal"]
    assert network["Options"]["com.docker.network.bridge.inhibit_ipv4"] == "true"


def test_a_service_cannot_use_the_sessions_proxy(tmp_path, allowed):
    probe = f"trap '' PIPE; exec 3<>/dev/tcp/main/{PORT} || exit; printf 'x\\n\\n' >&3"
    probe += "; echo a$(cat <&3)$ > /state/seen"
    toml = f"verifier.collect = [{{ command = '''{probe}''', service = 'api' }}]"
    assert (
        envkernel.run(with_services(tmp_path / "h", toml=toml), agent="cmd:true").final_score == 1
    )


def test_a_service_that_the_task_lacks_is_named(tmp_path):
    toml = 'verifier.collect = [{ command = "true", service = "apj" }]'
    with pytest.raises(BadInput, match=r"no service 'apj'. Did you mean 'api'"):
        find_task(with_services(tmp_path / "h", toml=toml))


def test_values_are_read_as_compose_reads_them(tmp_path):
    keys = "environment: {A: yes, B: Off, C: 12:30, D: True, E: 7}, privileged: no"
    compose = read_compose(write(tmp_path / "compose.yaml", one_service(keys)))
    assert list(compose.services["s"]["environment"].values()) == [
        "yes",
        "Off",
        "12:30",
        "true",
        "7",
    ]
    assert not compose.privileges


def test_a_service_that_fails_is_named(tmp_path, allowed):
    keys = "command: sh -c 'echo ill; exit 3', healthcheck: {test: 'false', interval: 1s}"
    run = envkernel.run(with_services(tmp_path / "h", one_service(keys)), agent="cmd:true")
    assert (run.status, run.final_score) == ("stopped", None)
    assert "The service 's' exited with status 3. ill" in events(run.path)[-1]["reason"]


@pytest.mark.parametrize(
    ("keys", "consent", "words"),
    [
        ("init: true", "", "ENVLAB_ALLOW_COMPOSE=network."),
        ("privileged: true", "network", "services.s.privileged.*=network,privileges"),
        ("environment: [HOME]", "network", "ENVLAB_PASS_ENV=HOME"),
        ("command: echo $OPENAI_API_KEY", "network", "no model's key"),
    ],
)
def test_what_reaches_beyond_a_sandbox_needs_consent(
    tmp_path, docker, monkeypatch, keys, consent, words
):
    monkeypatch.setenv("ENVLAB_ALLOW_COMPOSE", consent)
    with pytest.raises(BadInput, match=words):
        envkernel.run(with_services(tmp_path / "h", one_service(keys)), agent="cmd:true")


@pytest.mark.parametrize(
    ("compose", "words"),
    [
        (one_service("network_mode: host"), "services.s.network_mode"),
        (one_service("volumes: ['/srv:/srv']"), "/srv is neither"),
        (one_service("volumes: ['../tests:/t']"), "../tests is not a path in environment/"),
        (one_service("volumes: ['${CONTEXT_DIR}/..:/t']"), "is not a path in environment/"),
        (one_service("volumes: ['./link:/t']"), "./link is not a path in environment/"),
        (one_service("build: {context: api, args: [A]}"), "services.s.build.args"),
        (one_service("depends_on: [main]"), "services.s.depends_on"),
        ("services: {s: {}}", "needs an `image` or a `build`"),
        ("services: {}\nvolumes: {v: {driver: local}}", "volumes.v"),
        ("services: {}\nvolumes: {/srv: }", "volumes./srv"),
        ("services: {}\ninclude: [other.yaml]", "Compose's include"),
        ("services: {main: {privileged: true}}", "services.main.privileged"),
    ],
)
def test_keys_are_vetted(tmp_path, compose, words):
    task = with_services(tmp_path / "h", compose)
    (task / "environment/link").symlink_to("../tests")
    with pytest.raises(BadInput, match=words):
        find_task(task)
