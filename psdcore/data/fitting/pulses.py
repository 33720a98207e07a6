"""Carries measured pulses into a fitted scenario, so that it predicts other gates too.

Each population gets its mean pulses at a few energies. An offset corrects their prompt fraction to the fitted
one, so at the fitted gates the bands stay as they were. Energy becomes the light of the whole pulse.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...errors import FitError
from ...model.curves import Points, TableCurve
from ...model.fields import rounded
from ...model.paths import ROLES
from ...model.population import Population
from ...model.priors.tabulated import TablePrior
from ...model.pulses import Gates, TabulatedPulse
from ...numerics.arrays import Floats, log_sum
from ...scenario.scenario import Scenario
from ..events import Events
from ..waveforms.measured import MeasuredPulses
from .likelihood import Model
from .membership import log_memberships
from .populations import FoundPopulation, members
from .tables import table

_MOST_TRACES = 3
_PULSES_IN_TRACE = 1000
_LEAST_PULSES = 20
_PULSES_IN_ROW = 200
_MOST_FAINTER_ROWS = 10
_EDGE_STRETCH = 1.25
_MOST_OFFSET = 0.499


def measured_pulses(runs: Sequence[Events]) -> MeasuredPulses | None:
    """The first run's pulses, if it came from waveforms. Raises if a pure run used other gates."""
    first, *others = (run.pulses for run in runs)
    for other in others:
        if first and other and (first.gates.prompt, first.gates.total) != (other.gates.prompt, other.gates.total):
            raise FitError("The two runs were integrated over different gates. Use the same for both.")
    return first


def fitted_gates(pulses: MeasuredPulses, populations: Sequence[FoundPopulation]) -> Gates:
    """The measured gates, with the offset variance scaled to widen the main bands as the real noise does.

    An error in the baseline moves both windows alike, and so partly cancels. The engine takes them as independent.
    """
    gates, fraction = pulses.gates, (populations[0].fraction + populations[1].fraction) / 2
    prompt, late = (1 - fraction) * gates.prompt, fraction * (gates.total - gates.prompt)
    uncancelled = (prompt - late) ** 2 / (prompt**2 + late**2)
    return gates.model_copy(update={"offset_variance": rounded(gates.offset_variance * uncancelled)})


def with_pulses(
    scenario: Scenario, model: Model, populations: Sequence[FoundPopulation], pulses: MeasuredPulses, gates: Gates
) -> Scenario:
    """The scenario with measured pulses. It was fitted with the baseline noise of `gates`, which now supply that."""
    low, high = model.cells.total_edges[[0, -1]]
    fainter, inside = _fainter_spectrum(pulses.total, low), (pulses.total >= low) & (pulses.total <= high)
    pulses = replace(pulses, light=pulses.light[inside], prompt=pulses.prompt[inside], total=pulses.total[inside])
    if inside.sum() < _LEAST_PULSES:
        raise FitError(f"Only {inside.sum()} pulses are whole and alone in the fitted range, too few for mean pulses.")
    logs = log_memberships(model, populations)(pulses.prompt / pulses.total, pulses.total)
    chances = np.exp(logs - log_sum(logs))
    changes: dict[str, Any] = {"gates": gates, "noise.prompt_variance": 0, "noise.late_variance": 0}
    for role in ROLES:
        indices = members(populations, role)
        # A population with too few pulses of its own takes its class's, or failing that the run's.
        stand_ins = chances[indices].sum(axis=0), np.ones(len(pulses.total))
        changes[role] = []
        for index, each in zip(indices, getattr(scenario, role), strict=True):
            own = next(weights for weights in (chances[index], *stand_ins) if weights.sum() >= _LEAST_PULSES)
            changes[role].append(_pulsed(each, _traces(pulses, own), _continued(each, fainter, low), gates))
    assert scenario.covariance is not None
    paths = [path.replace("prompt_fraction.y", "prompt_fraction.offset.y") for path in scenario.covariance.fields]
    changes["covariance"] = {"fields": paths, "matrix": scenario.covariance.matrix}
    return scenario.with_changes(changes)


def _traces(pulses: MeasuredPulses, chances: Floats) -> list[dict[str, Any]]:
    """The mean pulses of equal-sized groups of events, sorted by total, with weights that interpolate in energy."""
    order, count = pulses.total.argsort(), int(np.clip(chances.sum() // _PULSES_IN_TRACE, 1, _MOST_TRACES))
    group = np.empty(order.size, dtype=np.intp)
    group[order] = np.minimum(count * chances[order].cumsum() / chances.sum(), count - 1)
    weights = (group == np.arange(count)[:, None]) * chances
    means = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32) @ pulses.light
    energies = np.array([rounded(each) for each in means[:, -1].tolist()])
    if count > 1 and (np.diff(energies) <= 0).any():
        return _traces(pulses, chances * (_PULSES_IN_TRACE / chances.sum()))
    edges = np.append(0.0, pulses.times)
    time = [0.0, *(rounded(each, 5) for each in (edges[:-1] + edges[1:]) / 2), float(edges[-1])]
    traces = []
    for mean, own in zip(means.astype(float), np.eye(count), strict=True):
        heights = np.pad(np.diff(mean, prepend=0) / np.diff(edges) / mean[-1], 1, mode="edge")
        weight = table(energies, own, 1) if count > 1 else 1
        traces.append({"time": time, "height": [rounded(each) for each in heights], "weight": weight})
    return traces


def _fainter_spectrum(totals: Floats, low: float) -> Points:
    """The run's density of totals below the fitted range, divided by its number of events just inside the range."""
    below, within = totals[totals < low], int(((totals >= low) & (totals < _EDGE_STRETCH * low)).sum())
    if min(below.size, within) < _PULSES_IN_ROW:
        return Points(np.empty(0), np.empty(0))
    edges = np.linspace(np.quantile(below, 0.002), low, min(below.size // _PULSES_IN_ROW, _MOST_FAINTER_ROWS) + 1)
    density = np.histogram(below, edges)[0] / np.diff(edges) / within
    return Points(np.append(edges[0], (edges[:-1] + edges[1:]) / 2), np.append(density[0], density))


def _continued(population: Population, fainter: Points, low: float) -> tuple[Floats, Floats]:
    """A population's prior as totals and event densities, extended below the fitted range.

    Pulses too faint to be fitted still pile up. They take the mix of populations at the range's low end.
    """
    prior = population.prior
    assert isinstance(prior, TablePrior)
    totals = np.array(prior.energy)
    density = population.rate * np.exp(prior.log_density(totals))
    if not fainter.x.size or totals[0] >= low:
        return totals, density
    stretch, fitted = np.linspace(low, _EDGE_STRETCH * low, 50), totals > low
    within = np.trapezoid(np.interp(stretch, totals, density, 0, 0), stretch)
    return np.append(fainter.x, totals[fitted]), np.append(within * fainter.y, density[fitted])


def _pulsed(
    population: Population, traces: list[dict[str, Any]], prior: tuple[Floats, Floats], gates: Gates
) -> dict[str, Any]:
    pulse = TabulatedPulse.model_validate({"traces": traces})
    fitted, spread = population.prompt_fraction, population.fraction_spread
    assert isinstance(fitted, TableCurve)

    def energies(totals: Floats) -> Floats:
        """The whole light of the pulses that give these totals."""
        energy = totals
        for _ in range(4):
            energy = totals / pulse.gated(energy, gates)[0]
        return np.array([rounded(each, 7) for each in energy])

    rows, knots = energies(fitted.knots()), energies(prior[0])
    offsets = np.clip(fitted.y - pulse.gated(rows, gates)[1], -_MOST_OFFSET, _MOST_OFFSET)
    density = prior[1] * np.gradient(prior[0], knots)
    return {key: getattr(population, key) for key in ("shape", "label")} | {
        "rate": rounded(float(np.trapezoid(density, knots)), 5),
        "prompt_fraction": {"kind": "pulse_table", "traces": traces, "offset": table(rows, offsets, 4)},
        "fraction_spread": table(rows, np.array(spread.y), 4) if isinstance(spread, TableCurve) else spread,
        "prior": {"kind": "table", "energy": knots.tolist(), "density": [rounded(each) for each in density]},
    }
