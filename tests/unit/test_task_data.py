import os
import time

import pytest

from judge.errors import BadInput
from judge.tasks import digests
from judge.tasks.leaks import find_leaks
from judge.tasks.requirements import Requirement, read_requirements
from judge.tasks.task import Task
from judge.units import MB
from support import make_task, write


@pytest.fixture
def load(tmp_path):
    for name in ("a/x.csv", "a/inner/y.csv", "b/z.csv", "other/a/w.csv"):
        write(tmp_path / name, name)
    return lambda table: Task.load(make_task(tmp_path / "task", toml=f"[data]\n{table}"))


@pytest.mark.parametrize(
    ("table", "places"),
    [
        ("public = '../a'", {"": "a"}),
        ("public = ['../a/']", {"": "a"}),
        ("public = ['../a', '../b']", {"a": "a", "b": "b"}),
        ("public = { train = '~/b' }", {"train": "b"}),
    ],
)
def test_folders_get_their_places(load, tmp_path, monkeypatch, table, places):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert load(table).public_data == {at: tmp_path / name for at, name in places.items()}


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("public = '../absent'", "data.public names .*/absent, which does not exist"),
        ("hidden = '../a/x.csv'", "data.hidden names .*x.csv, which is not a folder"),
        ("public = '$NO_SUCH/a'", "the variable NO_SUCH, which is not set"),
        ("public = '../a'\nhidden = '../a/inner'", "sessions see .*/a, which overlaps .*/a/inner"),
        ("public = '../a/inner'\nhidden = '../a'", "overlaps"),
        ("public = '..'", "overlaps .*/task/hidden"),
        ("public = ['../a', '../other/a']", "two folders named 'a'"),
    ],
)
def test_a_mistake_is_named(load, table, words):
    with pytest.raises(BadInput, match=words):
        load(table)


def test_a_hidden_folder_is_found_inside_a_public_one_through_a_link(load, tmp_path):
    (tmp_path / "labels").symlink_to("a/inner")
    with pytest.raises(BadInput, match="overlaps"):
        load("public = '../a'\nhidden = '../labels'")


def test_two_claims_on_one_place_are_named(load, tmp_path):
    write(tmp_path / "task/data/own", "")
    with pytest.raises(BadInput, match="would both be /data"):
        load("public = '../a'")
    write(tmp_path / "task/hidden/data/own", "")
    with pytest.raises(BadInput, match=r"where data\.hidden appears"):
        load("hidden = '../a'")


def test_only_a_link_that_works_in_a_sandbox_is_accepted(load, tmp_path):
    (tmp_path / "a/inner/near").symlink_to("../x.csv")
    assert load("public = '../a'").digest
    (tmp_path / "a/far").symlink_to("../b/z.csv")
    with pytest.raises(BadInput, match="far is a link that would lead nowhere"):
        assert load("public = '../a'").digest


def test_large_data_is_read_once_and_a_change_still_shows(load, tmp_path, monkeypatch):
    read, file_digest = [], digests.file_digest
    monkeypatch.setenv("ENVLAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(digests, "file_digest", lambda path: read.append(path) or file_digest(path))
    (big := tmp_path / "b/big").write_bytes(bytes(40 * MB))
    time.sleep(0.1)
    first = load("hidden = '../b'").digest
    assert (load("hidden = '../b'").digest, read.count(big)) == (first, 1)
    before = big.stat()
    with big.open("r+b") as file:
        file.write(b"1")
    os.utime(big, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert load("hidden = '../b'").digest != first


def test_one_large_file_is_read_once_too(load, tmp_path, monkeypatch):
    read, file_digest = [], digests.file_digest
    monkeypatch.setenv("ENVLAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(digests, "file_digest", lambda path: read.append(path) or file_digest(path))
    (big := write(tmp_path / "task/data/big", "")).write_bytes(bytes(40 * MB))
    time.sleep(0.1)
    assert len({load("public = ['../a']").digest for _ in "12"}) == read.count(big) == 1


def test_a_public_copy_of_hidden_data_is_a_leak(load, tmp_path):
    write(tmp_path / "a/inner/copy.csv", "b/z.csv")
    leaks = find_leaks(load("public = '../a'\nhidden = '../b'"))
    assert list(leaks) == ["data/inner/copy.csv is a copy of hidden/data/z.csv"]


def test_requirement_lines_are_read_as_pip_reads_them(tmp_path):
    lines = f"""
        numpy >= 2 ; python_version > "3"  # a comment
        pkg[extra] @ https://example.invalid/pkg.whl#sha256=0
        six==1.16.0 \\
            --hash=sha256:0
        --pre
        -r more/more.txt
        --editable=./lib[fast]
        mine[a] @ {(tmp_path / "my lib").as_uri()} ; os_name == "posix"
        -f more
        -e ./lib#egg=lib --config-settings a=b
        x @ file://{tmp_path}/pins.txt#sha256=0 --hash=sha256:0
        -e git+file:///repo@v1#egg=x
    """
    write(tmp_path / "more/more.txt", "x-1-py3-none-any.whl\n-c ../pins.txt")
    for name in ("lib/a", "my lib/a", "pins.txt", "more/x-1-py3-none-any.whl"):
        write(tmp_path / name, "")
    assert list(read_requirements(write(tmp_path / "requirements.txt", lines))) == [
        Requirement('numpy >= 2 ; python_version > "3"'),
        Requirement("pkg[extra] @ https://example.invalid/pkg.whl#sha256=0"),
        Requirement("six==1.16.0     --hash=sha256:0"),
        Requirement("--pre"),
        Requirement("", tmp_path / "more/x-1-py3-none-any.whl"),
        Requirement("-c ", tmp_path / "pins.txt"),
        Requirement("", tmp_path / "lib", "[fast]"),
        Requirement("", tmp_path / "my lib", '[a] ; os_name == "posix"'),
        Requirement("-f ", tmp_path / "more"),
        Requirement("", tmp_path / "lib", " --config-settings a=b"),
        Requirement("", tmp_path / "pins.txt", " --hash=sha256:0"),
        Requirement("git+file:///repo@v1#egg=x"),
    ]
    with pytest.raises(BadInput, match="includes itself"):
        list(read_requirements(write(tmp_path / "loop.txt", "-r loop.txt")))
