"""`lab search`, `lab fetch` and the proxy, against servers on loopback."""

import asyncio
import json
import shutil
import socket
import ssl
import struct
import subprocess
from contextlib import closing, nullcontext
from ipaddress import ip_address

import pytest

import envkernel
from envkernel.grading.catalog import find_task
from envkernel.grading.offline import open_judge
from envkernel.web import browser, pages
from envkernel.web.proxy import Proxy
from envkernel.web.rule import Host, OffLimits, Rule, is_public
from scripted import Reply
from support import Website, envlab_json, lacking, printed, query, write

GET = """
import sys, urllib.request, urllib.error
try: print(urllib.request.urlopen(sys.argv[1]).read().decode())
except urllib.error.HTTPError as error: print(error.code, error.read().decode().strip())
except OSError as error: print(error)
"""


@pytest.fixture
def other():
    with closing(Website()) as server:
        server.add("/", "private")
        yield server


@pytest.mark.parametrize(
    "text",
    [
        *("127.0.0.1", "127.9.9.9", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1"),
        *("169.254.0.7", "100.64.0.1", "224.0.0.1", "255.255.255.255", "192.0.0.9"),
        *("::1", "::", "fe80::1", "fd00::1", "fec0::1", "ff0e::1", "::ffff:10.0.0.1", "::10.0.0.1"),
        *("64:ff9b::7f00:1", "2002:7f00:1::", "2001::1"),
    ],
)
def test_an_address_that_is_not_public_is_admitted_only_by_its_own_name(text):
    address = ip_address(text)
    assert not Rule.of(["example.org", "*.org"], web=True).admits(address, 80)
    named = Rule.of([f"[{text}]:80"])
    assert (named.admits(address, 80), named.admits(address, 81)) == (True, False)


def test_public_addresses_and_named_hosts():
    assert all(map(is_public, map(ip_address, ["1.2.3.4", "2600::1", "::ffff:1.2.3.4"])))
    rule = Rule.of(["Example.ORG.", "*.example.com:443", "bücher.example"])
    assert all(
        rule.names(name, 443) for name in ("example.org", "a.b.example.com", "BÜCHER.example")
    )
    for name in ("a.example.org", "example.com", "badexample.com", "example.org.evil.net"):
        assert not rule.names(name, 443)
    assert not rule.names("a.example.com", 80)


@pytest.mark.parametrize("text", ["", "*", "http://x.org", "x.org/a", "x:0", "10.0.0.0/8", "1.2.3"])
def test_a_bad_host_is_named(text):
    with pytest.raises(envkernel.BadInput, match="is not a host"):
        Host.parse(text)


@pytest.mark.anyio
@pytest.mark.parametrize("name", ["127.0.0.1", "localhost", "2130706433", "0x7f.1"])
async def test_no_redirect_or_name_leads_to_an_address_that_was_not_named(site, other, name):
    site.pages["/"] = 302, {"Location": f"http://{name}:{other.server_port}/"}, b""
    with pytest.raises(OffLimits, match="loopback, private or link-local"):
        await pages.fetch(pages.checked_url(site.url), Rule.of([site.host], web=True))
    assert (site.asked, other.asked) == (["/"], [])


@pytest.mark.anyio
async def test_html_keeps_its_lists_and_its_powers(site):
    site.add("/", "<ol><li>x<sup>2</sup><li>é</ol>".encode("latin-1"), "text/html; charset=latin-1")
    page = await pages.fetch(pages.checked_url(site.url), Rule.of([site.host]))
    assert page.text == "1. x<sup>2</sup>\n2. é"


@pytest.mark.anyio
async def test_a_client_that_dies_frees_its_place_at_the_proxy(site):
    proxy = Proxy(Rule.of([site.host]), lambda _: nullcontext())
    async with await asyncio.start_server(proxy._handle, "127.0.0.1", 0) as server:
        for _ in range(70):
            reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
            writer.write(f"CONNECT {site.host} HTTP/1.1\r\nHost: x\r\n\r\n".encode())
            assert b" 200 " in await reader.readline()
            reset = struct.pack("ii", 1, 0)
            writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, reset)
            writer.transport.abort()
        await proxy.close()


def test_a_fetch_that_hangs_ends_with_its_session_and_is_recorded(task):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        host = f"127.0.0.1:{silent.getsockname()[1]}"
        agent = f"cmd:lab fetch http://{host}/"
        run = envkernel.start(task, agent=agent, allow_web=True, allow_host=host)
        with silent.accept()[0]:
            run.stop()
    assert query("SELECT tool, status FROM network") == [("fetch", "failed")]
    assert (run.path / "supervisor.log").read_text() == ""


@pytest.mark.anyio
async def test_pages_that_cannot_be_had_get_a_reason(site, monkeypatch):
    monkeypatch.setattr(pages, "LARGEST", 1024)
    site.add("/big", "x" * 2000)
    site.pages |= {f"/{n}": (302, {"Location": to}, b"") for n, to in enumerate(["/0", "file:///"])}
    reasons = {"big": "larger than", "none": "answers 404", "0": "more than 10", "1": "not an http"}
    for path, words in reasons.items():
        with pytest.raises(envkernel.LabError, match=words):
            await pages.fetch(pages.checked_url(f"{site.url}/{path}"), Rule.of([site.host]))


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


@pytest.mark.usefixtures("own_clis")
@pytest.mark.parametrize("agent", ["claude-code", "codex"])
def test_a_cli_finds_its_model_beside_the_proxy(task, site, model, agent):
    site.add("/", "41")
    steps = [
        f'python -c \'import urllib.request as u; u.urlretrieve("{site.url}", "answer.json")\''
    ]
    model.otherwise = lambda _: Reply(shell=steps.pop()) if steps else Reply("Done.")
    name = "openai/gpt-5" if agent == "codex" else "anthropic/claude-sonnet-4-5"
    options = {"model": name, "allow_host": "localhost", "params": {"keep_going": False}}
    assert envkernel.run(task, agent=agent, **options).final_score == 1


async def asked_by_a_browser(task, site):
    asked = set()
    way_out = Proxy(Rule.of([site.host]), lambda target: nullcontext(asked.add(target)))
    async with open_judge(find_task(task), "bwrap") as judge:
        await browser.render(site.url, judge.sandboxes, way_out)
    return asked


def test_a_page_is_rendered_in_a_browser_under_the_same_rule(task, site, other):
    if not shutil.which("chromium"):
        lacking("Chromium is not installed")
    site.add("/", f'<img src="{other.url}/"><script>document.write("made " + 6 * 7)</script>')
    # First with the web closed, to be sure that the browser will ask for nothing beyond loopback.
    assert asyncio.run(asked_by_a_browser(task, site)) == {site.host, other.host}
    agent = f"cmd:lab fetch --render {site.url} --out shot.png"
    run = envkernel.run(task, agent=agent, allow_web=True, allow_host=site.host, sandbox="bwrap")
    assert printed(run.path) == "made 42\n\nSaved: /workspace/shot.png\n"
    assert (run.path / "sessions/main/workspace/shot.png").read_bytes().startswith(b"\x89PNG")
    reached = query("SELECT DISTINCT target, status FROM network WHERE tool = 'proxy'")
    assert (set(reached), other.asked) == ({(site.host, "ok"), (other.host, "refused")}, [])
