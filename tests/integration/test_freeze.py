import os

import pytest

from judge import Invalid
from judge.errors import LabError
from judge.ledger.freeze import CodeKeeper, freeze
from judge.ledger.store import Store
from judge.tasks.manifest import Manifest
from support import write


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


@pytest.fixture
def workspace(tmp_path):
    for name in ("a.json", "b.py", "src/c.py", "src/深/d.py", "src/e.txt", "src/__pycache__/c.pyc"):
        write(tmp_path / "workspace" / name, name)
    return tmp_path / "workspace"


def frozen(workspace, store, *submit, limit="4MB"):
    fields = {"name": "t", "direction": "minimize", "judge": {"max_submission": limit}}
    return freeze(workspace, Manifest.model_validate(fields | {"submit": list(submit)}), store)


@pytest.mark.parametrize(
    ("submit", "names"),
    [
        (["a.json"], {"a.json"}),
        (["./src/"], {"src/c.py", "src/深/d.py", "src/e.txt"}),
        (["*.py", "*.md"], {"b.py"}),
        (["**/*.py"], {"b.py", "src/c.py", "src/深/d.py"}),
        (["src/*.py", "src/c.py"], {"src/c.py"}),
        (["."], {"a.json", "b.py", "src/c.py", "src/深/d.py", "src/e.txt"}),
    ],
)
def test_files_folders_and_globs_select_what_they_name(workspace, store, submit, names):
    assert set(store.tree(frozen(workspace, store, *submit))) == names


def test_a_frozen_copy_keeps_its_bytes_and_its_executable_bit(workspace, store, tmp_path):
    big = os.urandom(3_000_000)
    (workspace / "b.py").write_bytes(big)
    (workspace / "b.py").chmod(0o4755)
    digest = frozen(workspace, store, "b.py")
    assert frozen(workspace, store, "b.py") == digest
    write(workspace / "b.py", "changed")
    store.check_out(digest, tmp_path / "out")
    assert (tmp_path / "out/b.py").read_bytes() == big
    assert (tmp_path / "out/b.py").stat().st_mode & 0o7777 == 0o755


def test_a_stored_file_that_was_altered_is_noticed(workspace, store, tmp_path):
    digest = frozen(workspace, store, "a.json")
    store.path(store.tree(digest)["a.json"].digest).write_text("better")
    with pytest.raises(LabError, match="has changed"):
        store.check_out(digest, tmp_path / "out")


@pytest.mark.parametrize(
    ("shell", "submit", "reason"),
    [
        ("true", "x.json", "x.json is missing"),
        ("true", "*.csv", r"no file matches \*.csv"),
        ("true", "a.json/x", "a.json/x is missing"),
        ("ln -s /etc/passwd src/x", "src", "src/x is a link"),
        ("ln -s /etc x", "x/passwd", "x is a link"),
        ("mkfifo src/x.py", "**/*.py", "src/x.py is a FIFO"),
        ("truncate -s 1T x", "x", "x is too large: a submission may hold 4MB"),
        ("truncate -s 3M src/x src/y", "src", "src/y is too large"),
        ("mkdir -p src" + "/d" * 80, "src", "nested more than 64 deep"),
        ("touch \"$(printf 'src/\\377')\"", "src", "not UTF-8"),
        ("cd src; seq 10001 | xargs touch", "src", "more than 10,000 files"),
    ],
    ids=lambda value: value[:24],
)
def test_what_cannot_be_frozen_is_invalid(workspace, store, shell, submit, reason):
    assert os.system(f"cd {workspace} && {shell}") == 0
    with pytest.raises(Invalid, match=reason):
        frozen(workspace, store, submit)


def test_links_that_a_glob_does_not_name_are_passed_over(workspace, store):
    (workspace / "elsewhere").symlink_to(workspace / "src")
    assert "elsewhere/c.py" not in store.tree(frozen(workspace, store, "**/*.py"))


def test_the_code_beside_a_submission_is_its_small_text_files(workspace, store):
    (workspace / "weights.bin").write_bytes(b"\0\1")
    write(workspace / "data.csv", "1" * 600_000)
    write(workspace / ".git/config", "x")
    (workspace / "link.py").symlink_to("/etc/passwd")
    keeper = CodeKeeper(workspace, store, allowance=10_000)
    assert set(store.tree(keeper.keep())) == {
        *("a.json", "b.py", "src/c.py", "src/深/d.py", "src/e.txt")
    }
    write(workspace / "b.py", "same")
    assert store.get(store.tree(keeper.keep())["b.py"].digest) == b"same"
    write(workspace / "train.log", "x" * 20_000)
    assert keeper.keep()
    assert keeper.keep() is None
