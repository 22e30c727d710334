"""The limits on what a run asks of its model: money, steps and tokens."""

from envkernel.recording.stop import Outcome
from judge.ledger.state import RunState
from judge.text import format_cost


def out_of_money(state: RunState) -> Outcome | None:
    limit = state.supervised.cost_limit_usd
    if limit is not None and state.spent_usd >= limit:
        return Outcome("out_of_money", f"The cost limit of {format_cost(limit)} is reached.")
    return None


def spent(state: RunState) -> Outcome | None:
    """Why there may be no further request, if that is so."""
    steps = state.started.extra_options.get("max_steps")
    if isinstance(steps, int) and state.steps >= steps:
        return Outcome("out_of_steps", f"The limit of {steps:,} steps is reached.")
    tokens = state.started.extra_options.get("token_budget")
    if isinstance(tokens, int) and state.tokens >= tokens:
        return Outcome("out_of_tokens", f"The budget of {tokens:,} tokens is spent.")
    return out_of_money(state)
