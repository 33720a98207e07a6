"""Upper limits on the leaked background in bins of the total, from the fitted run's events alone."""

import numpy as np
from numpy.typing import ArrayLike

from ..numerics.arrays import Floats, log
from ..scenario.scenario import Scenario
from .expected import integration_range
from .inputs import checked_numbers
from .scan import scan_at

_STEPS_IN_SLICE = 6


def log_spectrum_limit(scenario: Scenario, edges: ArrayLike | None = None) -> Floats | None:
    """What `Spectrum.log_background` would be, were the leakage at the fitted run's 90% limit at every total.

    Parameters
    ----------
    scenario : Scenario
        A fitted scenario.
    edges : array_like, shape (bins + 1,), optional
        Increasing totals. By default the whole region is one bin.

    Returns
    -------
    ndarray, shape (bins,), or None
        None if the scenario was not fitted, or its detector has since been changed.

    Examples
    --------
    >>> import psdcore
    >>> fitted, edges = psdcore.load("ej301"), [500, 1000]
    >>> print(psdcore.log_spectrum_limit(fitted, edges) > psdcore.spectrum(fitted, edges).log_background)
    [ True]
    """
    if (run := scenario.matching_run()) is None:
        return None
    ends = integration_range(scenario, 4)
    bounds = np.clip(ends if edges is None else checked_numbers("edges", edges), *ends)
    # The limit jumps at the edges of the run's slices, so the grid includes them.
    steps = [np.linspace(each.low, each.high, _STEPS_IN_SLICE + 1) for each in run.slices]
    fine = np.unique(np.clip(np.concatenate([bounds, np.linspace(*ends, 20), *steps]), bounds[0], bounds[-1]))
    logs = np.full(bounds.size - 1, -np.inf)
    if fine.size > 1:
        result = scan_at(scenario, (fine[:-1] + fine[1:]) / 2)
        assert result.log_background_limit is not None
        terms = result.log_background_limit + result.background.log_total_density + log(np.diff(fine))
        np.logaddexp.at(logs, bounds.searchsorted(fine[:-1], side="right") - 1, terms)
    return np.asarray(np.minimum(logs, 0.0))
