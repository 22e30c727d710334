"""A repository's dependencies, and the folder that its gradings reuse."""

import os
import stat

import pytest

from envkernel.grading.repository.checkout import Checkout, Source
from envkernel.guest import lab_files
from envkernel.sandbox.repository_mounts import make_points
from judge import Invalid
from judge.errors import BadInput
from judge.makers.repository.dependencies import environment_of
from judge.makers.repository.settings import Settings
from repositories import everything_in
from support import write

PYPROJECT = """
    [project]
    name = "My_Lib"
    dependencies = ["numpy>=2"]
    optional-dependencies = { test = ["my-lib[plot]", "six"], docs = ["sphinx"] }
    [dependency-groups]
    dev = ["ruff", "pytest-cov", { include-group = "lint" }]
"""
POETRY = """
    [tool.poetry.dependencies]
    python = "^3.10"
    numpy = "^2.1"
    rich = { version = "~13.7.1" }
    six = "*"
    torch = { version = "2", optional = true }
"""


def environment(tmp_path, files, **options):
    for name, text in files.items():
        write(tmp_path / "task/public" / name, text)
    given = {"edit": ".", "eval": "true", "metric": "wall-time", **options}
    return environment_of(tmp_path / "task", tmp_path / "repository", Settings.of(given)).keys


@pytest.mark.parametrize(
    ("files", "options", "lines"),
    [
        ({"README.md": ""}, {"check": "pytest"}, None),
        ({"requirements.txt": "\ufeffsix==1.16  # old\r\n\r\n"}, {}, ["six==1.16"]),
        ({"pyproject.toml": PYPROJECT}, {}, ["numpy>=2"]),
        ({"pyproject.toml": PYPROJECT, "requirements.txt": "-e .\nsix"}, {}, ["numpy>=2", "six"]),
        (
            {"pyproject.toml": PYPROJECT},
            {"check": "python -m pytest"},
            ["numpy>=2", "six", "pytest-cov", "pytest"],
        ),
        ({"pyproject.toml": POETRY}, {}, ["numpy>=2.1,==2.*", "rich>=13.7.1,==13.7.*", "six"]),
        ({"setup.cfg": "[options]\ninstall_requires =\n  six\n  rich"}, {}, ["six", "rich"]),
        ({"setup.py": "N = ['six']\nsetup(version=f(), install_requires=N)"}, {}, ["six"]),
        ({"requirements.txt": "./libs/a", "libs/a/setup.py": ""}, {}, ["./public/libs/a"]),
        ({"benchmark/requirements.txt": "rtoml"}, {"eval": "python benchmark/a.py"}, ["rtoml"]),
    ],
)
def test_packages_come_from_the_repositorys_own_files(tmp_path, files, options, lines):
    assert environment(tmp_path, files, **options).get("requirements") == lines


def test_a_package_is_imported_from_the_workspace_and_never_from_a_release(tmp_path):
    keys = environment(tmp_path, {"pyproject.toml": PYPROJECT, "src/my_lib/__init__.py": ""})
    assert (keys["variables"], keys["withhold"]) == ({"PYTHONPATH": "/workspace/src"}, ["My_Lib"])


def test_a_project_file_that_cannot_be_read_is_named(tmp_path):
    with pytest.raises(BadInput, match=r"pyproject\.toml cannot be read"):
        environment(tmp_path, {"pyproject.toml": "[project"})


def test_a_checkout_is_brought_back_whatever_a_command_did(tmp_path):
    names = ["same", "forged", "gone", "a/linked", "b/inner", "mode"]
    files = {n: Source(str(write(tmp_path / "from" / n, n)), 0o644, 10**18) for n in names}
    checkout = Checkout(folder := tmp_path / "checkout")
    checkout.reset(files, ["out"])
    inode = (folder / "same").stat().st_ino

    write(folder / "forged", "FORGED")
    os.utime(folder / "forged", ns=(10**18, 10**18))
    (folder / "gone").unlink()
    (folder / "mode").chmod(0o755)
    (folder / "a").rename(folder / "moved")
    (folder / "a").symlink_to(outside := write(tmp_path / "outside/linked", "mine").parent)
    write(folder / "new/deep/file", "new")
    os.mkfifo(folder / "fifo")
    (folder / "b").chmod(0)
    written = checkout.written(limit=100)
    assert set(written) == {"forged", "mode", "a", "moved/linked", "new/deep/file"}
    assert written["a"].is_link
    with pytest.raises(Invalid, match="limit of disk"):
        checkout.written(limit=5)

    checkout.reset(files, ["out"])
    assert everything_in(folder) == {name: name.encode() for name in names}
    assert sorted(os.listdir(folder)) == ["a", "b", "forged", "gone", "mode", "out", "same"]
    assert stat.S_IMODE((folder / "mode").stat().st_mode) == 0o644
    assert (folder / "same").stat().st_ino == inode
    assert everything_in(outside) == {"linked": b"mine"}


def test_no_link_leads_a_mount_point_out_of_the_workspace(tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (workspace := tmp_path / "workspace").mkdir()
    (workspace / "a").symlink_to(outside)
    (workspace / "file").symlink_to(outside / "new")
    make_points(workspace, {"a/data": tmp_path, "file": write(tmp_path / "source", "")})
    assert not os.listdir(outside)
    assert (workspace / "a/data").is_dir()
    assert (workspace / "file").is_file()


def test_the_editor_keeps_a_files_line_ends(tmp_path):
    (tmp_path / "a").write_bytes(b"one\r\ntwo\r\nthree\r\n")
    lab_files.replace("a", "one\ntwo", "1\n2")
    assert (tmp_path / "a").read_bytes() == b"1\r\n2\r\nthree\r\n"
