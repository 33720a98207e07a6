"""The library's only root search. It solves many costly, decreasing functions at once."""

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
    bracket: tuple[Floats, Floats] | None = None,
    whole: bool = False,
    close: float = 1e-10,
    resolution: float = 0.0,
    smooth: bool = False,
) -> Floats:
    """Where each row's function falls through zero, by secant steps kept inside a bracket.

    `function(rows, x)` evaluates the rows still unsolved. It should be roughly straight, falling by 1 over
    `scale`, and may be infinite. `bracket` is (low, high), with f(low) > 0 ≥ f(high). Neither needs evaluating.

    A row is solved when its function is within `close` of zero. Where it jumps through zero, the answer is at
    most `resolution` past the jump. With `whole`, the answer is the first whole number at which f ≤ 0.
    With `smooth`, a step whose own error must be about that small is taken on trust, which saves an evaluation.
    Raises `AccuracyError` if a row does not settle.
    """
    roots = np.empty_like(guess)
    rows = np.arange(guess.size)
    low, high = bracket or (np.full_like(guess, -np.inf), np.full_like(guess, np.inf))
    x = np.clip(np.round(guess), low + 1, np.maximum(high - 1, low + 1)) if whole else np.clip(guess, low, high)
    last_x = last_y = np.full_like(x, np.nan)
    reach, resolution = 4 * scale + whole, 1.0 if whole else resolution
    for step in range(_MAX_STEPS):
        y = function(rows, x)
        if np.isnan(y).any():
            break
        low, high = np.where(y > 0, x, low), np.where(y > 0, high, x)
        hit = np.abs(y) < (0 if whole else close)
        done = hit | (high - low <= resolution + 4 * np.spacing(np.abs(x)))
        roots[rows[done]] = np.where(hit, x, high)[done]
        if done.all():
            return roots

        with np.errstate(all="ignore"):
            # A secant step's error is about the product of the last two values.
            is_near = smooth & (np.abs(y * last_y) < close) & ~done
            run = scale if step == 0 else (last_x - x) / (y - last_y)
            proposal = x + y * run
            usable = (run > 0) & (proposal > low) & (proposal < high)
            bracketed = np.isfinite(high - low)
            # Secant steps that stop shrinking the function give way to bisection.
            usable &= ~(bracketed & (np.abs(y) > 0.5 * np.abs(last_y)) & (step % 2 == 1))
            fallback = np.where(bracketed, (low + high) / 2, x + np.where(y > 0, reach, -reach))
        if (is_near := is_near & usable).any():
            roots[rows[is_near]], done = proposal[is_near], done | is_near
            if done.all():
                return roots
        proposal = np.where(usable, proposal, fallback)
        proposal = np.where(bracketed, proposal, np.clip(proposal, x - 4 * reach, x + 4 * reach))
        if whole:
            proposal = np.clip(np.floor(proposal), low + 1, high - 1)
        left = ~done
        last_x, last_y, x, reach = x[left], y[left], proposal[left], 2 * reach[left]
        rows, low, high, scale = rows[left], low[left], high[left], scale[left]
    raise AccuracyError("A search did not settle. Try a less extreme target.")


def sign_changes(function: Callable[[Floats], Floats], x: Floats) -> Floats:
    """The points at which `function` changes sign between neighbours of the sorted `x`. Zero counts as negative."""
    y = function(x)
    cells = np.flatnonzero(np.diff(y > 0))
    if not cells.size:
        return np.empty(0)
    low, high, fall = x[cells], x[cells + 1], y[cells] - y[cells + 1]
    return falling_roots(
        lambda rows, at: function(at) / fall[rows], (low + high) / 2, high - low, bracket=(low, high), close=1e-13
    )
