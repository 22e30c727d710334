"""Turn a run's first event back into the options that would start it again."""

from judge.json_types import JsonObject
from judge.ledger.events import RunStarted


def options_of(started: RunStarted) -> JsonObject:
    """By their names in Python. The limits are those that the run began with."""
    options: JsonObject = {
        "agent": started.agent,
        "time": started.time_limit_s,
        "cost": started.cost_limit_usd,
        "seed": started.seed,
        "params": started.params,
        "workspace": started.workspace,
        "protocol": started.protocol,
        "protocol_params": started.options,
        "allow_web": started.network.web,
        "allow_host": started.network.hosts,
        "install": started.network.install,
        "sandbox": started.sandbox,
        **started.policy.model_dump(exclude={"queue"}),  # Only a task sets that one.
        **started.extra_options,
    }
    if model := started.model:
        options |= {"model": model.name, "price": model.price, "patience": model.patience_s}
        options["allow_web"] |= model.allow_web
    if started.world:
        options |= started.world.model_dump(exclude_defaults=True)
    if started.probe:
        options |= started.probe.given
    return options


def with_changes(started: RunStarted, changed: JsonObject) -> RunStarted:
    """The first event as it would be, had the run begun with the limits that a resume gave it."""
    for name, value in changed.items():
        update: JsonObject
        if name == "max_submissions":
            update = {"policy": started.policy.model_copy(update={name: value})}
        elif name == "patience" and started.model:
            update = {"model": started.model.model_copy(update={"patience_s": value})}
        else:
            update = {"extra_options": started.extra_options | {name: value}}
        started = started.model_copy(update=update)
    return started
