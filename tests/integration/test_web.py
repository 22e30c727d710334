"""`lab search`, `lab fetch` and the proxy in real runs, against servers on loopback."""

import json
import socket
import ssl
import subprocess
from contextlib import closing

import pytest

import envkernel
from envkernel.web import pages
from envkernel.web.rule import Rule
from support import Website, envlab_json, printed, query, write

GET = """
import sys, urllib.request, urllib.error
try: print(urllib.request.urlopen(sys.argv[1]).read().decode())
except urllib.error.HTTPError as error: print(error.code, error.read().decode().strip())
except OSError as error: print(error)
"""


@pytest.mark.anyio
async def test_html_keeps_its_lists_and_its_powers(site):
    site.add("/", "<ol><li>x<sup>2</sup><li>é</ol>".encode("latin-1"), "text/html; charset=latin-1")
    page = await pages.fetch(pages.checked_url(site.url), Rule.of([site.host]))
    assert page.text == "1. x<sup>2</sup>\n2. é"


def test_a_fetch_that_hangs_ends_with_its_session_and_is_recorded(task):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        host = f"127.0.0.1:{silent.getsockname()[1]}"
        agent = f"cmd:lab fetch http://{host}/"
        run = envkernel.start(task, agent=agent, allow_web=True, allow_host=host)
        with silent.accept()[0]:
            run.stop()
    assert query("SELECT tool, status FROM network") == [("fetch", "failed")]
    assert (run.path / "supervisor.log").read_text() == ""


def test_lookups_are_cached_hidden_from_siblings_and_shown_to_later_rounds(
    task, site, tmp_path, monkeypatch
):
    hit = {"title": "Plums", "url": f"{site.url}/paper", "content": "All about them"}
    site.add("/search", json.dumps({"results": [hit]}), "application/json")
    site.add("/paper", '<h1>Plums</h1><script>x()</script><a href="a.pdf">PDF</a>')
    site.add("/a.pdf", b"%PDF\xff", "application/pdf")
    monkeypatch.setenv("ENVLAB_SEARXNG_URL", site.url)
    script = f"""
        case $ENVLAB_STAGE$ENVLAB_ROUND-$ENVLAB_SEED in
            prepare*) echo ok > summary.md ;;
            implement1-0) lab search ripe plums; lab fetch {site.url}/paper
                lab fetch {site.url}/a.pdf --out a.pdf ;;
            implement1-1) sleep 1; grep -rl plums /history /tmp /run ;;
            implement2-2) cat /history/r1-a1/web.json; lab fetch {site.url}/paper#top >/dev/null ;;
        esac; true
    """
    write(tmp_path / "files/agent.sh", script.replace("plums /", "'ripe plum[s] *$' /"))
    options = {"rounds": 2, "approaches": 2, "allow_web": True, "allow_host": site.host}
    run = envkernel.run(task, agent="cmd:sh agent.sh", workspace="files", **options)

    page = f"# Plums\n\n[PDF]({site.url}/a.pdf)"
    found = f"Plums\n{site.url}/paper\nAll about them"
    assert printed(run.path, "r1-a1") == f"{found}\n{page}\nSaved: /workspace/a.pdf\n"
    assert (run.path / "sessions/r1-a1/workspace/a.pdf").read_bytes() == b"%PDF\xff"
    assert printed(run.path, "r1-a2") == ""
    history = json.loads(printed(run.path, "r2-a1"))
    assert (history[0]["search"], history[0]["results"][0]["title"]) == ("ripe plums", "Plums")
    assert site.asked == ["/search?q=ripe+plums&format=json", "/paper", "/a.pdf"]
    assert query("SELECT session FROM network WHERE cached") == [("r2-a1",)]


def test_the_proxy_opens_only_the_named_hosts(backend, task, site, other, tmp_path, monkeypatch):
    subject = ["-subj", "/CN=t", "-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-newkey", "ed25519", "-nodes", "-keyout", "key", "-out", "cert"]
    subprocess.run(["openssl", "req", "-x509", *subject, *files], check=True, capture_output=True)
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain("cert", "key")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
    write(tmp_path / "files/get.py", GET)
    with closing(Website(tls)) as secure:
        site.add("/", "plain")
        secure.add("/", "secure")
        site.pages["/away"] = 302, {"Location": other.url}, b""
        urls = " ".join([site.url, secure.url, f"{site.url}/away"])
        agent = f"cmd:for u in {urls}; do python get.py $u; done; lab fetch {site.url} 2>&1;"
        agent += "lab search x 2>&1; lab install x 2>&1; lab gpu true 2>&1; true"
        options = ["--allow-host", site.host, "--allow-host", secure.host, "--no-install"]
        row = envlab_json("run", task, "--agent", agent, "--workspace", "files", *options)

    assert printed(row["path"]).splitlines() == [
        *("plain", "secure", f"403 envlab: {other.host} is not among this run's hosts."),
        *["lab: This run does not allow the web: it has no --allow-web."] * 2,
        "lab: This run does not allow installing packages.",
        "lab: This task has no GPU: its [environment] does not set `gpus`.",
    ]
    log = query("SELECT target, status FROM network WHERE tool = 'proxy' ORDER BY seq")
    assert log == [*((s.host, "ok") for s in (site, secure, site)), (other.host, "refused")]
    assert row["network"] == {"install": False, "web": False, "hosts": [site.host, secure.host]}
    assert other.asked == []
