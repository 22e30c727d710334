"""A task's own variables. One that would take a value from the host needs the user's consent."""

import os
import re
from collections.abc import Mapping

from envkernel.host.keys import without_keys
from judge.errors import BadInput

CONSENT = "ENVLAB_PASS_ENV"

_FROM_THE_HOST = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")


def resolved(variables: Mapping[str, str]) -> dict[str, str]:
    """Raises BadInput."""
    return {name: _FROM_THE_HOST.sub(_value, text) for name, text in variables.items()}


def _value(found: re.Match[str]) -> str:
    name = found[1]
    default = found[2]
    is_allowed = name in re.findall(r"\w+", os.environ.get(CONSENT, ""))
    if default is not None and not (is_allowed and os.environ.get(name)):
        return default
    if not without_keys({name: ""}):
        raise BadInput(f"The task asks for {name}, but no model's key may enter a sandbox.")
    if not is_allowed:
        raise BadInput(
            f"The task asks for this machine's {name}. To allow it, set {CONSENT}={name}."
        )
    if name not in os.environ:
        raise BadInput(f"The task asks for the variable {name}, which is not set.")
    return os.environ[name]
