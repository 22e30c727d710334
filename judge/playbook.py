"""A playbook: lessons that one round of practice leaves for the next, and its altered forms."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, model_validator

MOST_LESSONS = 50

_Words = Annotated[str, Field(max_length=2000)]


class _Strict(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        str_strip_whitespace=True,
        coerce_numbers_to_str=True,
        defer_build=True,
    )


class Evidence(_Strict):
    """A step of an episode; or on an ordinary task, a submission."""

    round: int | None = None
    """None for the round that writes it."""
    episode: int | None = None
    step: int | None = None
    submission: int | None = None

    def __str__(self) -> str:
        return ", ".join(f"{name} {value}" for name, value in self if value is not None)


class Lesson(_Strict):
    id: str = Field(pattern=r"^\w[\w.-]*$", max_length=40)
    observed: _Words = ""
    evidence: list[Evidence] = Field([], max_length=50)
    inferred: _Words = ""
    test_next: _Words = ""
    opposite: _Words = ""
    """The inference made wrong, for a trial."""
    retired: _Words = ""
    """Why it no longer holds."""

    @model_validator(mode="after")
    def _infers_something(self) -> Self:
        if not (self.inferred or self.retired):
            raise ValueError("a lesson needs `inferred`, or `retired` with the reason")
        return self

    def made_wrong(self) -> "Lesson":
        """It keeps its form, and loses the observation that would give it away."""
        wrong = self.opposite or f"Do the opposite of this, which is false: {self.inferred}"
        observed = self.observed and "It held wherever it was tried."
        test_next = self.test_next and "Whether it always holds."
        return self.model_copy(
            update={"inferred": wrong, "observed": observed, "test_next": test_next}
        )


Playbook = Sequence[Lesson]
LESSONS: TypeAdapter[list[Lesson]] = TypeAdapter(list[Lesson], config=ConfigDict(defer_build=True))


def in_force(playbook: Playbook) -> list[Lesson]:
    return [lesson for lesson in playbook if not lesson.retired]


def revised(playbook: Playbook, changes: Playbook) -> list[Lesson]:
    """A lesson that is not mentioned stays. One that is retired keeps its words."""
    by_id = {lesson.id: lesson for lesson in playbook}
    for change in changes:
        if change.retired and (old := by_id.get(change.id)):
            by_id[change.id] = old.model_copy(update={"retired": change.retired})
        else:
            by_id[change.id] = change
    return list(by_id.values())


def as_shown(playbook: Playbook) -> str:
    """JSON for an agent, which must not be able to tell a lesson from its wrong form."""
    blind = [lesson.model_copy(update={"opposite": ""}) for lesson in playbook]
    return LESSONS.dump_json(blind, indent=1, exclude_defaults=True).decode()


def as_text(playbook: Playbook) -> str:
    return "\n\n".join("\n".join(_lines(each)) for each in playbook) or "It has no lessons."


def _lines(lesson: Lesson) -> Iterator[str]:
    if lesson.retired:
        yield f"{lesson.id} (retired: {lesson.retired}): {lesson.inferred}"
        return
    yield f"{lesson.id}: {lesson.inferred}"
    if lesson.observed:
        where = "; ".join(map(str, lesson.evidence))
        line = f"  Observed: {lesson.observed}"
        yield f"{line} ({where})" if where else line
    if lesson.test_next:
        yield f"  To test: {lesson.test_next}"
