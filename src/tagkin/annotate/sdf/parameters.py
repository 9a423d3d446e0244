"""Validation of the estimators' numeric parameters."""

from numbers import Integral
from typing import Any

import numpy as np

from tagkin.errors import InputError


def check_count(value: Any, name: str, minimum: int = 1) -> int:
    """Return `value` as an int. Raise `InputError` unless it is an integer >= `minimum`."""
    if not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{name} must be an integer of at least {minimum}, not {value!r}.")
    return int(value)


def check_candidates(value: Any, name: str) -> list[float]:
    """Return one or several positive finite numbers as an ascending list."""
    values = np.ravel(value)
    if values.dtype.kind not in "iuf" or not values.size or not all(0 < v < np.inf for v in values):
        raise InputError(f"{name} must be positive and finite, not {value!r}.")
    return sorted(map(float, values))
