"""Which energies give the scenario's total, and how often each passes the cut."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..errors import invalid
from ..model.mesh import energy_panels, means_around
from ..model.response import Response
from ..model.scenario import Scenario
from ..model.slices import Slice
from ..numerics.arrays import Floats, Mask
from .inputs import checked_count, checked_numbers

# The default energies cover the posterior, and its product with the acceptance, down to this log.
_DEPTH = 8.0


@dataclass(frozen=True, eq=False)
class Posterior:
    """One class against deposited energy, at the scenario's total."""

    energy: Floats
    log_density: Floats
    """Eqs. 14 and 30. Together with the lines it integrates to 1."""
    log_acceptance: Floats
    """The chance of passing the cut at each energy (Eqs. 11, 12, 28, 29)."""
    line_energy: Floats
    log_line_probability: Floats


@dataclass(frozen=True, eq=False)
class Posteriors:
    signal: Posterior
    background: Posterior


def posterior(scenario: Scenario, energies: ArrayLike | None = None, *, points: int = 200) -> Posteriors:
    """Each class's posterior, by default at energies that cover it and those from which it passes the cut."""
    given = None if energies is None else checked_numbers("energies", energies)
    if given is not None and given.min() < 0:
        raise invalid("energies", f"must be 0 or more, but one is {given.min():g}.")
    points = checked_count("points", points, 2)
    setting = scenario.setting(np.array([scenario.total]))
    cut = float(scenario.cut.thresholds(setting)[0]), float(setting.sign[0])
    results = []
    for response, events in zip(scenario.responses, (setting.signal, setting.background), strict=True):
        prior, lines = response.events.prior, response.events.prior.lines()
        energy = _default_energies(scenario, response, events, cut, points) if given is None else given
        log_acceptance = events.log_pass_at(energy, *cut)
        log_likelihood = events.log_likelihood_at(np.concatenate([energy, lines.x]))
        log_weight = np.concatenate([prior.log_density_anywhere(energy), lines.y])
        logs = log_weight + (log_likelihood - events.log_evidence[0])
        count = energy.size
        results.append(Posterior(energy, logs[:count], log_acceptance, lines.x, logs[count:]))
    return Posteriors(*results)


def _default_energies(
    scenario: Scenario, response: Response, events: Slice, cut: tuple[float, float], points: int
) -> Floats:
    prior, total = response.events.prior, np.array([scenario.total])
    sd = scenario.effective_noise.total_sd(total, response.events.yield_spread)
    panels = energy_panels(response, means_around(total, sd))
    energy = np.unique([panels.low, panels.high])
    if energy.size > 200:
        energy = energy[np.linspace(0, energy.size - 1, 200).astype(int)]
    if not response.knots.size:
        near = energy[_significant(events, energy, np.interp(energy, prior.lines().x, prior.lines().y), cut)]
        margin = 0.25 * (near[-1] - near[0]) + 0.1 * near[-1]
        return np.linspace(max(near[0] - margin, near[0] / 2), near[-1] + margin, points)

    # Zoom in until the part that matters fills a good share of the grid.
    energy = np.interp(np.arange(0, energy.size - 0.9, 1 / max(64 // energy.size, 1)), np.arange(energy.size), energy)
    for _ in range(12):
        kept = np.flatnonzero(_significant(events, energy, prior.log_density_anywhere(energy), cut))
        low, high = energy[max(kept[0] - 1, 0)], energy[min(kept[-1] + 1, energy.size - 1)]
        if kept[-1] - kept[0] >= 8:
            break
        energy = np.linspace(low, high, 48)
    lines = prior.lines().x
    if lines.size:
        log_probability = prior.lines().y + events.log_likelihood_at(lines) - events.log_evidence[0]
        shown = lines[log_probability > -_DEPTH]
        low, high = np.min(shown * 0.98, initial=low), np.max(shown * 1.02, initial=high)
    knots = response.knots[(response.knots > low) & (response.knots < high)]
    return np.union1d(np.linspace(low, high, points), knots if knots.size <= points else [])


def _significant(events: Slice, energy: Floats, log_prior: Floats, cut: tuple[float, float]) -> Mask:
    weight = events.log_likelihood_at(energy) + log_prior
    likely = weight >= weight.max() - _DEPTH
    passing = np.full_like(weight, -np.inf)
    passing[likely] = weight[likely] + events.log_pass_at(energy[likely], *cut)
    # An unlikely energy can matter only if its whole weight rivals what passes from the likely ones.
    rivals = ~likely & (weight > passing.max() - _DEPTH)
    if rivals.any():
        passing[rivals] = weight[rivals] + events.log_pass_at(energy[rivals], *cut)
    return np.asarray(likely | (passing > passing.max() - _DEPTH))
