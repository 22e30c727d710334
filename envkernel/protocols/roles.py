"""Play a world with several roles: a session for each, all in one match."""

from envkernel.host.resources import NOTEBOOKS
from envkernel.protocols.base import Protocol, RunFacts
from judge.errors import BadInput
from judge.json_types import JsonObject


class Roles(Protocol):
    notebook = NOTEBOOKS / "protocols/roles.ipynb"
    plays_every_role = True
    allows_injection = True

    def settle(self, given: JsonObject, run: RunFacts) -> JsonObject:
        if not has_roles_to_fill(run):
            raise BadInput(
                f"The protocol '{self.name}' is for a world with several roles, without --role."
            )
        return {}


def has_roles_to_fill(run: RunFacts) -> bool:
    table = run.task.manifest.world
    return bool(table and run.world and len(table.roles) > 1 and not run.world.role)
