"""Choose a sandbox backend. There is no fallback to the bare host."""

from envkernel.plugins import registered
from envkernel.sandbox.base import Backend
from judge.errors import BadInput, suggest

GROUP = "envlab.sandboxes"


def choose_backend(name: str) -> tuple[str, Backend]:
    """Return the backend's real name, which `auto` is not, and the backend."""
    backends = registered(GROUP)
    chosen = "bwrap" if name == "auto" else name
    if chosen not in backends:
        hint = suggest(name, ["auto", *backends])
        raise BadInput(f"The sandbox '{name}' is not available in this EnvLab. {hint}")
    return chosen, backends[chosen].load()
