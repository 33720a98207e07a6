"""Polynomial interpolation in several dimensions, to evaluate a costly smooth function at many scattered points."""

from collections.abc import Callable
from itertools import combinations_with_replacement, count
from math import comb

import numpy as np

from .arrays import Floats

# A polynomial is tried only while it needs the function at less than this share of the points.
_MOST_COMPUTED = 0.6


def polynomial_interpolated(function: Callable[[int], Floats], points: Floats, tolerance: float) -> Floats:
    """Shape (P, C): `function` of each index into `points` (P, D), computed or else interpolated.

    The polynomial grows by a degree at a time, through the points at which the last one is least constrained. It is
    used once the last one predicts those points to `tolerance`, which grows in proportion for values beyond 20.
    """
    size, dimensions = points.shape
    if not dimensions:
        return np.tile(function(0), (size, 1))
    scaled = (points - points.mean(axis=0)) / np.ptp(points, axis=0)
    # Newton's basis: each column is zero at the points that were chosen before its own.
    basis, chosen, last_error, values = np.empty((0, size)), list[int](), np.inf, {0: function(0)}
    model = np.zeros((size, values[0].size))
    for degree in count():
        if comb(degree + dimensions, degree) > _MOST_COMPUTED * size or not tolerance or np.abs(model).max() > 1e9:
            break
        foreseen, error = model.copy(), 0.0
        for axes in combinations_with_replacement(range(dimensions), degree):
            column = scaled[:, list(axes)].prod(axis=1)
            for index, earlier in zip(chosen, basis, strict=True):
                column -= column[index] * earlier
            index = int(np.abs(column).argmax())
            if index not in values:
                values[index] = function(index)
            basis, value = np.vstack([basis, column / column[index]]), values[index]
            model += np.outer(basis[-1], np.clip(value, -1e10, 1e10) - model[index])
            chosen.append(index)
            error = max(error, float((np.abs(value - foreseen[index]) / np.maximum(np.abs(value) / 20, 1)).max()))
        if error < tolerance and last_error < 10 * tolerance and np.abs(model).max() < 1e9:
            return model
        last_error = error
    return np.array([values[index] if index in values else function(index) for index in range(size)])
