"""Which energies give the scenario's total, and how often each passes the cut."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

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
from ..scenario.context import ClassLaw, CutContext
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


class _Source(NamedTuple):
    response: Response
    events: PopulationLaw
    at: _AtDeposits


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
    return posteriors_in(scenario, context, float(scenario.cut.thresholds(context)[0]), given, points)


def posteriors_in(
    scenario: Scenario, context: CutContext, threshold: float, given: Floats | None, points: int
) -> Posteriors:
    cut, alike = (threshold, context.side), dict[object, _AtDeposits]()
    sources = {
        role: [
            _Source(member.response, law, alike.setdefault(_band_of(member.population), _AtDeposits(law, cut)))
            for member, law in zip(context.members[role], context.law(role).parts, strict=True)
        ]
        for role in ROLES
    }
    energies = (
        _class_energies(scenario, context, sources, cut, points) if given is None else dict.fromkeys(ROLES, given)
    )
    classes, populations = [], []
    for role in ROLES:
        found = [_own(each, energies[role]) for each in sources[role]]
        classes.append(_mixed(found, context.law(role).log_shares) if len(found) > 1 else found[0])
        populations += found
    return Posteriors(classes[0], classes[1], tuple(populations))


def _band_of(population: Population) -> tuple[object, ...]:
    """All that a deposit's signal depends on. Recoils from several sources have it in common."""
    return tuple(getattr(population, key) for key in Population.model_fields if key not in ("prior", "rate", "label"))


def _own(source: _Source, energy: Floats) -> Posterior:
    response, events, at = source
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
    scenario: Scenario, context: CutContext, sources: dict[str, list[_Source]], cut: _Cut, points: int
) -> dict[str, Floats]:
    """The default energies of each class, covering each population that matters before or after the cut."""
    shown = {role: _shown(context.law(role), sources[role], cut) for role in ROLES}
    counts = {role: max(points // len(shown[role]), min(points, 48)) for role in ROLES}

    def around(role: str, find: Callable[[_AtDeposits, Floats, Floats], Mask]) -> Floats:
        return np.unique(np.concatenate([_energies(scenario, each, find, counts[role]) for each in shown[role]]))

    if not scenario.noise.costly:
        return {role: around(role, _significant) for role in ROLES}
    # Each call for acceptances is slow. The likely energies usually hold the passing events too, and take one a band.
    likely = {role: around(role, _likely) for role in ROLES}
    for at in {each.at for role in ROLES for each in sources[role]}:
        asked = np.unique(
            np.concatenate([likely[role] for role in ROLES if any(one.at is at for one in sources[role])])
        )
        at.log_likelihood(asked)
        at.log_pass(asked)
    return {
        role: energy if all(_holds_passing(each, energy, cut) for each in shown[role]) else around(role, _significant)
        for role, energy in likely.items()
    }


def _shown(law: ClassLaw, sources: list[_Source], cut: _Cut) -> list[_Source]:
    if len(sources) == 1:
        return sources
    passing = law.contributions(lambda part: part.log_pass(np.array([[cut[0]]]), cut[1]))[:, 0, 0]
    return list(compress(sources, (law.log_shares[:, 0] > -3 * _DEPTH) | (passing > passing.max() - _DEPTH)))


def _holds_passing(source: _Source, energy: Floats, cut: _Cut) -> bool:
    """Whether nearly all of the population's events that pass come from these energies."""
    own, whole = _own(source, energy), source.events.log_pass(np.array([[cut[0]]]), cut[1])[0, 0]
    if whole == -np.inf:
        return True
    shares = np.exp(np.minimum(own.log_density + own.log_acceptance - whole, 700.0))
    # Pile-up is right only to 1%. An edge of a prior, or a gap between two populations, may add to the sum.
    return bool(abs(np.trapezoid(shares, energy) - 1) < (0.02 if source.events.pileup else 0.004))


def _energies(
    scenario: Scenario, source: _Source, find: Callable[[_AtDeposits, Floats, Floats], Mask], points: int
) -> Floats:
    """Energies across all that `find` picks, given their log prior."""
    response, events, at = source
    prior, total = response.prior, np.array([scenario.total])
    sd = scenario.effective_noise.total_sd(total, response.yield_spread)
    panels = energy_panels(response, means_around(total, sd))
    energy = np.unique([panels.low, panels.high])
    if energy.size > 200:
        energy = energy[np.linspace(0, energy.size - 1, 200).astype(int)]
    if not response.knots.size:
        near = energy[find(at, energy, np.interp(energy, prior.lines().x, prior.lines().y))]
        margin = 0.25 * (near[-1] - near[0]) + 0.1 * near[-1]
        return np.linspace(max(near[0] - margin, near[0] / 2), near[-1] + margin, points)

    # Zoom in until the part that matters fills a good share of the grid.
    energy = np.interp(np.arange(0, energy.size - 0.9, 1 / max(64 // energy.size, 1)), np.arange(energy.size), energy)
    for _ in range(12):
        kept = np.flatnonzero(find(at, energy, prior.log_density_anywhere(energy))).tolist()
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
    return np.asarray(np.clip(step * np.arange(np.floor(low / step), np.ceil(high / step) + 1), low, high))


def _likely(at: _AtDeposits, energy: Floats, log_prior: Floats) -> Mask:
    return _near_heaviest(at.log_likelihood(energy) + log_prior)


def _near_heaviest(log_weight: Floats) -> Mask:
    return np.asarray(log_weight >= log_weight.max() - _DEPTH)


def _significant(at: _AtDeposits, energy: Floats, log_prior: Floats) -> Mask:
    """The likely energies, and those from which events pass."""
    weight = at.log_likelihood(energy) + log_prior
    likely, passing = _near_heaviest(weight), np.full_like(weight, -np.inf)
    passing[likely] = weight[likely] + at.log_pass(energy[likely])
    # An unlikely energy can matter only if its whole weight rivals what passes from the likely ones.
    rivals = ~likely & (weight > passing.max() - _DEPTH)
    if rivals.any():
        passing[rivals] = weight[rivals] + at.log_pass(energy[rivals])
    return np.asarray(likely | (passing > passing.max() - _DEPTH))
