"""Render a page in a headless browser, in a sandbox whose only way out is the proxy."""

import asyncio

from envkernel.sandbox import streams
from envkernel.sandbox.base import SandboxError
from envkernel.sandbox.task_sandboxes import TaskSandboxes
from envkernel.web import proxy
from envkernel.web.markdown import as_markdown
from envkernel.web.pages import LARGEST, TIMEOUT_S, Page
from judge.errors import LabError

_SCREENSHOT = "/tmp/page.png"
# Debian's `chromium` is a script that needs the host's /etc, so its program comes first.
_FIRST_BROWSER = """
for name in /usr/lib/chromium/chromium chromium chromium-browser /opt/google/chrome/chrome; do
    command -v $name >/dev/null && exec $name "$@"
done
exit 127
"""
# Chromium calls these whatever it is told. Kept from the proxy, they lead nowhere.
_ITS_MAKERS = (
    "clients2.google.com;*.clients.google.com;accounts.google.com;*.gvt1.com;update.googleapis.com;"
    "content-autofill.googleapis.com;optimizationguide-pa.googleapis.com"
)
_OPTIONS = (
    *("--headless", "--disable-gpu", "--window-size=1280,1600", "--hide-scrollbars"),
    "--no-sandbox",  # Its own needs user namespaces, which ours forbids.
    *(f"--proxy-server={proxy.URL}", f"--proxy-bypass-list=<-loopback>;{_ITS_MAKERS}"),
    *("--disable-background-networking", "--disable-component-update", "--no-first-run"),
    *("--virtual-time-budget=5000", "--timeout=30000", "--dump-dom"),
    f"--screenshot={_SCREENSHOT}",
)


async def render(url: str, sandboxes: TaskSandboxes, way_out: proxy.Proxy) -> Page:
    """The text after the page's scripts have run, with a screenshot as the data."""
    sandbox = await sandboxes.browser()
    try:
        await way_out.open_in(sandbox)
        async with asyncio.timeout(TIMEOUT_S):
            argv = ["/bin/sh", "-c", _FIRST_BROWSER, "sh", *_OPTIONS, url]
            result = await streams.run(sandbox, argv)
            text = await as_markdown(result.stdout.encode(), url, "utf-8")
        if result.returncode == 127:
            raise LabError("No Chromium or Chrome is installed. Fetch it without --render.")
        picture = await sandbox.copy_out(_SCREENSHOT, LARGEST)
    except TimeoutError:
        raise LabError(f"The browser took more than {TIMEOUT_S} seconds.") from None
    except SandboxError:
        raise LabError(f"The browser {sandbox.failure or 'could not show the page'}.") from None
    finally:
        await sandbox.kill()
        await way_out.close()
    return Page(url, "text/html", text, picture)
