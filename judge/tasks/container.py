"""The manifest's [container]: what happens in a writable container, beyond the agent's work."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveFloat, model_validator

MAIN = "main"
"""The session's own container, among a task's services."""

STEPS = "steps.json"
"""Beside container.tar in a submission: how far the session has come. Only the host writes it."""

Variables = dict[Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")], str]

STRICT = ConfigDict(extra="forbid", frozen=True, strict=True, defer_build=True)
"""So that "false" or "0.5" in quotes is an error, and never quietly something else."""


class _Table(BaseModel):
    model_config = STRICT


class Health(_Table):
    """A command to repeat until it succeeds. The times are in seconds."""

    command: str
    interval: NonNegativeFloat = 5
    timeout: PositiveFloat = 30
    retries: int = 3
    start_period: NonNegativeFloat = 0
    start_interval: NonNegativeFloat = 5


class Collect(_Table):
    command: str
    service: str = MAIN
    timeout: PositiveFloat = 60
    user: str | None = None


class Artifact(_Table):
    path: str
    exclude: list[str] = []
    service: str = MAIN


class Separate(_Table):
    """[candidate] then starts as its image is, and gets nothing of the session but these."""

    artifacts: list[Artifact] = []
    health: Health | None = None
    has_own_image: bool = False
    """If so, it does not get `files`."""


class McpServer(_Table):
    name: str = Field(pattern=r"^[\w-]+$")
    transport: Literal["stdio", "http", "sse"]
    command: str | None = None
    args: list[str] = []
    url: str | None = None
    headers: dict[str, str] = {}

    @model_validator(mode="after")
    def _can_be_reached(self) -> Self:
        needed = "command" if self.transport == "stdio" else "url"
        if not getattr(self, needed):
            raise ValueError(f"the MCP server '{self.name}' needs `{needed}`.")
        return self


class Step(_Table):
    """hidden/steps/NAME/ has its task.md and any workdir/, and solution/NAME/ its reference."""

    # A count in the pattern would take 40 ms to compile, at each start.
    name: str = Field(pattern=r"^\w[\w .+-]*$", max_length=100)
    time: PositiveFloat
    health: Health | None = None


class Container(_Table):
    entrypoint: bool = False
    """Whether the image's ENTRYPOINT runs."""
    health: Health | None = None
    live: bool = False
    """Whether the last verdict may be taken in the session's own container."""
    collect: list[Collect] = []
    separate: Separate | None = None
    compose: str | None = None
    """A Compose file, whose services run beside the session and beside each copy of it."""
    files: str | None = None
    """A folder of the task, which is laid over the working folder of [environment]'s `image`."""
    folders: list[Annotated[str, Field(pattern=r"^/.")]] = []
    """Made as a container starts, for any user to write in."""
    overlaid: list[Annotated[str, Field(pattern=r"^/\S+$")]] = []
    """Where what `submission.run` lends is laid over the image's own files, and hides none."""
    unused: list[str] = []
    """Files of hidden/ that no sandbox gets."""
    skills: str | None = None
    """A folder of the image, which holds a folder for each skill."""
    mcp_servers: list[McpServer] = []
    steps: list[Step] = []
    solution_variables: Variables = {}
    notes: list[str] = []
