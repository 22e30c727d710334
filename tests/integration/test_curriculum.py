"""A curriculum that is run again, and its report."""

import pytest

import envkernel
from envkernel import BadInput
from judge.analysis import Course
from support import make_task, write

TOML = """
[score]
baseline = 42.0
best_known = 0.0
pass = 0.0
[parameters]
seed = 0
difficulty = 1
"""


def test_a_course_may_grow_under_its_name_but_loses_no_run(tmp_path):
    family = make_task(tmp_path / "family", toml=TOML)
    write(family / "generate.py", "def generate(folder, seed, difficulty): pass")
    agent = "cmd:echo 42 > answer.json; echo [] > playbook.json"
    options = {"agent": agent, "rounds": 1, "tests": 1, "name": "c"}
    envkernel.curriculum(family, **options)
    envkernel.curriculum(family, **options | {"rounds": 2})
    page = (report := tmp_path / "runs/studies/c/report.html").read_text()
    for change in ({"time": "5m"}, {"start": 2}, {"hardest": 2}, {"rounds": 1}, {"tests": 0}):
        with pytest.raises(BadInput, match="Give another --name"):
            envkernel.curriculum(family, **options | {"rounds": 2} | change)
    assert report.read_text() == page
    assert "Intervals are" not in page
    course = Course.of_study("c")
    assert list(course.held_out()["round"]) == [0, 1, 2]
    layout = course.figures()["success"].layout
    assert (layout.xaxis.dtick, layout.yaxis.range) == (1, (-0.05, 1.05))
