"""A task's own packages and data, on each backend."""

import json
import subprocess
import sys
import sysconfig
import uuid
import zipfile
from dataclasses import replace

import pytest

import envkernel
from envkernel.grading.catalog import find_task
from envkernel.sandbox.interpreter import Interpreter
from envkernel.sandbox.software import packages
from judge.tasks.requirements import Requirement
from support import (
    SECRET,
    envlab,
    envlab_json,
    events,
    make_notebook,
    make_task,
    printed,
    refusal,
    write,
)

pytestmark = pytest.mark.timeout(600)

ROMAN = """
    import roman
    from judge import Score

    def evaluate(submission):
        seen = submission.run(["python", "-c", "import mine; print(mine.N); import roman"])
        return Score(roman.fromRoman(submission.json("answer.json")), seen.stdout + seen.stderr)
"""


def make_package(folder, code):
    project = """
        [project]
        name = "mine"
        version = "1"
        scripts = { mine = "mine:main" }
        optional-dependencies = { more = ["six==1.16.0"] }
    """
    write(folder / "pyproject.toml", project)
    write(folder / "mine/__init__.py", f"{code}\ndef main(): print('script', N)\n")


def test_the_session_and_the_judge_each_get_their_own_requirements(backend, tmp_path):
    toml = "[environment]\nrequirements = 'needs/all.txt'\n[judge]\nrequirements = ['roman==4.2']"
    task = make_task(tmp_path / "task", ROMAN, toml)
    write(task / "needs/all.txt", "# It brings one from the index:\n-e '../my lib[more]'\n")
    make_package(task / "my lib", "N = 7")
    agent = make_notebook(
        tmp_path / "a.ipynb",
        "import mine, six; print(mine.N, six.__version__)",
        "!mine; echo '\"XIV\"' > answer.json; lab submit",
    )
    result = envlab_json("run", task, "--agent", agent)
    shown = printed(result["path"]).split()
    assert (shown[:4], result["best_score"]) == (["7", "1.16.0", "script", "7"], 14)
    assert shown[-4:] == ["No", "module", "named", "'roman'"]
    assert result["environments"]["judge"]["packages"] == {"roman": "4.2"}
    assert result["environments"]["session"]["packages"] == {"mine": "1", "six": "1.16.0"}
    assert sorted(path.name for path in (task / "my lib").iterdir()) == ["mine", "pyproject.toml"]


def test_a_local_package_is_installed_once_for_each_content(backend, tmp_path):
    evaluator = "from mine import N\ndef evaluate(submission): return N"
    task = make_task(tmp_path / "task", evaluator, "[judge]\nrequirements = ['../lib']")
    nonce, answer = uuid.uuid4(), write(tmp_path / "answer.json", "1")

    def grade(number):
        make_package(tmp_path / "lib", f"N = {number}  # {nonce}")
        done = envlab("grade", task, answer, "--json")
        assert json.loads(done.stdout)["score"] == number
        return "Installing the packages of [judge]" in done.stderr, find_task(task).digest

    (built, first), (built_again, same), (rebuilt, other) = grade(1), grade(1), grade(2)
    assert (built, built_again, rebuilt) == (True, False, True)
    assert first == same != other


def test_an_existing_environment_shows_its_packages_and_not_their_project(backend, tmp_path):
    project = tmp_path / "project"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project / ".venv"], check=True)
    site = project / f".venv/lib/python{sysconfig.get_python_version()}/site-packages"
    write(site / "roman.py", "fromRoman = len")
    write(site / "in_place.pth", f"{project}\n{project}/task/hidden\n")
    make_package(project, "N = 7")
    write(project / ".git/objects/old", SECRET)
    toml = "[environment]\npython = '../.venv'\n[judge]\npython = '../.venv/bin/python'"
    task = make_task(project / "task", ROMAN, toml)
    cells = "import mine, roman; print(mine.N)", f"!ls -A {project}; echo '\"XIV\"' > answer.json"
    run = envkernel.run(task, agent=str(make_notebook(tmp_path / "a.ipynb", *cells)))
    assert printed(run.path).split() == ["7", ".venv", "mine"]
    assert (run.final_score, run.submissions[-1]["feedback"].strip()) == (3, "7")


def test_a_project_that_holds_the_task_is_installed_without_it(tmp_path, home):
    setup = "from setuptools import *; setup(name='all', packages=find_namespace_packages())"
    write(tmp_path / "setup.py", setup)
    write(tmp_path / "lib/code.py", "")
    write(tmp_path / "env/pyvenv.cfg", "")
    write(tmp_path / "env/other.py", "")
    for name, target in {
        "near.py": "code.py",
        "sets": tmp_path / "sets",
        "up": "..",
        "no": "x",
    }.items():
        (tmp_path / "lib" / name).symlink_to(target)
    write(tmp_path / "sets/labels.py", SECRET)
    toml = "[judge]\nrequirements = ['..']\n[data]\nhidden = '../sets'"
    task = make_task(tmp_path / "task", toml=toml)
    run = envkernel.run(task, agent="cmd:true")
    (wanted,) = find_task(task).recipes[1].requirements
    assert find_task(task).digest == run.summary()["task_digest"]  # Though runs/ is new.
    folder = packages.install([wanted], Interpreter.own(), "x", on_host=True)
    assert sorted(path.name for path in folder.glob("lib/**/*.py")) == ["code.py", "near.py"]


def test_a_failed_install_shows_the_end_of_its_log_before_a_run_exists(backend, tmp_path, home):
    task = make_task(tmp_path / "task", toml="[judge]\nrequirements = ['six==0.0.404']")
    message = refusal("run", task, "--agent", "cmd:true")
    assert "The packages of [judge] could not be installed" in message
    assert "No matching distribution found for six==0.0.404" in message
    assert not home.exists()


def test_packages_for_another_machine_follow_its_tags_and_markers():
    arm = replace(Interpreter.own(), version="3.12.4", machine="aarch64", glibc="2.36")
    lines = ["markupsafe", "six; platform_machine == 'aarch64'", "roman; python_version < '3.12'"]
    site = packages.site_of(packages.install(list(map(Requirement, lines)), arm, "x", False), arm)
    assert list(site.glob("markupsafe/*.cpython-312-aarch64-linux-gnu.so"))
    assert ((site / "six.py").exists(), list(site.glob("roman*"))) == (True, [])


def test_packages_for_an_older_python_are_versions_that_support_it(tmp_path):
    for version, needs in ("1", ">=3.8"), ("2", ">=3.11"):
        with zipfile.ZipFile(tmp_path / f"old-{version}-py3-none-any.whl", "w") as wheel:
            about = (
                f"Metadata-Version: 2.1\nName: old\nVersion: {version}\nRequires-Python: {needs}"
            )
            for name, text in {
                "METADATA": about,
                "WHEEL": "Wheel-Version: 1.0",
                "RECORD": "",
            }.items():
                wheel.writestr(f"old-{version}.dist-info/{name}", text)
    older = replace(Interpreter.own(), version="3.10.4")
    wanted = [Requirement("--no-index"), Requirement("-f ", tmp_path), Requirement("old")]
    site = packages.site_of(packages.install(wanted, older, "x", on_host=False), older)
    assert [path.name for path in site.iterdir()] == ["old-1.dist-info"]


def test_a_local_package_with_compiled_code_is_refused_for_another_machine(tmp_path):
    setup = "from setuptools import *; setup(name='fast', ext_modules=[Extension('f', ['f.c'])])"
    write(tmp_path / "fast/setup.py", setup)
    write(tmp_path / "fast/f.c", "int f;")
    other = replace(Interpreter.own(), machine="riscv64")
    with pytest.raises(envkernel.BadInput, match="use a `dockerfile`"):
        packages.install([Requirement("", tmp_path / "fast")], other, "x", on_host=False)


@pytest.mark.parametrize(
    ("toml", "words"),
    [
        ("python = 'nowhere'", "where there is no Python"),
        ("python = '/bin/true'", "is not a working Python 3.10 or newer"),
        ("requirements = 'numpy'", 'give a list: requirements = ["numpy"]'),
        ("requirements = ['./absent']", "task/absent does not exist"),
        ("requirements = ['./hidden']", "Sessions must not see that"),
        ("dockerfile = 'Dockerfile'", "Dockerfile, which is not a file"),
    ],
)
def test_a_mistaken_environment_is_named_before_a_run_exists(tmp_path, home, toml, words):
    task = make_task(tmp_path / "task", toml=f"[environment]\n{toml}")
    assert words in refusal("run", task, "--agent", "cmd:true")
    assert not home.exists()


def test_data_is_mounted_in_place_and_only_the_judge_has_the_hidden(backend, tmp_path, monkeypatch):
    look = "find /data /hidden/data -type f 2>/dev/null | sort | xargs stat -c %n:%i; touch /data/x"
    evaluator = f"""
        import subprocess
        from judge import Score
        def evaluate(submission):
            own = subprocess.run({look!r}, shell=True, capture_output=True, text=True).stdout
            return Score(0, own + "|" + submission.run(["sh", "-c", {look!r}]).stdout)
    """
    toml = "[data]\npublic = { train = '$SETS/训练 set' }\nhidden = '../sets/test'"
    task = make_task(tmp_path / "task", evaluator, toml)
    monkeypatch.setenv("SETS", str(tmp_path / "sets"))
    files = {
        "/data/own.txt": write(task / "data/own.txt", "own"),
        "/data/train/a.csv": write(tmp_path / "sets/训练 set/a.csv", "public"),
        "/hidden/data/b.csv": write(tmp_path / "sets/test/b.csv", SECRET),
    }
    *public, hidden = (f"{name}:{path.stat().st_ino}\n" for name, path in files.items())
    run = envkernel.run(task, agent=f"cmd:{look}; touch /data/train/x; echo 1 > answer.json")
    said = "".join(e["text"] for e in events(run.path, "output") if e["kind"] == "stdout")
    assert said == "".join(public)
    assert printed(run.path).count("Read-only file system") == 2
    assert (
        run.submissions[-1]["feedback"].split() == "".join([*public, hidden, "|", *public]).split()
    )
    assert "would show" in refusal("run", task, "--agent", "cmd:true", "--workspace", "sets")
