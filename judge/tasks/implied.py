"""What a reader infers about another tool's task, beyond what the task states.

It lies beside the manifest and is no part of the digest, so a reader can learn to infer more
while the runs of a task still resume.
"""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Self

from judge.tasks.recipe import Recipe
from judge.tasks.requirements import Requirement

_FILE = ".implied.json"


@dataclass(frozen=True)
class Implied:
    notes: list[str] = field(default_factory=list)
    """To show when a run starts."""
    packages: list[str] = field(default_factory=list)
    """Installed for every side, with the requirements that the manifest names."""
    lacks: str = ""
    """What it cannot be built without, and how to get that."""

    @classmethod
    def load(cls, task: Path) -> Self:
        if not (task / _FILE).is_file():
            return cls()
        return cls(**json.loads((task / _FILE).read_bytes()))

    def save(self, task: Path) -> None:
        (task / _FILE).write_text(json.dumps(asdict(self)))

    def added_to(self, recipe: Recipe) -> Recipe:
        if not self.packages:
            return recipe
        named = recipe.requirements or ()
        return replace(recipe, requirements=(*named, *map(Requirement, self.packages)))
