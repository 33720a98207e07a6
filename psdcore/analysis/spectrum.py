"""The spectrum of totals that survives the cut (Eq. 23)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..model.paths import ROLES
from ..numerics.arrays import Floats, log_sum
from ..results import Result
from ..scenario.scenario import Scenario
from .progress import Progress, silent
from .totals import checked_edges, over_totals


@dataclass(frozen=True, eq=False)
class Spectrum(Result):
    """Each class's events in bins [a, b) of the total, within the region.

    Attributes
    ----------
    edges : ndarray, shape (bins + 1,)
        Totals.
    log_signal, log_background : ndarray, shape (bins,)
        The chance that an event of the class lands in the bin and passes.
    log_signal_uncut, log_background_uncut : ndarray, shape (bins,)
        The chance that it lands there.
    log_signal_events, log_background_events : ndarray, shape (bins,), or None
        The expected number that pass. None if the class has no rate.
    log_signal_contributions, log_background_contributions : ndarray, shape (populations, bins)
        What each population adds to `log_signal` or `log_background`.
    """

    edges: Floats
    log_signal: Floats
    log_background: Floats
    log_signal_uncut: Floats
    log_background_uncut: Floats
    log_signal_events: Floats | None
    log_background_events: Floats | None
    log_signal_contributions: Floats
    log_background_contributions: Floats


def spectrum(scenario: Scenario, edges: ArrayLike, *, progress: Progress = silent) -> Spectrum:
    """The spectrum of totals before and after the cut.

    For a bin [a, b) it is ∫ f(x_t) A(x_t) dx_t over the part in the region, with f a class's density of totals and A
    its acceptance (Eq. 23). Under Poisson noise the integral is a sum.

    Parameters
    ----------
    scenario : Scenario
        Its own total is not used.
    edges : array_like, shape (bins + 1,)
        Increasing, in the unit of the total.
    progress : callable, optional
        Called with the share of the work that is done.

    Returns
    -------
    Spectrum
        Natural logs, of shape (bins,).

    Examples
    --------
    >>> import numpy as np, psdcore
    >>> found = psdcore.spectrum(psdcore.load("paper-gaussian"), [100, 200, 300])
    >>> np.exp(found.log_signal_uncut).round(3).tolist(), np.exp(found.log_signal).round(3).tolist()
    ([0.101, 0.101], [0.051, 0.05])
    """
    bounds, members = checked_edges(scenario, edges), scenario.members()
    logs = over_totals(
        scenario, bounds, lambda totals: log_densities(scenario, ROLES, totals).reshape(-1, totals.size),
        2 * len(members), progress=progress,
    )  # fmt: skip
    parts = np.split(logs.reshape(2, len(members), -1), [len(scenario.signal)], axis=1)
    (signal, signal_uncut), (background, background_uncut) = (np.minimum(log_sum(each, axis=1), 0.0) for each in parts)
    signal_events, background_events = map(scenario.log_events, ROLES, (signal, background), strict=True)
    return Spectrum(
        bounds, signal, background, signal_uncut, background_uncut, signal_events, background_events,
        parts[0][0], parts[1][0],
    )  # fmt: skip


def log_passing(scenario: Scenario, role: str, edges: Floats, progress: Progress = silent) -> Floats:
    """The log probability that an event of one class lands in each bin and passes."""

    def passing(totals: Floats) -> Floats:
        return log_sum(log_densities(scenario, (role,), totals)[0])[None]

    return np.asarray(over_totals(scenario, edges, passing, 1, progress=progress)[0])


def log_densities(scenario: Scenario, roles: Sequence[str], totals: Floats) -> Floats:
    """Each population's log term in Eq. 24, after and before the cut. Shape (2, populations, totals)."""
    context = scenario.context(totals)
    threshold, rows = scenario.cut.thresholds(context)[None], []
    for role in roles:
        for member, law in zip(context.members[role], context.law(role).parts, strict=True):
            log_pass = law.log_pass(threshold, context.side)[0]
            uncut = law.log_evidence + member.log_share
            rows.append([log_pass + uncut, uncut])
    return np.transpose(rows, (1, 0, 2))
