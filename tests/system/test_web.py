"""The proxy, under the agent CLIs and a real browser."""

import asyncio
import shutil
from contextlib import nullcontext

import pytest

import envkernel
from envkernel.grading.catalog import find_task
from envkernel.grading.offline import open_judge
from envkernel.web import browser
from envkernel.web.proxy import Proxy
from envkernel.web.rule import Rule
from scripted import Reply
from support import lacking, printed, query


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
