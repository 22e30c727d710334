"""The unbiased estimate of pass@k."""

import math

from judge.errors import BadInput


def at_k(attempts: int, hits: int, k: int) -> float:
    """The chance that `k` of the attempts, drawn without putting back, include a hit."""
    if not 1 <= k <= attempts:
        raise BadInput(f"k must be from 1 to the {attempts} attempts, not {k}.")
    if not 0 <= hits <= attempts:
        raise BadInput(f"{attempts} attempts cannot have {hits} hits.")
    return 1 - math.comb(attempts - hits, k) / math.comb(attempts, k)
