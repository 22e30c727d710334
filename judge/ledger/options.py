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
