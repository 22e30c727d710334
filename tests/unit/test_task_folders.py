import pytest

from envkernel.grading.catalog import find_task
from judge.errors import BadInput
from judge.tasks.new import new_task
from support import make_task, write

TOP = 'name = "t"\ndirection = "minimize"\nsubmit = ["a"]\n'


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("name = ", "not valid TOML"),
        (
            TOP.replace("direction", "directoin"),
            "unknown key 'directoin'. Did you mean 'direction'?",
        ),
        (TOP + "[judge]\ntimout = 5", "unknown key 'judge.timout'. Did you mean 'timeout'?"),
        (TOP + "[score]\npas = 5", "Did you mean 'pass'?"),
        (TOP + "[budget]\nformat = 1", "'format' must stand at the top of the file"),
        (TOP + "budget = '5m'", "'budget' must be a table"),
        (TOP.replace("minimize", "minimise"), "Did you mean 'minimize'?"),
        (TOP.replace('submit = ["a"]', ""), "the key 'submit' is missing"),
        (TOP.replace('["a"]', "[]"), "submit cannot be []: "),
        (TOP.replace('"a"', '"../a"'), "must be a path inside the workspace"),
        (TOP.replace('"a"', '"/etc"'), "must be a path inside the workspace"),
        (TOP.replace('"a"', "'out\\a'"), "not a backslash"),
        (TOP + "format = 2\nfuture = 1", "format 2 is unknown"),
        (TOP + "[budget]\ntime = 'soon'", "budget.time: 'soon' is not a duration"),
        (TOP + "[environment]\nmemory = 2048", "environment.memory: 2048 is not a size"),
        (
            TOP + "[environment]\ngpus = -1",
            "environment.gpus cannot be -1: it must be greater than",
        ),
        (TOP + "[judge]\nimage = 'x'\npython = 'y'", "judge: it has python and image. Give only"),
        (TOP + "[judge]\npython = 3.12", "judge.python: must be a name or a path in quotes"),
        (TOP + "[judge]\nrequirements = ['a', 1]", "judge.requirements: must be a name or a path"),
        (TOP + "[judge]\ncpus = 0", "judge.cpus cannot be 0: it must be greater than"),
        (TOP + "[data]\npublic = {'../a' = 'b'}", "data.public: '../a' cannot name a folder"),
        (TOP + "[data]\nprivate = 'a'", "unknown key 'data.private'"),
        (TOP + "[score]\npass = '0.5'", "score.pass cannot be '0.5': it must be a valid number"),
        (TOP + "[score]\npass = nan", "score.pass cannot be nan: it must be a finite number"),
    ],
)
def test_a_mistake_in_the_manifest_gets_one_line_with_file_and_cause(task, toml, message):
    write(task / "envlab.toml", toml)
    with pytest.raises(BadInput) as error:
        find_task(task)
    assert str(error.value).startswith(f"{task}/envlab.toml: ")
    assert message in str(error.value)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_task_saved_on_windows_is_the_same_task(tmp_path, encoding):
    folder = make_task(tmp_path / "我的 任务", toml='[budget]\ntime = "2 hours"')
    before = find_task(folder)
    for path in (folder / "envlab.toml", folder / "task.md"):
        path.write_bytes(path.read_text().replace("\n", "\r\n").encode(encoding))
    after = find_task(folder)
    assert (after.manifest, after.brief) == (before.manifest, before.brief)


def test_another_encoding_is_named_with_its_line(task):
    (task / "task.md").write_bytes("ok\ncafé".encode("cp1252"))
    with pytest.raises(BadInput, match=r"task\.md: line 2 is not UTF-8"):
        find_task(task)


@pytest.mark.parametrize("name", ["envlab.toml", "task.md", "hidden/evaluate.py"])
def test_a_missing_part_is_named(task, name):
    (task / name).unlink()
    with pytest.raises(BadInput, match=name):
        find_task(task)


@pytest.mark.parametrize(
    ("typed", "meant"), [("circle_packing", "circle-packing"), ("tsak", "task")]
)
@pytest.mark.usefixtures("task")
def test_an_unknown_task_suggests_the_nearest(typed, meant):
    with pytest.raises(BadInput, match=f"Did you mean '{meant}'"):
        find_task(typed)


def test_the_digest_follows_the_problem_and_nothing_else(task, tmp_path):
    original = find_task(task).digest
    for name in ("baseline.ipynb", "solution/a", "notes.txt", "hidden/__pycache__/evaluate.pyc"):
        write(task / name, "x")
    task = task.rename(tmp_path / "moved")
    digests = [find_task(task).digest]
    assert digests == [original]
    for name in ("task.md", "public/a", "data/a", "hidden/a"):
        write(task / name, "x")
        digests.append(find_task(task).digest)
    assert len(set(digests)) == 5


@pytest.mark.parametrize(
    ("link", "target"), [("public/a", "../hidden/secret.txt"), ("public", "hidden"), ("data", ".")]
)
def test_a_link_that_would_publish_hidden_files_is_refused(task, link, target):
    (task / link).parent.mkdir(exist_ok=True)
    (task / link).symlink_to(target)
    with pytest.raises(BadInput, match=r"link|overlaps"):
        _ = find_task(task).digest


def test_a_new_task_never_overwrites(task):
    with pytest.raises(BadInput, match="exists already"):
        new_task(task)
    assert (task / "task.md").read_text() == "Guess the number.\n"
