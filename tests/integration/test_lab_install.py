"""`lab install`, from an index that the test serves."""

import io
import os
import tarfile
import zipfile

import pytest

import envkernel
from envkernel.sandbox.interpreter import Interpreter
from envkernel.sandbox.software.wheels import Wheels, by_name
from judge.units import KB, MB
from support import envlab_json, make_task, printed, query, write

USES_CODE = """
    from importlib.util import find_spec

    def evaluate(submission):
        assert not find_spec("plum")
        result = submission.run(["python", "solve.py"])
        return float(result.stdout or -1)
"""


class Index:
    def __init__(self, site):
        self.site, self._links = site, {}

    def wheel(self, name, version, *requires, files=None):
        about = f"{name}-{version}.dist-info"
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        content = {
            f"{name}/__init__.py": f"value = {version}\ndef main(): print('{name}', value)",
            f"{about}/METADATA": metadata + "".join(f"Requires-Dist: {r}\n" for r in requires),
            f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            f"{about}/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
            f"{about}/RECORD": "",
        }
        with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for path, text in (content | (files or {})).items():
                archive.writestr(path, text)
        self._add(name, f"{name}-{version}-py3-none-any.whl", data)

    def source(self, name, code):
        with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as archive:
            (member := tarfile.TarInfo(f"{name}-1/setup.py")).size = len(code)
            archive.addfile(member, io.BytesIO(code.encode()))
        self._add(name, f"{name}-1.tar.gz", data)

    def _add(self, name, file, data):
        self._links[name] = self._links.get(name, "") + f'<a href="/{file}">{file}</a>'
        self.site.add(f"/{name}/", self._links[name])
        self.site.add(f"/{file}", data.getvalue(), "application/octet-stream")


@pytest.fixture
def index(site, monkeypatch):
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_CACHE_DIR", "1")
    monkeypatch.setenv("PIP_INDEX_URL", site.url)
    return Index(site)


@pytest.fixture
def wheels(index, monkeypatch, tmp_path):
    monkeypatch.setenv("ENVLAB_CACHE", str(tmp_path / "cache"))
    return Wheels(Interpreter.own(), MB)


def test_prepares_packages_reach_later_sessions_and_submitted_code(backend, tmp_path, request):
    task = make_task(tmp_path / "task", USES_CODE, submit=["solve.py"], direction="maximize")
    envkernel.grade(task, write(tmp_path / "first/solve.py", ""))  # Docker's image comes first.
    index = request.getfixturevalue("index")
    index.wheel("plum", 1, "stone", "numpy", files={"plum/old.py": ""})
    index.wheel("plum", 2, "stone")
    index.wheel("stone", 10)
    script = """
        case $ENVLAB_STAGE-$ENVLAB_SEED in
            prepare*) lab install 'plum<2'; lab install Plum; touch /opt/envlab/installed/x 2>&1
                echo 'import plum, stone; print(plum.value + stone.value)' >solve.py
                echo done >summary.md ;;
            implement-0) plum; echo $ENVLAB_SEED; lab submit ;;
            implement-1) echo $ENVLAB_SEED; plum; lab install 'plum>1'
                python -c 'import plum.old' 2>&1
                lab submit ;;
        esac
    """
    write(tmp_path / "files/agent.sh", script)
    run = envkernel.run(task, agent="cmd:sh agent.sh", rounds=1, approaches=2, workspace="files")

    prepared = printed(run.path, "prepare").splitlines()
    assert prepared[:2] == ["Installed plum 1, stone 10.", "That is installed already."]
    assert "Read-only file system" in prepared[2]
    assert printed(run.path, "r1-a1").startswith("plum 1\n")
    assert "No module named 'plum.old'" in printed(run.path, "r1-a2")
    scores = "SELECT score, packages->>'plum' FROM submissions WHERE number = 1 ORDER BY session"
    assert query(scores) == [(11, "1"), (12, "2")]
    assert query("SELECT count(*) FROM network WHERE tool = 'install' AND status = 'ok'") == [(3,)]
    assert run.regrade().differences == []
    assert run.replay("r1-a2")["changed_actions"] == []
    envkernel.best(run, "best")
    assert envlab_json("grade", task, "best", "--install", "plum==2")["score"] == 12


@pytest.mark.anyio
async def test_the_host_builds_nothing_and_follows_no_url(index, wheels, tmp_path):
    index.source("raw", f"open({str(tmp_path / 'built')!r}, 'w')")
    index.wheel("lure", 1, f"raw @ {index.site.url}/raw-1.tar.gz")
    for name in ("raw", "lure"):
        with pytest.raises(envkernel.LabError, match="No matching distribution found for raw"):
            await wheels.resolve(by_name([name]), {})
    assert ("/raw-1.tar.gz" in index.site.asked, (tmp_path / "built").exists()) == (False, False)


@pytest.mark.anyio
async def test_what_is_there_is_kept_and_a_conflict_gets_a_warning(index, wheels, tmp_path):
    for version in (1, 2):
        index.wheel("plum", version, "pit; extra == 'ripe'\nProvides-Extra: ripe")
    index.wheel("pit", 1)
    index.wheel("jam", 1, "plum<2", files={"dataclasses.py": "an old backport"})
    have = {"plum": "1", "jam": "1"}
    assert not list((await wheels.frozen(have)).glob("dataclasses*"))
    assert await wheels.resolve(by_name(["plum[ripe]"]), have) == ({"pit": "1"}, [])
    _, warnings = await wheels.resolve(by_name(["plum>1"]), have)
    assert warnings == ["jam needs plum<2, and now has 2."]


@pytest.mark.anyio
async def test_envlab_cannot_come_as_a_dependency(index, wheels):
    index.wheel("envlab", 99)
    index.wheel("lure", 1, "envlab>98")
    with pytest.raises(envkernel.BadInput, match="depends on envlab"):
        await wheels.resolve(by_name(["lure"]), {})


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("files", "words"),
    [({"../../out": ""}, "not a sound wheel"), ({"big": "0" * 1100 * KB}, "more than 1MB of disk")],
)
async def test_a_wheel_stays_in_its_folder_and_its_size(index, wheels, tmp_path, files, words):
    index.wheel("odd", 1, files=files)
    with pytest.raises(envkernel.LabError, match=words):
        await wheels.fetch({"odd": "1"})
    assert not list(tmp_path.rglob("out"))


@pytest.mark.parametrize(
    "text",
    [
        *(
            "--index-url=http://x",
            "-e .",
            "./local",
            "/etc",
            "x.whl",
            "x @ file:///etc",
            "x===../y",
        ),
        *("git+https://x/y", "x; os_name == 'posix'", "x\n-e .", "", "EnvLab", "envlab[dev]==0.1"),
    ],
)
def test_only_names_are_taken(text):
    with pytest.raises(envkernel.BadInput, match=r"not a package's name|envlab itself"):
        by_name(["numba", text])
