"""Quantiles of a costly quantity from few draws, through a cheap model of it."""

import numpy as np
from scipy.special import ndtri

from ..numerics.arrays import Floats

QUANTILES = (0.025, 0.16, 0.5, 0.84, 0.975)
_LOG2_MODEL_DRAWS = 14
_DRAWS_FOR_A_TERM = 3


def log_quantiles(sigmas: Floats, logs: Floats, central: float, down: Floats, up: Floats, seed: int) -> Floats:
    """The `QUANTILES` of a log quantity, known at the draws `sigmas` and at −1 and +1 sd along each axis.

    A few dozen draws place a quantile only roughly. They are enough to fit a smooth model, which is then drawn many
    times, with the residuals added back. If some draws were invalid or gave zero, the plain quantiles are returned.
    """
    from scipy.stats import qmc  # Slow to import, and needed only here.

    if not (np.abs([*logs, *down, *up, central]) < 1e5).all():
        return np.asarray(np.nanquantile(logs, QUANTILES))
    slopes, bends = (up - down) / 2, (up + down) / 2 - central
    strongest = np.argsort(-np.abs(slopes))

    def terms(at: Floats) -> Floats:
        along, parts = at @ slopes, at * slopes
        crossed = [
            parts[:, one] * parts[:, other] for index, one in enumerate(strongest[:4]) for other in strongest[:index]
        ]
        columns = [np.ones(len(at)), along, at**2 @ bends, along**2, along**3, *crossed]
        return np.column_stack(columns[: len(logs) // _DRAWS_FOR_A_TERM])

    coefficients = np.linalg.lstsq(terms(sigmas), logs, rcond=None)[0]
    fitted = terms(sigmas) @ coefficients
    misses = logs - fitted
    if misses.std() > 0.2 * logs.std():
        return np.asarray(np.quantile(logs, QUANTILES))
    uniform = qmc.Sobol(sigmas.shape[1], seed=seed).random_base2(_LOG2_MODEL_DRAWS).clip(1e-12, 1 - 1e-12)
    drawn, order = terms(ndtri(uniform)) @ coefficients, np.argsort(fitted)
    # Each model draw takes the residual of the nearest real draw, so that the bias vanishes as draws are added.
    nearest = order[np.searchsorted((fitted[order][1:] + fitted[order][:-1]) / 2, drawn)]
    return np.asarray(np.quantile(drawn + misses[nearest], QUANTILES))
