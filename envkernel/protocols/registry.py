"""Find a run's protocol: the one that is named, the one that its options imply, or its record."""

import json
import os
from pathlib import Path

from envkernel.host.plugins import registered
from envkernel.protocols.base import Protocol, RunFacts
from envkernel.protocols.own_notebook import OwnNotebook
from envkernel.protocols.practice.options import PracticeOptions
from envkernel.protocols.roles import has_roles_to_fill
from envkernel.protocols.rounds.options import RoundsOptions
from judge.errors import BadInput, suggest
from judge.json_types import JsonObject
from judge.ledger.events import RunStarted
from judge.ledger.home import RunFolder
from judge.ledger.store import Store
from judge.validation import flag_of

GROUP = "envlab.protocols"
ONE_SESSION = "solo"


def load_protocol(spec: str, cwd: Path) -> Protocol:
    """`spec` is a registered name, or the path of a notebook. Raises BadInput."""
    kinds = registered(GROUP)
    if spec in kinds:
        protocol: Protocol = kinds[spec].load()(spec)
        return protocol
    path = cwd / os.path.expanduser(spec)
    if spec.lower().endswith(".ipynb") or os.path.isfile(path):
        return OwnNotebook(path.name, path)
    raise BadInput(f"There is no protocol '{spec}'. {suggest(spec, [*kinds, 'FILE.ipynb'])}")


def recorded_protocol(run: RunFolder, started: RunStarted) -> Protocol:
    """A run that a Jupyter client drove has none, and is like one of one session."""
    name = started.protocol or ONE_SESSION
    if started.protocol_digest:
        return OwnNotebook(name, json.loads(Store(run.store).get(started.protocol_digest)))
    return load_protocol(name, run.path)


def implied_protocol(options: JsonObject, run: RunFacts) -> str:
    """Where --protocol is not given, from the options that protocols have. Raises BadInput."""
    for_rounds = [name for name in options if name in RoundsOptions.model_fields]
    for_practice = [name for name in options if name in PracticeOptions.model_fields]
    if set(for_practice) - set(for_rounds):
        for name in for_rounds:
            if name not in for_practice:
                raise BadInput(f"{flag_of(name)} cannot be used with --practice.")
        return "practice"
    if {"rounds", "approaches"} & set(for_rounds):
        return "rounds"
    if for_rounds:
        raise BadInput(f"{flag_of(for_rounds[0])} needs --rounds.")
    return "roles" if has_roles_to_fill(run) else ONE_SESSION
