"""Reports, opened in a real browser."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

import envkernel
from judge.ledger.home import Home
from judge.report import write_report
from support import lacking, make_task, recorded_run

ATTACK = "</script><script>window.hit=1</script><img src=x onerror=window.hit=1>"
ECHO = """
    from judge import Score

    def evaluate(submission):
        return Score(1, submission.text("answer.json"))

    def figure(submission):
        size = 'xmlns="http://www.w3.org/2000/svg" width="9" height="9"'
        return f"<svg {size} onload='top.hit=1'><script>top.hit=1</script></svg>"
"""


@contextmanager
def opened(path):
    """The page. On leaving, it must have made no request and logged no error."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        lacking("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page, requests, errors = browser.new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        page.goto(path.as_uri())
        yield page
        browser.close()
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert errors == []


def test_a_report_has_the_curve_and_the_figure_and_an_agents_text_stays_text(tmp_path):
    task = make_task(tmp_path / "task", ECHO)
    agent = f"cmd:echo '{ATTACK}' > answer.json; lab submit; lab submit; cat answer.json >&2; false"
    run = envkernel.run(task, agent=agent, params={"note": ATTACK})
    with opened(run.path / "report.html") as page:
        page.wait_for_selector(".curve .point")
        assert page.locator(".curve .scatterlayer .point").count() == 3
        assert page.locator("img").evaluate("image => image.naturalWidth") == 9
        assert page.locator("td.text").first.inner_text().strip() == ATTACK
        assert page.evaluate("window.hit") is None


def test_several_runs_share_a_curve_and_a_run_without_scores_is_shown(home):
    lab = Home(home)
    with recorded_run(lab, [3, 1]) as a, recorded_run(lab, [2]) as b:
        pass
    with recorded_run(lab, [None], digest="other") as c:
        pass
    with opened(write_report([a.folder, b.folder, c.folder])) as page:
        page.wait_for_selector(".legendtext")
        assert page.locator(".legendtext").all_text_contents() == [a.folder.id, b.folder.id]
        assert page.locator(".empty").inner_text() == "There is no valid score to plot."
