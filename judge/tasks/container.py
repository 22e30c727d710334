"""The manifest's [container]: what happens in a writable container, beyond the agent's work."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

Variables = dict[Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")], str]

STRICT = ConfigDict(extra="forbid", frozen=True, strict=True, defer_build=True)
"""So that "false" or "0.5" in quotes is an error, and never quietly something else."""


class _Table(BaseModel):
    model_config = STRICT


class Container(_Table):
    files: str | None = None
    """A folder of the task, which is laid over the working folder of [environment]'s `image`."""
    folders: list[Annotated[str, Field(pattern=r"^/.")]] = []
    """Made as a container starts, for any user to write in."""
    unused: list[str] = []
    """Files of hidden/ that no sandbox gets."""
    solution_variables: Variables = {}
    notes: list[str] = []
