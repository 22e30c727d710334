"""What a ledger keeps of its task."""

from judge.ledger.events import RepositoryRecord, TaskRecord
from judge.tasks.catalog import is_bundled
from judge.tasks.task import Task


def record_of(task: Task, secret_seed: int | None) -> TaskRecord:
    manifest = task.manifest
    source = manifest.repository
    return TaskRecord(
        name=manifest.name,
        path=str(task.source),
        bundled=is_bundled(task),
        digest=task.digest,
        direction=manifest.direction,
        **manifest.score.model_dump(exclude={"target"}),
        parameters=task.parameters,
        values=dict(manifest.parameters),
        waives=list(manifest.origin.waives),
        written_by=manifest.origin.written_by,
        secret_seed=secret_seed,
        repository=source
        and RepositoryRecord(path=source.path, commit=source.commit, prefix=source.prefix),
    )
