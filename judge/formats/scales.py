"""A `rescale` table, which both of SForge's formats have."""

import math
from typing import Any

from judge.errors import BadInput
from judge.formats.judges.rescale import rescale

Scale = dict[str, Any]

_ENDS_OF_A_LINE = {"linear": ("lower", "upper"), "min_linear": ("baseline", "expert")}


def checked_scale(scale: Scale | None, place: str) -> Scale | None:
    """Raises BadInput, which begins with `place`."""
    if not scale:
        return None
    for name, value in scale.items():
        if isinstance(value, float) and not math.isfinite(value):
            raise BadInput(f"{place}: {name} must be a finite number, not {value}.")
    try:
        rescale(scale, 2.0)
    except KeyError as error:
        raise BadInput(f"{place} lacks {error}.") from None
    except (ValueError, TypeError, ArithmeticError) as error:
        raise BadInput(f"{place} cannot be used: {error}.") from None
    return scale


def ends_of(scale: Scale) -> tuple[float, float] | None:
    """The raw scores that earn 0 and 100, if the scale is a straight line between them."""
    if scale["kind"] not in _ENDS_OF_A_LINE:
        return None
    zero, hundred = _ENDS_OF_A_LINE[scale["kind"]]
    return float(scale[zero]), float(scale[hundred])
