"""Finding a run's task again."""

from envkernel.grading.catalog import find_task, recorded_task
from envkernel.recording.task_record import record_of
from support import make_task, write


def test_a_family_that_has_moved_gives_the_runs_member_unless_another_is_named(tmp_path):
    family = make_task(tmp_path / "family", toml="[parameters]\nseed = 0")
    write(family / "generate.py", "def generate(at, seed): (at / 'task.md').write_text(str(seed))")
    record = record_of(find_task(f"{family}:seed=2"), None)
    moved = family.rename(tmp_path / "moved")
    assert recorded_task(record, moved).digest == record.digest
    assert recorded_task(record, f"{moved}:seed=0").manifest.parameters == {"seed": 0}
    assert recorded_task(record, make_task(tmp_path / "plain")).parameters == ""
