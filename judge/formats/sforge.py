"""SForge 1.x's tasks, such as those of EdgeBench."""

import posixpath
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, PositiveFloat

from judge.errors import BadInput, suggest
from judge.formats.scales import checked_scale
from judge.formats.source import Known, Source, checked, evaluator, read_data
from judge.tasks.draft import Draft
from judge.verdict import Direction

NAME = "SForge"
EXPECTS = "BENCHMARK.yaml, and a JSON file for each task"

_BENCHMARK = "BENCHMARK.yaml"
_TO_START_S = 300
_SUBMIT = """\
#!/bin/sh
[ $# = 0 ] && exec lab submit
echo "Here, sforge-submit takes no options. See: lab --help" >&2
exit 2
"""
_HOW_TO_SUBMIT = (
    "`sforge-submit` and `lab submit` do the same here. `lab scores` lists your verdicts.\n"
)


class _Base(Known):
    official_image: str
    extra_packages: list[str] = []
    pip_packages: list[str] = []
    user_directive: str = ""
    post_install_directive: str = ""


class _Benchmark(BaseModel):
    name: str
    base_images: dict[str, _Base] = {}


class _Image(Known):
    setup_cmds: list[str] | None = None
    image_tag: str | None = None
    cpu_limit: PositiveFloat | None = None
    mem_limit: str | None = None


class _Work(_Image):
    agent_query: str
    specs_dir: str = ""


class _Judge(_Image):
    eval_cmd: str
    parser: Literal["pytest_v", "score_sum", "structured_json"]
    eval_timeout: PositiveFloat = 600
    score_direction: Direction = "maximize"
    selection: Literal["pass_rate_first", "score_first", "valid_then_score"] = "pass_rate_first"
    rescale: dict[str, Any] | None = None
    game_server_cmd: None = None


class _Task(BaseModel):
    task_id: str
    name: str = ""
    base_image: str = ""
    platform: str = ""
    cwd: str
    submit_paths: list[str]
    submit_exclude: list[str] = ["tests/"]
    internet: bool = True
    work: _Work
    judge: _Judge


def fits(folder: Path) -> bool:
    return (folder / _BENCHMARK).is_file()


def write(source: Source, draft: Draft) -> None:
    file = _task_file(source)
    listed = source.folder / _BENCHMARK
    benchmark = checked(_Benchmark, read_data(listed), listed, NAME)
    data = read_data(file)
    if isinstance(data, dict) and data.get("game_mode"):
        raise BadInput(f"{file}: EnvLab does not support {NAME}'s game_mode. Write it as a world.")
    task = checked(_Task, data, file, NAME)
    judge = task.judge
    scale = checked_scale(judge.rescale, f"{file}: judge.rescale")
    draft.write("task.md", f"{task.work.agent_query.strip()}\n\n{_HOW_TO_SUBMIT}")
    draft.write("work/sforge-submit", _SUBMIT)
    (draft.folder / "work/sforge-submit").chmod(0o755)
    for side, image in ("work", task.work), ("judge", judge):
        lines = _dockerfile(side, image, task, benchmark, file)
        if side == "work":
            lines.append("COPY sforge-submit /usr/local/bin/")
        draft.write(f"{side}/Dockerfile", "\n".join(lines) + "\n")
        draft.write(
            f"{side}/setup.sh", "\n".join(["set -euo pipefail", *(image.setup_cmds or ()), ""])
        )
    settings = judge.model_dump(exclude={*_Image.model_fields, "rescale", "game_server_cmd"})
    draft.write("hidden/evaluate.py", evaluator("sforge", **settings, scale=scale))
    anchors = {"baseline": 0.0, "best_known": 100.0} if scale else None
    offline = "The task expects the internet. It reaches only the hosts of --allow-host."
    draft.manifest(
        task.task_id,
        description=task.name,
        direction="maximize" if scale else judge.score_direction,
        submit=[
            posixpath.relpath(posixpath.join(task.cwd, p), task.cwd) for p in task.submit_paths
        ],
        exclude=[*task.submit_exclude, ".git", "task.md", "stage.md"],
        partial=True,
        score=anchors,
        environment=_environment("work", task.work, task),
        candidate=_environment("judge", judge, task),
        judge={
            "timeout": judge.eval_timeout + _TO_START_S,
            "max_submission": "1GB",
            "requirements": [],
        },
        origin={
            "format": NAME,
            "digest": source.digest,
            "waives": ["isolation", "score-channel", "validity"],
            "notes": [offline] if task.internet else [],
        },
    )


def _task_file(source: Source) -> Path:
    files = [source.path] if source.path.suffix == ".json" else sorted(source.folder.glob("*.json"))
    if len(files) != 1:
        names = ", ".join(path.name for path in files[:20]) or "it has none"
        raise BadInput(f"Name one of the JSON files in {source.folder} as the task: {names}.")
    return files[0]


def _environment(side: str, image: _Image, task: _Task) -> dict[str, Any]:
    limits = {"cpus": image.cpu_limit, "memory": image.mem_limit}
    return {"dockerfile": side, "writable": True, "workdir": task.cwd, **limits}


def _dockerfile(
    side: str, image: _Image, task: _Task, benchmark: _Benchmark, file: Path
) -> list[str]:
    """Commands win over a prebuilt image, which only the benchmark's own registry may have."""
    if image.setup_cmds is None:
        if not image.image_tag:
            raise BadInput(f"{file}: {side} needs setup_cmds or image_tag.")
        return [f"FROM {benchmark.name}.{side}.{task.task_id}:{image.image_tag}"]
    if (base := benchmark.base_images.get(task.base_image)) is None:
        hint = suggest(task.base_image, benchmark.base_images)
        raise BadInput(f"{file}: {_BENCHMARK} has no base image '{task.base_image}'. {hint}")
    apt = "RUN apt-get update && apt-get install -y --no-install-recommends sudo "
    lines = [f"FROM {base.official_image}", base.user_directive]
    lines.append("ARG DEBIAN_FRONTEND=noninteractive")
    if base.extra_packages:
        lines.append(apt + " ".join(base.extra_packages))
    lines.append("RUN id agent || useradd -m agent || true")  # Setup may name SForge's user.
    if base.pip_packages:
        lines.append(f"RUN pip install --no-cache-dir {' '.join(base.pip_packages)}")
    return [
        *lines,
        base.post_install_directive,
        "COPY setup.sh /envlab-setup.sh",
        "RUN bash /envlab-setup.sh && rm /envlab-setup.sh",
    ]
