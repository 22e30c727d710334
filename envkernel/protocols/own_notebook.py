"""The user's own notebook as a protocol. Its parameters cell says which options it has."""

from collections.abc import Collection
from pathlib import Path

from envkernel.host.notebook_file import declared_parameters
from envkernel.protocols.base import Protocol, RunFacts
from envkernel.protocols.practice.protocol import Practice
from envkernel.protocols.rounds.protocol import Rounds
from judge.json_types import JsonObject

_FROM_THE_RUN = ("agent", "seed", "params", "options", "writes", "roles", "world")


class OwnNotebook(Protocol):
    """It may have begun as a copy of a bundled notebook, so it has those protocols' stages."""

    rules = Rounds.rules | Practice.rules
    is_recorded = True

    def __init__(self, name: str, notebook: Path | JsonObject) -> None:
        """Raises BadInput."""
        super().__init__(name)
        self.notebook = notebook
        self.notebook = self.load_notebook()  # Read once: the file may change while the run starts.
        self._declared = declared_parameters(self.notebook) or []
        self.plays_every_role = "roles" in self._declared

    @property
    def option_names(self) -> Collection[str]:
        own = [name for name in self._declared if name not in _FROM_THE_RUN]
        if "options" in self._declared:
            return [*own, *Rounds.options.model_fields, *Practice.options.model_fields]
        return own

    def settle(self, given: JsonObject, run: RunFacts) -> JsonObject:
        return given
