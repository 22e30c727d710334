"""A model's file edits, written as cells, have the same effect when they run again."""

import difflib
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from envkernel.agents import edits
from envkernel.guest import lab_files

in_one_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
lines = st.lists(st.sampled_from(["a\n", "b\n", "\n", "+c\n", "-d\n", "@@ e\n"]), max_size=20)


@pytest.fixture
def run_cell(monkeypatch):
    monkeypatch.setitem(sys.modules, "lab_files", lab_files)
    return lambda *call: exec(edits.as_cell(*call))


@in_one_folder
@given(st.text("\"'\\\n\r\t {}a请\x00\x0c"))
def test_any_text_is_written_as_it_is(run_cell, text):
    run_cell("write", "new/file", text)
    assert Path("new/file").read_bytes() == text.encode()


@in_one_folder
@given(lines, lines, st.integers(0, 3))
def test_a_diff_turns_the_old_file_into_the_new_one(run_cell, old, new, context):
    Path("file").write_text("".join(old))
    run_cell("patch", "file", "".join(difflib.unified_diff(old, new, n=context)))
    assert Path("file").read_text() == "".join(new)


def test_a_replacement_needs_exactly_one_place(run_cell):
    Path("file").write_text("a a b")
    for old in ("a", "c"):
        with pytest.raises(ValueError, match="exactly one"):
            run_cell("replace", "file", old, "x")
    run_cell("replace", "file", "a", "x", True)
    assert Path("file").read_text() == "x x b"
