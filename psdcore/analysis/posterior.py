"""Which energies give the scenario's total, and how often each passes the cut."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..errors import invalid
from ..laws.base import PassingSide
from ..laws.mesh import energy_panels, means_around
from ..laws.population import PopulationLaw
from ..model.paths import ROLES
from ..model.population import Population
from ..model.priors.base import merged_lines
from ..model.response import Response
from ..numerics.arrays import LOG_ZERO, Floats, Mask, log_sum
from ..results import Result
from ..scenario.context import CutContext
from ..scenario.scenario import Scenario
from .inputs import checked_count, checked_numbers

_Cut = tuple[float, PassingSide]

# The default energies cover the posterior, and its product with the acceptance, to this many e-folds below the peak.
_DEPTH = 8.0


@dataclass(frozen=True, eq=False)
class Posterior(Result):
    """A class or a population against deposited energy, at the scenario's total.

    Attributes
    ----------
    energy : ndarray, shape (energies,)
        Deposited energies.
    log_density : ndarray, shape (energies,)
        The posterior, per unit of deposited energy. Together with the lines it integrates to 1.
    log_acceptance : ndarray, shape (energies,)
        The chance of passing the cut at each energy (Eqs. 11, 12, 28, 29).
    line_energy, log_line_probability : ndarray, shape (lines,)
        The prior's sharp lines, and the posterior probability of each.
    """

    energy: Floats
    log_density: Floats
    log_acceptance: Floats
    line_energy: Floats
    log_line_probability: Floats


@dataclass(frozen=True, eq=False)
class Posteriors(Result):
    """The posteriors of both classes, and of their populations.

    Attributes
    ----------
    signal, background : Posterior
        Each whole class.
    populations : tuple of Posterior
        Each one's own, at its class's energies: the signal's, then the background's.
    """

    signal: Posterior
    background: Posterior
    populations: tuple[Posterior, ...]


class _AtDeposits:
    """The likelihood and the acceptance at known energies, each computed once. Neither depends on the prior."""

    def __init__(self, events: PopulationLaw, cut: _Cut) -> None:
        self.log_likelihood = _remembering(events.log_likelihood_at)
        self.log_pass = _remembering(lambda energy: events.log_pass_at(energy, *cut))


def _remembering(function: Callable[[Floats], Floats]) -> Callable[[Floats], Floats]:
    known: dict[float, float] = {}

    def remembered(energy: Floats) -> Floats:
        if missing := [each for each in energy.tolist() if each not in known]:
            known.update(zip(missing, function(np.array(missing)).tolist(), strict=True))
        return np.array([known[each] for each in energy.tolist()])

    return remembered


def posterior(scenario: Scenario, energies: ArrayLike | None = None, *, points: int = 200) -> Posteriors:
    """Which deposited energies give the scenario's total, and how often each passes the cut.

    The posterior is p(d | x_t) ∝ π(d) f(x_t | d), with the prior π and the noise model's f (Eqs. 14, 30).

    Parameters
    ----------
    scenario : Scenario
        The detector, its events and the cut.
    energies : array_like, shape (energies,), optional
        Deposited energies. By default they cover the posterior, and the energies from which events pass the cut.
    points : int
        About how many, if none are given.

    Returns
    -------
    Posteriors

    Examples
    --------
    >>> import psdcore
    >>> signal = psdcore.posterior(psdcore.load("paper-poisson"), [150, 200, 250]).signal
    >>> print(signal.energy[signal.log_density.argmax()])
    200.0
    """
    given = None if energies is None else checked_numbers("energies", energies)
    if given is not None and given.min() < 0:
        raise invalid("energies", f"must be 0 or more, but one is {given.min():g}.")
    points = checked_count("points", points, 2)
    context = scenario.context(np.array([scenario.total]))
    cut = float(scenario.cut.thresholds(context)[0]), context.side
    classes, populations = [], []
    alike: dict[object, _AtDeposits] = {}
    for role in ROLES:
        pairs = list(zip(context.members[role], context.law(role).parts, strict=True))
        at = [alike.setdefault(_band_of(member.population), _AtDeposits(law, cut)) for member, law in pairs]
        energy = _class_energies(scenario, context, role, at, cut, points) if given is None else given
        found = [_own(member.response, law, own, energy) for (member, law), own in zip(pairs, at, strict=True)]
        classes.append(_mixed(found, context.law(role).log_shares) if len(found) > 1 else found[0])
        populations += found
    return Posteriors(classes[0], classes[1], tuple(populations))


def _band_of(population: Population) -> tuple[object, ...]:
    """All that a deposit's signal depends on. Recoils from several sources have it in common."""
    return tuple(getattr(population, key) for key in Population.model_fields if key not in ("prior", "rate", "label"))


def _own(response: Response, events: PopulationLaw, at: _AtDeposits, energy: Floats) -> Posterior:
    prior, lines = response.prior, response.prior.lines()
    log_acceptance = at.log_pass(energy)
    log_likelihood = at.log_likelihood(np.concatenate([energy, lines.x]))
    log_weight = np.concatenate([prior.log_density_anywhere(energy), lines.y])
    logs = log_weight + (log_likelihood - events.log_evidence[0])
    return Posterior(energy, logs[: energy.size], log_acceptance, lines.x, logs[energy.size :])


def _mixed(populations: list[Posterior], log_shares: Floats) -> Posterior:
    """A class's posterior. Acceptances are weighted by the populations' densities, or their shares if all are 0."""
    densities = log_shares + [each.log_density for each in populations]
    weights = np.maximum(np.where(densities.max(axis=0) > -np.inf, densities, log_shares), LOG_ZERO)
    weights -= weights.max(axis=0)
    log_acceptance = log_sum(weights + [each.log_acceptance for each in populations]) - log_sum(weights)
    lines = merged_lines(
        np.concatenate([each.line_energy for each in populations]),
        np.concatenate(
            [each.log_line_probability + share for each, share in zip(populations, log_shares, strict=True)]
        ),
    )
    log_acceptance = np.where(log_acceptance > LOG_ZERO / 2, np.minimum(log_acceptance, 0.0), -np.inf)
    return Posterior(populations[0].energy, log_sum(densities), log_acceptance, lines.x, lines.y)


def _class_energies(
    scenario: Scenario, context: CutContext, role: str, at: list[_AtDeposits], cut: _Cut, points: int
) -> Floats:
    """The default energies of a class, covering each population that matters before or after the cut."""
    law, members = context.law(role), context.members[role]
    shown = np.zeros(1, dtype=np.intp)
    if len(members) > 1:
        passing = law.contributions(lambda part: part.log_pass(np.array([[cut[0]]]), cut[1]))[:, 0, 0]
        shown = np.flatnonzero((law.log_shares[:, 0] > -3 * _DEPTH) | (passing > passing.max() - _DEPTH))
    points = max(points // shown.size, min(points, 48))
    grids = [
        _default_energies(scenario, members[index].response, law.parts[index], at[index], points) for index in shown
    ]
    return np.unique(np.concatenate(grids))


def _default_energies(
    scenario: Scenario, response: Response, events: PopulationLaw, at: _AtDeposits, points: int
) -> Floats:
    prior, total = response.prior, np.array([scenario.total])
    sd = scenario.effective_noise.total_sd(total, response.yield_spread)
    panels = energy_panels(response, means_around(total, sd))
    energy = np.unique([panels.low, panels.high])
    if energy.size > 200:
        energy = energy[np.linspace(0, energy.size - 1, 200).astype(int)]
    if not response.knots.size:
        near = energy[_significant(at, energy, np.interp(energy, prior.lines().x, prior.lines().y))]
        margin = 0.25 * (near[-1] - near[0]) + 0.1 * near[-1]
        return np.linspace(max(near[0] - margin, near[0] / 2), near[-1] + margin, points)

    # Zoom in until the part that matters fills a good share of the grid.
    energy = np.interp(np.arange(0, energy.size - 0.9, 1 / max(64 // energy.size, 1)), np.arange(energy.size), energy)
    for _ in range(12):
        kept = np.flatnonzero(_significant(at, energy, prior.log_density_anywhere(energy)))
        low, high = energy[max(kept[0] - 1, 0)], energy[min(kept[-1] + 1, energy.size - 1)]
        if kept[-1] - kept[0] >= 8:
            break
        energy = np.linspace(low, high, 48)
    lines = prior.lines().x
    if lines.size:
        log_probability = prior.lines().y + at.log_likelihood(lines) - events.log_evidence[0]
        shown = lines[log_probability > -_DEPTH]
        low, high = np.min(shown * 0.98, initial=low), np.max(shown * 1.02, initial=high)
    knots = response.knots[(response.knots > low) & (response.knots < high)]
    return np.union1d(_spaced(scenario, low, high, points), knots if knots.size <= points else [])


def _spaced(scenario: Scenario, low: float, high: float, points: int) -> Floats:
    """About `points` even energies. Where each is slow, a step that is a power of two lets populations share them."""
    if not scenario.noise.costly or len(scenario.members()) == len(ROLES) or high <= low:
        return np.linspace(low, high, points)
    step = 2 ** np.round(np.log2((high - low) / (points - 1)))
    return np.clip(step * np.arange(np.floor(low / step), np.ceil(high / step) + 1), low, high)


def _significant(at: _AtDeposits, energy: Floats, log_prior: Floats) -> Mask:
    weight = at.log_likelihood(energy) + log_prior
    likely = weight >= weight.max() - _DEPTH
    passing = np.full_like(weight, -np.inf)
    passing[likely] = weight[likely] + at.log_pass(energy[likely])
    # An unlikely energy can matter only if its whole weight rivals what passes from the likely ones.
    rivals = ~likely & (weight > passing.max() - _DEPTH)
    if rivals.any():
        passing[rivals] = weight[rivals] + at.log_pass(energy[rivals])
    return np.asarray(likely | (passing > passing.max() - _DEPTH))
