"""What the cut keeps of each class and each population, against the total."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..laws.base import PassingSide
from ..laws.population import PILEUP, PopulationLaw
from ..model.paths import ROLES
from ..numerics.arrays import LOG_ZERO, Floats, Mask, figure_of_merit, log_sum
from ..results import Result
from ..scenario.context import CutContext
from ..scenario.scenario import Scenario
from .inputs import checked_totals
from .ranges import default_totals


@dataclass(frozen=True, eq=False)
class Band(Result):
    """A class's or a population's events against the total.

    Attributes
    ----------
    mean, sd : ndarray, shape (totals,)
        Of the prompt integral, mixed over the posterior. For a class, those of its first population.
    log_total_density : ndarray, shape (totals,)
        How often they give this total, before the cut; with Poisson noise, a probability.
    """

    mean: Floats
    sd: Floats
    log_total_density: Floats


@dataclass(frozen=True, eq=False)
class PopulationScan(Band):
    """One population against the total.

    Attributes
    ----------
    mean, sd, log_total_density : ndarray, shape (totals,)
        As in `Band`.
    role, index, name : str, int, str
        As in `PopulationResult`.
    log_share : ndarray, shape (totals,)
        Its share of its class's events at each total, before the cut.
    log_acceptance : ndarray, shape (totals,)
        The share of its own events that pass.
    log_components : dict of str to ndarray
        What its core, each shape part, its pile-up and its outliers add to its acceptance.
    share_beyond_tables : ndarray, shape (totals,)
        The share of its acceptance that comes from beyond the ends of a tabulated curve.
    pileup : Band or None
        Its piled-up events, if the scenario has any.
    """

    role: str
    index: int
    name: str
    log_share: Floats
    log_acceptance: Floats
    log_components: dict[str, Floats]
    share_beyond_tables: Floats
    pileup: Band | None

    @property
    def log_contribution(self) -> Floats:
        """The log of this population's contribution to its class's acceptance."""
        return self.log_share + self.log_acceptance


@dataclass(frozen=True, eq=False)
class Scan(Result):
    """The cut against the total.

    Attributes
    ----------
    total, threshold, log_signal, log_background, figure_of_merit : ndarray, shape (totals,)
        As in `Evaluation`.
    far_edge, log_background_limit : ndarray, shape (totals,), or None
        As in `Evaluation`.
    signal_above : ndarray of bool, shape (totals,)
        Whether events pass above the threshold.
    signal, background : Band
        Each class's band.
    populations : tuple of PopulationScan
        The signal's, then the background's.
    """

    total: Floats
    threshold: Floats
    far_edge: Floats | None
    signal_above: Mask
    log_signal: Floats
    log_background: Floats
    figure_of_merit: Floats
    signal: Band
    background: Band
    populations: tuple[PopulationScan, ...]
    log_background_limit: Floats | None

    def log_contribution(self, role: str, wanted: Callable[[str], bool]) -> Floats:
        """The log contribution to a class's acceptance from the components whose names satisfy `wanted`."""
        own = (each for each in self.populations if each.role == role)
        logs = [each.log_share + part for each in own for name, part in each.log_components.items() if wanted(name)]
        return log_sum(np.array(logs))

    def log_pileup(self, role: str) -> Floats | None:
        """What piled-up events add to a class's acceptance. None if the scenario has none."""
        return self.log_contribution(role, PILEUP.__eq__) if self.populations[0].pileup else None


def scan(scenario: Scenario, totals: ArrayLike | None = None) -> Scan:
    """`evaluate` at many totals at once, with every population's band.

    At each total x_t a class's acceptance is Σ rate_j f_j A_j / Σ rate_j f_j, with f_j a population's density of totals
    and A_j its posterior mean acceptance (Eqs. 15, 16).

    Parameters
    ----------
    scenario : Scenario
        Its own total is not used.
    totals : array_like, shape (R,), optional
        In the unit of the total; whole numbers under Poisson noise. By default `default_totals`.

    Returns
    -------
    Scan
        Each array has the shape (R,). Logs are natural.

    Examples
    --------
    >>> import numpy as np, psdcore
    >>> found = psdcore.scan(psdcore.load("paper-gaussian"), [100, 200, 300])
    >>> [f"{leakage:.2e}" for leakage in np.exp(found.log_background)]
    ['6.17e-03', '3.40e-06', '2.62e-10']
    """
    return scan_at(scenario, default_totals(scenario) if totals is None else checked_totals(scenario, totals))


def scan_at(scenario: Scenario, totals: Floats) -> Scan:
    context = scenario.context(totals)
    threshold, side = scenario.cut.thresholds(context), context.side
    classes = [_populations(context, role, threshold) for role in ROLES]
    logs = [np.minimum(log_sum(np.array([each.log_contribution for each in found])), 0.0) for found in classes]
    signal, background = (
        Band(found[0].mean, found[0].sd, context.law(role).log_evidence)
        for role, found in zip(ROLES, classes, strict=True)
    )
    merit = figure_of_merit((signal.mean, signal.sd), (background.mean, background.sd))
    run = scenario.matching_run()
    return Scan(
        totals, threshold, side.far_edge, side.sign > 0, logs[0], logs[1], merit, signal, background,
        (*classes[0], *classes[1]), run.log_limits(totals, threshold, side.sign, side.far_edge) if run else None,
    )  # fmt: skip


def _populations(context: CutContext, role: str, threshold: Floats) -> list[PopulationScan]:
    law = context.law(role)
    passing = [_passing(each, threshold, context.side) for each in law.parts]
    found = []
    for member, each, log_share, (acceptance, components, beyond) in zip(
        context.members[role], law.parts, law.log_shares, passing, strict=True
    ):
        band = *each.band_moments(), each.log_evidence
        piled = None
        if each.pileup:
            piled = Band(*each.pileup.moments(), band[2] + each.log_shares[each.names.index(PILEUP)])
        found.append(
            PopulationScan(*band, role, member.index, member.name, log_share, acceptance, components, beyond, piled)
        )
    return found


def _passing(law: PopulationLaw, threshold: Floats, side: PassingSide) -> tuple[Floats, dict[str, Floats], Floats]:
    found = [part.log_pass_and_beyond(threshold, side) for part in law.parts]
    if len(found) == 1:
        return found[0][0], {law.names[0]: found[0][0]}, found[0][1]
    logs, beyond = np.transpose(found, (1, 0, 2))
    logs += law.log_shares
    whole = np.minimum(log_sum(logs), 0.0)
    share_beyond = (beyond * np.exp(logs - np.maximum(whole, LOG_ZERO))).sum(axis=0)
    return whole, dict(zip(law.names, logs, strict=True)), share_beyond
