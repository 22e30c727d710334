"""Reading EdgeBench's tasks, which needs no engine."""

import shutil
from pathlib import Path

import pytest

from edgebench_tasks import KEYS, adventure, blob_table, edgebench, sha256
from envkernel.grading.catalog import find_task
from judge.errors import BadInput
from judge.formats import edgebench as reader
from support import write

BLOB = "judge/blobs/cases.tar"


@pytest.fixture
def suite(tmp_path, monkeypatch):
    monkeypatch.setenv("ENVLAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("SFORGE_BLOB_URL", raising=False)
    return tmp_path / "suite"


def test_only_a_tasks_own_folder_fits(suite):
    task = edgebench(suite)
    harbors = write(suite.parent / "harbor/task.toml", "[verifier]").parent
    folders = (task, task.parent, suite, suite / "bases/plain", harbors)
    assert [reader.fits(each) for each in folders] == [True, False, False, False, False]


def test_three_keys_are_enough_and_need_no_benchmark(suite):
    task = edgebench(suite, keys='id = "sum"\nenvironment.cwd = "/w"\njudge.cmd = "true"')
    manifest = find_task(shutil.move(task, suite.parent)).manifest
    assert (manifest.origin.format, manifest.direction) == ("EdgeBench", "maximize")
    assert (manifest.submit, manifest.score.best_known) == (["."], None)


@pytest.mark.parametrize(
    ("scale", "expected"),
    [
        ('kind = "min_linear", baseline = 12, expert = 3', ("minimize", 12, 3)),
        ('kind = "min_linear_positive", baseline = 12, expert = 3', ("maximize", 0, 100)),
        ('kind = "log_min", baseline = 12, expert = 3', ("maximize", 0, 100)),
    ],
)
def test_a_straight_scale_becomes_anchors_and_any_other_the_score(suite, scale, expected):
    task = find_task(edgebench(suite, f'[score]\ndirection = "minimize"\nrescale = {{{scale}}}'))
    anchors = task.manifest.score
    assert (task.manifest.direction, anchors.baseline, anchors.best_known) == expected
    assert "A lower score is better" in task.brief
    assert "12" not in task.brief


def test_the_digest_follows_the_base_and_not_the_place(suite):
    task = edgebench(suite)
    before = find_task(task).digest
    copy = Path(shutil.copytree(suite, suite.with_name("copy")))
    assert find_task(copy / "tasks/sum").digest == before
    write(suite / "bases/plain/motto", "another")
    assert find_task(task).digest != before


def test_a_solution_is_the_reference_only_if_it_is_laid_out_as_a_submission(suite):
    task = edgebench(suite, '[submission]\npaths = ["terms"]')
    write(task / "solution/ideas.md", "")
    assert find_task(task).solution is None
    write(task / "solution/terms/a.txt", "0")
    assert "terms/a.txt" in find_task(task).files("solution")


def test_a_game_waives_nothing_and_has_no_snapshots(suite):
    manifest = find_task(adventure(suite)).manifest
    assert (manifest.origin.waives, manifest.judge.snapshot_every) == ([], 0)


def test_two_blobs_with_one_path_leave_the_cache_sound(suite, monkeypatch):
    task = edgebench(suite, blob_table(BLOB, "old") + blob_table(BLOB, "new"))
    for text in "old", "new":
        write(suite / "mirror" / sha256(text), text)
    monkeypatch.setenv("SFORGE_BLOB_URL", (suite / "mirror").as_uri())
    cached = reader.fetch(task)
    find_task(task)
    assert [file.read_text() for file in cached] == ["old", "new"]


def test_a_blob_with_other_content_is_refused(suite, monkeypatch):
    task = edgebench(suite, blob_table(BLOB, "cases"))
    with pytest.raises(BadInput, match="has no blob_url"):
        reader.fetch(task)
    mirror = write(suite.parent / "mirror" / sha256("cases"), "forged").parent
    monkeypatch.setenv("SFORGE_BLOB_URL", mirror.as_uri())
    with pytest.raises(BadInput, match=f"has the sha256 {sha256('forged')}"):
        reader.fetch(task)
    write(task / BLOB, "torn")
    with pytest.raises(BadInput, match=f"{BLOB} has the sha256 {sha256('torn')}"):
        find_task(task)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (KEYS.replace('"sum"', '"other"'), "must be its folder's name, sum"),
        (KEYS.replace('"plain"', '"plane"'), "Did you mean 'plain'"),
        (KEYS.replace('"plain"', '"../tasks"'), "environment.base cannot be"),
        (KEYS.replace("/srv/sum/", "srv"), "environment.cwd .* absolute"),
        (KEYS.replace('"1g"', '"plenty"'), "environment.memory .* not a size"),
        (KEYS.replace("cpus = 1", 'platform = "windows/amd64"'), "the platform windows"),
        (KEYS.replace("cmd =", "command ="), "'judge.cmd' is missing"),
        (KEYS.replace("[judge]", "[jugde]"), "'judge' is missing"),
        (KEYS + "[judge]", "not valid TOML"),
        (KEYS + "[submission]\npaths = []", "submission.paths is empty"),
        (KEYS + "[submission]\npaths = ['/etc']", "submission.paths cannot be"),
        (KEYS + "[score]\nrescale = { kind = 'linear', lower = 1 }", "rescale lacks 'upper'"),
        (KEYS + "[score]\nrescale = { kind = 'linear', lower = 1, upper = inf }", "upper must be"),
        (KEYS + blob_table("../out", ""), "blobs.path cannot be"),
        (KEYS + "[[blobs]]\npath = 'a'\nsha256 = '../b'", "64 hexadecimal digits"),
    ],
)
def test_a_mistake_is_named(suite, keys, words):
    with pytest.raises(BadInput, match=words):
        find_task(edgebench(suite, keys=keys))


@pytest.mark.parametrize("name", ["task.toml", "instruction.md", "judge/Dockerfile"])
def test_a_missing_file_is_named(suite, name):
    task = edgebench(suite)
    (task / name).unlink()
    with pytest.raises(BadInput, match=f"{name}(: No such file| is missing)"):
        find_task(task)


def test_an_empty_instruction_is_refused(suite):
    task = edgebench(suite)
    write(task / "instruction.md", "\n")
    with pytest.raises(BadInput, match=r"instruction\.md is empty"):
        find_task(task)
