"""`envlab doctor`: try each part that a run needs, and say how to fix one that fails."""

import os
import platform
import sys

from envkernel.grading.check import Finding
from envkernel.grading.offline import grade_path, open_judge
from envkernel.plugins import registered
from envkernel.sandbox import backends, streams
from envkernel.sandbox.base import Backend, SandboxSpec
from envkernel.sandbox.site import limits_of
from judge.errors import LabError
from judge.ledger.home import Home
from judge.tasks.manifest import Environment
from judge.tasks.new import STARTER
from judge.tasks.task import Task

_REINSTALL = "Install EnvLab again, with `make setup` or `pip install .` in its folder."


async def check_machine() -> list[Finding]:
    findings = [Finding("python", "pass", f"{platform.python_version()} at {sys.executable}")]
    for name, entry in registered(backends.GROUP).items():
        findings.append(await _check_sandbox(name, entry.load()))
    if any(finding.result == "pass" for finding in findings[1:]):
        findings.append(await _check_judge())
    findings += [_check_kernel(), _check_home()]
    if os.geteuid() == 0:
        advice = "root: sandboxes contain less than an ordinary user's (see docs/security.md)"
        findings.append(Finding("user", "warn", advice))
    return findings


async def _check_sandbox(name: str, backend: Backend) -> Finding:
    check = f"sandbox {name}"
    try:
        sandbox = await backend.start(SandboxSpec(limits_of(Environment())))
    except LabError as error:
        return Finding(check, "fail", str(error))
    try:
        result = await streams.run(sandbox, [sandbox.python, "-c", "import envkernel.kernel.app"])
    finally:
        await sandbox.kill()
    if result.returncode:
        return Finding(check, "fail", f"The kernel cannot load in it.\n{result.stderr[-500:]}")
    return Finding(check, "pass", f"{backend.version()} starts, and the kernel loads in it")


async def _check_judge() -> Finding:
    try:
        async with open_judge(Task.load(STARTER), "auto") as judge:
            verdict = await grade_path(judge, STARTER / "solution")
    except LabError as error:
        return Finding("judge", "fail", str(error))
    return Finding.of(
        "judge", verdict.status == "valid", verdict.detail or "it graded a submission"
    )


def _check_kernel() -> Finding:
    from jupyter_client.kernelspec import KernelSpecManager, NoSuchKernel

    try:
        folder = KernelSpecManager().get_kernel_spec("envkernel").resource_dir
    except NoSuchKernel:
        return Finding("kernel", "fail", f"Jupyter does not know `envkernel`. {_REINSTALL}")
    return Finding("kernel", "pass", f"registered in {folder}")


def _check_home() -> Finding:
    path = Home.find().path
    nearest = next(folder for folder in (path, *path.parents) if os.path.exists(folder))
    if nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK):
        return Finding("lab home", "pass", str(path))
    return Finding("lab home", "fail", f"{nearest} is not a writable folder. Set ENVLAB_HOME.")
