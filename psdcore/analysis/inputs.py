"""Checks on the arrays that callers pass beside a scenario."""

import numpy as np
from numpy.typing import ArrayLike

from ..errors import invalid
from ..model.fields import HUGE
from ..numerics.arrays import Floats
from ..scenario.scenario import Scenario

MAX_POINTS = 100_000


def checked_numbers(name: str, values: ArrayLike) -> Floats:
    """`values` as a new, flat array of finite numbers."""
    try:
        array = np.array(values, dtype=float, ndmin=1)
    except TypeError, ValueError, OverflowError:
        raise invalid(name, "must be a list of numbers.") from None
    if array.ndim != 1 or not 1 <= array.size <= MAX_POINTS:
        raise invalid(name, f"must be a flat list of 1 to {MAX_POINTS:,} numbers, but has shape {array.shape}.")
    usable = np.abs(array) <= HUGE
    if not usable.all():
        raise invalid(name, f"must be finite and within ±{HUGE:g}, but one is {array[~usable][0]:g}.")
    return array


def checked_totals(scenario: Scenario, totals: ArrayLike) -> Floats:
    array = checked_numbers("totals", totals)
    for total in (array.min(), array.max(), array[np.argmax(array != np.round(array))]):
        if problem := scenario.noise.total_problem(float(total)):
            raise invalid("totals", f"one {problem}")
    return array


def checked_count(name: str, count: int, least: int, most: int = MAX_POINTS) -> int:
    if not isinstance(count, int | np.integer) or not least <= count <= most:
        raise invalid(name, f"must be a whole number from {least:,} to {most:,}, but is {count}.")
    return int(count)


def checked_number(name: str, value: float, *, least: float = -HUGE, most: float = HUGE) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float | np.number) or not least <= value <= most:
        lower = "above 0" if 0 < least < 1e-200 else f"at least {least:g}"
        raise invalid(name, f"must be a number {lower} and at most {most:g}, but is {value}.")
    return float(value)
