"""Each event's fate under a cut, and the population that it most likely belongs to."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...numerics.arrays import Floats, Mask, log_sum, slices
from ...planning.fixed_cut import FixedCut
from ...results import Result
from ...scenario.scenario import Scenario
from ..events import Events
from ..fitting import Fit
from ..fitting.membership import log_memberships
from ..fitting.populations import members
from ..parallel import CHUNK, in_parallel


@dataclass(frozen=True, eq=False)
class Classified(Result):
    """Each event's fate under a cut, and the population that it most likely belongs to.

    Attributes
    ----------
    passes : ndarray of bool, shape (events,)
        Events outside the scenario's region do not.
    signal_probability : ndarray, shape (events,)
        Given the run's own mix of populations. NaN outside the fitted range.
    in_region : ndarray of bool, shape (events,)
        Whether the total lies in the scenario's region.
    population : ndarray of int, shape (events,)
        The most probable, as an index into the fit's populations. −1 outside the fitted range.
    """

    passes: Mask
    signal_probability: Floats
    in_region: Mask
    population: NDArray[np.int8]


def passing_events(scenario: Scenario, events: Events) -> Mask:
    """Which events lie in the scenario's region and pass its cut."""
    low, high = np.clip([events.total.min(), events.total.max()], *scenario.region.edges())
    test = FixedCut(scenario, max(float(low), 0), max(float(high), 0)).passes
    parts = in_parallel(lambda part: test(events.prompt[part], events.total[part]), slices(len(events), CHUNK))
    return np.concatenate(list(parts))


def classify(fit: Fit, events: Events, scenario: Scenario | None = None) -> Classified:
    """Whether each event passes the cut, and its chance of being signal.

    Parameters
    ----------
    fit : Fit
        It gives the probabilities.
    events : Events
        Of the same detector and gain.
    scenario : Scenario, optional
        For another cut or region than the fitted scenario's.

    Returns
    -------
    Classified

    Examples
    --------
    >>> import numpy as np
    >>> import psdcore
    >>> rng = np.random.default_rng(0)
    >>> total, fraction = rng.uniform(100, 1000, 10_000), rng.normal([0.8, 0.6] * 5000, 0.02)
    >>> fitted = psdcore.fit(psdcore.Events(fraction * total, total))
    >>> print(psdcore.classify(fitted, psdcore.Events(np.array([300.0, 400.0]), np.array([500.0, 500.0]))).passes)
    [ True False]
    """
    scenario, logs_of = scenario or fit.scenario, log_memberships(fit.model, fit.populations)
    signal = members(fit.populations, "signal")
    probability, population = np.empty(len(events)), np.empty(len(events), dtype=np.int8)

    def fill(part: slice) -> None:
        inside = (events.total[part] >= fit.low) & (events.total[part] <= fit.high)
        total = np.where(inside, events.total[part], fit.low)
        logs = logs_of(events.prompt[part] / total, total)
        probability[part] = np.where(inside, np.exp(log_sum(logs[signal]) - log_sum(logs)), np.nan)
        population[part] = np.where(inside, logs.argmax(axis=0), -1)

    list(in_parallel(fill, slices(len(events), CHUNK // 4)))
    return Classified(passing_events(scenario, events), probability, scenario.region.holds(events.total), population)
