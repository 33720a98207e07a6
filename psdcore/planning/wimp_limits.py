"""How a count's limit moves with the WIMP's mass, and with the scenario's uncertainties.

The cut and the region stay where the scenario put them.
"""

import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..analysis.inputs import checked_numbers
from ..analysis.progress import Progress, silent, subprogress
from ..errors import ScenarioError, invalid
from ..model.fields import rounded
from ..model.priors.physical import Wimp
from ..numerics.arrays import Floats
from ..results import Result
from ..scenario.scenario import Scenario
from .sensitivity import Limit, check_countable, cross_section_of, limit_events
from .variations import Variations
from .varied_counts import VariedCounts, can_count

MAX_MASSES = 200
_MASSES, _HEAVIEST_GEV = 16, 1e4
# The band is worked out at this many masses, and interpolated between them.
_BAND_MASSES = 4


@dataclass(frozen=True)
class LimitEffect(Result):
    """What one uncertainty does to the limit.

    Attributes
    ----------
    field : str
        The uncertain field's path.
    log_down, log_up : float
        The factor on the limit with that field one sd down and up. NaN if that is no valid scenario.
    """

    field: str
    log_down: float
    log_up: float


@dataclass(frozen=True, eq=False)
class MassCurve(Result):
    """The limit on a WIMP's cross-section against its mass.

    Attributes
    ----------
    mass : ndarray, shape (masses,)
        In GeV.
    log_cross_section : ndarray, shape (masses,)
        The limit in cm²; +inf where no recoil can pass.
    log_band : ndarray, shape (2, masses), or None
        The same with the uncertainties' effects at one sd added in quadrature, down and up.
    """

    mass: Floats
    log_cross_section: Floats
    log_band: Floats | None


def is_wimp(scenario: Scenario) -> bool:
    """Whether the signal is WIMP recoils whose rate follows from one cross-section."""
    return cross_section_of(scenario) is not None


def limit_effects(
    scenario: Scenario, limit: Limit = "feldman-cousins", *, progress: Progress = silent
) -> tuple[LimitEffect, ...]:
    """What each of the scenario's uncertainties does to the limit, with the cut and the region left in place.

    Parameters
    ----------
    scenario : Scenario
        Its background needs a rate.
    limit : {"feldman-cousins", "currie", "currie-known"}
        As in `limit_events`.
    progress : callable, optional
        Called with the share of the work that is done.

    Returns
    -------
    tuple of LimitEffect
        The largest first.

    Examples
    --------
    >>> import psdcore
    >>> from math import exp
    >>> exposure = {"field": "exposure", "sd": 0.1, "scale": "relative"}
    >>> changes = {"background.rate": 1e6, "region.low": 300, "uncertainties": [exposure]}
    >>> [effect] = psdcore.limit_effects(psdcore.load("paper-gaussian").with_changes(changes))
    >>> round(exp(effect.log_down), 2), round(exp(effect.log_up), 2)
    (1.11, 0.91)
    """
    limits = _Limits(scenario, limit, [])
    pairs = Variations(scenario).by_field(np.zeros(1), limits.shifts(scenario, progress)[..., None])
    effects = (LimitEffect(name, *pair[0].tolist()) for name, pair in pairs)
    return tuple(sorted(effects, key=lambda each: -np.nansum(np.abs([each.log_down, each.log_up]))))


def mass_curve(
    scenario: Scenario,
    masses: ArrayLike | None = None,
    limit: Limit = "feldman-cousins",
    *,
    band: bool = True,
    progress: Progress = silent,
) -> MassCurve:
    """The limit on the cross-section against the WIMP's mass, with the cut and the region left in place.

    The counts are integrated to about 1e-3.

    Parameters
    ----------
    scenario : Scenario
        Its signal needs a WIMP prior with a cross-section, and its background a rate.
    masses : array_like, shape (masses,), optional
        Up to 200, in GeV. By default they run from the lightest that reaches the region to 10 TeV.
    limit : {"feldman-cousins", "currie", "currie-known"}
        As in `limit_events`.
    band : bool
        Whether to work out the band from the scenario's uncertainties.
    progress : callable, optional
        Called with the share of the work that is done.

    Returns
    -------
    MassCurve

    Examples
    --------
    >>> import psdcore
    >>> from math import exp
    >>> curve = psdcore.mass_curve(psdcore.load("argon-sipm"), [100], band=False)
    >>> print(f"{exp(curve.log_cross_section[0]):.0e} cm²")
    2e-48 cm²
    """
    cross_section = cross_section_of(scenario)
    if cross_section is None:
        raise invalid("signal.prior", 'must be of kind "wimp", with a cross_section, for a limit against the mass.')
    mass = _default_masses(scenario) if masses is None else np.unique(checked_numbers("masses", masses))
    if mass.min() <= 0 or mass.size > MAX_MASSES:
        raise invalid("masses", f"must be above 0, and number at most {MAX_MASSES}.")
    each = [_with_mass(scenario, value) for value in mass]
    valid = [one for one in each if one]
    limits, logs = _Limits(scenario, limit, valid[:1] + valid[-1:]), np.full(mass.size, np.inf)
    has_band = band and bool(Variations(scenario).size)
    for index, one in enumerate(each):
        progress(index / mass.size * (0.3 if has_band else 1))
        if one:
            logs[index] = limits.log_limit(one) + math.log(cross_section)
    finite = np.flatnonzero(np.isfinite(logs))
    if not (has_band and finite.size):
        return MassCurve(mass, logs, None)

    # The effects change fastest at the light end, where only the highest recoils reach the region.
    anchors, reaches = np.unique(finite[(np.linspace(0, 1, _BAND_MASSES) ** 2 * (finite.size - 1)).astype(int)]), []
    for number, index in enumerate(anchors):
        during = subprogress(progress, 0.3 + 0.7 * number / anchors.size, 0.3 + 0.7 * (number + 1) / anchors.size)
        one = each[index]
        assert one is not None
        shifts = np.clip(np.nan_to_num(limits.shifts(one, during)), -1e3, 1e3)
        reaches.append(np.linalg.norm([np.minimum(shifts.min(axis=0), 0), np.maximum(shifts.max(axis=0), 0)], axis=1))
    along = mass**-2.0
    down, up = (np.interp(-along, -along[anchors], side) for side in np.transpose(reaches))
    return MassCurve(mass, logs, np.array([logs - down, logs + up]))


class _Limits:
    """Limits for variations of a scenario: on the signal's rate, or for a WIMP as a multiple of its cross-section."""

    def __init__(self, scenario: Scenario, limit: Limit, extremes: list[Scenario]) -> None:
        check_countable(scenario, limit)
        if not can_count(scenario):
            raise invalid("region", "spans too many whole totals for this study. Narrow it.")
        self._limit, self._per_rate = limit, not is_wimp(scenario)
        self._counts, self._events = VariedCounts(scenario, extremes), dict[float, float]()

    def log_limit(self, varied: Scenario) -> float:
        if (background := float(self._counts.log_events(varied)[1])) not in self._events:
            self._events[background] = limit_events(math.exp(background), self._limit)
        log_scale = math.log(varied.exposure if self._per_rate else varied.expected_events("signal"))
        return math.log(self._events[background]) - self._counts.log_share(varied, "signal") - log_scale

    def shifts(self, scenario: Scenario, progress: Progress) -> Floats:
        """The change of the log limit with each unit normal at −1 and at +1. Shape (2, unit normals)."""
        variations, central = Variations(scenario), self.log_limit(scenario)
        shifts = np.full((2, variations.size), np.nan)
        for index, axis in enumerate(np.eye(variations.size)):
            progress(index / variations.size)
            for side, step in enumerate((-1, 1)):
                if (varied := variations.at(step * axis)) and math.isfinite(central):
                    shifts[side, index] = self.log_limit(varied) - central
        return shifts


def _with_mass(scenario: Scenario, mass: float) -> Scenario | None:
    """The scenario with this WIMP mass, or None if that is too light to give any of the prior's energies."""
    with suppress(ScenarioError):
        return scenario.with_changes({member.path("prior.mass"): float(mass) for member in scenario.members("signal")})
    return None


def _default_masses(scenario: Scenario) -> Floats:
    """Masses from about the lightest whose highest recoil reaches the region, spaced more closely at the light end."""
    member, tried = scenario.members("signal")[0], np.geomspace(0.1, _HEAVIEST_GEV / 10, 240)
    prior = member.population.prior
    assert isinstance(prior, Wimp)
    ends = np.array([prior.model_copy(update={"mass": mass}).end() for mass in tried])
    low = max(scenario.region.edges()[0], float(member.response.mean_total(np.array([prior.high / 50]))[0]))
    reaches = (member.response.mean_total(np.minimum(ends, prior.high)) > 1.1 * low) & (ends > 1.1 * prior.low)
    lightest = tried[reaches.argmax()] if reaches.any() else prior.mass / 10
    steps = np.linspace(0, 1, _MASSES) ** 1.8
    masses = np.array([rounded(mass, 3) for mass in lightest * (_HEAVIEST_GEV / lightest) ** steps])
    if prior.mass < lightest:
        return masses
    return np.union1d(masses[np.abs(masses / prior.mass - 1) > 0.1], [prior.mass])
