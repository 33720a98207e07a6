"""Roots of many costly, falling functions at once."""

from collections.abc import Callable

import numpy as np

from ..errors import AccuracyError
from .arrays import Floats, Indices

_MAX_STEPS = 200


def falling_roots(
    function: Callable[[Indices, Floats], Floats],
    guess: Floats,
    scale: Floats,
    *,
    whole: bool = False,
    close: float = 1e-10,
) -> Floats:
    """Where each row's function falls through zero, by secant steps kept inside a bracket.

    `function(rows, x)` evaluates the rows still unsolved. It should be roughly straight, falling by
    1 over `scale`, and may be infinite. With `whole`, x stays on whole numbers and the answer is
    the last one at which the function is above zero.
    """
    roots = np.empty_like(guess)
    rows = np.arange(guess.size)
    x = np.round(guess) if whole else guess
    low, high = np.full_like(x, -np.inf), np.full_like(x, np.inf)
    last_x = last_y = np.full_like(x, np.nan)
    reach = 4 * scale + whole
    for step in range(_MAX_STEPS):
        y = function(rows, x)
        low, high = np.where(y > 0, x, low), np.where(y > 0, high, x)
        if whole:
            done = high - low <= 1
        else:
            done = (np.abs(y) < close) | (high - low < close * scale + 4 * np.spacing(np.abs(x)))
        roots[rows[done]] = (low if whole else x)[done]
        if done.all():
            return roots

        with np.errstate(all="ignore"):
            run = scale if step == 0 else (last_x - x) / (y - last_y)
            proposal = x + y * run
            usable = (run > 0) & (proposal > low) & (proposal < high)
            bracketed = np.isfinite(high - low)
            # Secant steps that stop shrinking the function give way to bisection.
            usable &= ~(bracketed & (np.abs(y) > 0.5 * np.abs(last_y)) & (step % 2 == 1))
            fallback = np.where(bracketed, (low + high) / 2, x + np.where(y > 0, reach, -reach))
        proposal = np.where(usable, proposal, fallback)
        proposal = np.where(bracketed, proposal, np.clip(proposal, x - 4 * reach, x + 4 * reach))
        if whole:
            proposal = np.clip(np.floor(proposal), low + 1, high - 1)
        left = ~done
        last_x, last_y, x = x[left], y[left], proposal[left]
        rows, low, high, scale, reach = rows[left], low[left], high[left], scale[left], 2 * reach[left]
    raise AccuracyError("The search for the threshold did not settle. Try a less extreme target.")
