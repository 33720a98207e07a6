"""From the fitted bands to a scenario that the ordinary engine evaluates."""

from typing import Any

import numpy as np

from ...analysis.scan import scan
from ...model.fields import rounded
from ...model.paths import ROLES
from ...numerics.arrays import Floats
from ...scenario.scenario import Scenario
from .likelihood import BandModel

_TABLE_ROWS = 16
_SPECTRUM_POINTS = 32


def table_totals(model: BandModel) -> Floats:
    totals = np.linspace(model.low**0.25, model.high**0.25, _TABLE_ROWS) ** 4
    return np.array([rounded(total, 5) for total in totals])


def _table(x: Floats, y: Floats, digits: int) -> dict[str, Any]:
    return {"kind": "table", "x": x.tolist(), "y": [rounded(value, digits) for value in y]}


def class_counts(model: BandModel) -> tuple[Floats, Floats]:
    """Shapes (2, R): each class's events in each row, and how many of those are outliers."""
    counts, outliers = np.zeros((2, 2, model.runs[0].binned.total.size))
    for index, run in enumerate(model.runs):
        number, share = run.counts.sum(axis=1), model.expected(index)[1]
        strays = number * model.floor(index, run.binned.total)[0]
        # The last run gives the background, outliers and all. A mixed run cannot tell whose they are.
        if index == len(model.runs) - 1:
            counts[1], outliers[1] = (number - strays) * (1 - share) + strays, strays
        if index == 0:
            outliers[0] = strays * (len(model.runs) > 1)
            counts[0] = (number - strays) * share + outliers[0]
    return counts, outliers


def _densities(model: BandModel) -> tuple[Floats, Floats, Floats]:
    """Totals, and there each class's events and outliers per unit of total."""
    edges = model.runs[0].binned.edges
    starts = np.arange(0, edges.size - 1, -(-(edges.size - 1) // _SPECTRUM_POINTS))
    bounds = edges[[*starts, -1]]
    counts, outliers = (np.add.reduceat(each, starts, axis=1) for each in class_counts(model))
    # A class that was not seen somewhere is rare there, not impossible.
    return (bounds[:-1] + bounds[1:]) / 2, np.maximum(counts, 0.3) / np.diff(bounds), outliers / np.diff(bounds)


def _conserving(model: BandModel, centres: Floats, densities: Floats) -> Floats:
    """Heights at the bins' centres whose straight connections hold each bin's events."""
    edges = [model.low]
    for centre in centres:
        edges.append(2 * centre - edges[-1])
    heights = densities
    for _ in range(8):
        at_edges = np.array([np.interp(edges, centres, each) for each in heights])
        heights = heights * (4 * densities / (at_edges[:, :-1] + 2 * heights + at_edges[:, 1:]))
    return np.asarray(np.maximum(heights, 0.05 * densities))


def scenario_of(model: BandModel, side: str, sharpening: Floats | float = 1.0) -> Scenario:
    """Light yield and yield factors are 1, so energy is in the total's unit: bands cannot tell them."""
    x, design = table_totals(model), model.design(table_totals(model))
    k, prompt, late = (rounded(value, 5) for value in model.values[model.noise] * model.noise_units())
    k = max(k, 1e-9 * model.low) if min(prompt, late) == 0 else k
    centres, densities, outliers = _densities(model)
    # The range's ends are cuts, not ends of the spectra, which therefore go on for a few sd.
    reach = 5 * np.sqrt(k * np.array([model.low, model.high]) + prompt + late)
    energy = [max(model.low - reach[0], 0.0), *centres, model.high + reach[1]]
    classes, heights = {}, _conserving(model, centres, densities) * sharpening
    for index, role in enumerate(ROLES):
        density = np.pad(heights[index], 1, mode="edge")
        prior = {"energy": [rounded(each, 6) for each in energy], "density": [rounded(each) for each in density]}
        events: dict[str, Any] = {
            "prompt_fraction": _table(x, design[0] @ model.values[model.means[index]], 6),
            "prior": {"kind": "table", **prior},
            "rate": rounded(np.trapezoid(density, energy), 5),
        }
        if model.values[model.spreads[index]].any():
            events["fraction_spread"] = _table(x, np.sqrt(design[1] @ model.values[model.spreads[index]]), 4)
        if outliers[index].any():
            _, centre, width = model.floor(index * (len(model.runs) - 1), x)
            share = np.minimum(np.interp(x, centres, outliers[index] / densities[index]), 0.5)
            events["outliers"] = {
                "probability": _table(x, share, 3),
                "centre": _table(x[::3], centre[::3], 4),
                "width": _table(x[::3], width[::3], 3),
            }
        classes[role] = events

    # The cut lies as many standard deviations from one band as from the other.
    (signal, signal_sd), (background, background_sd) = (
        (mean, np.sqrt(variance)) for mean, variance, _, _ in (model.band(index, x) for index in (0, 1))
    )
    cut = (signal * background_sd + background * signal_sd) / (signal_sd + background_sd)
    return Scenario.from_dict(
        {
            "total": rounded(float(np.interp(0.6, np.linspace(0, 1, x.size), x)), 2),
            "signal_side": side,
            "noise": {"kind": "gaussian", "variance_per_count": k, "prompt_variance": prompt, "late_variance": late},
            "cut": {"kind": "fraction", "fraction": _table(x, np.clip(cut, -1, 2), 4)},
            **classes,
        }
    )


def align_with_engine(model: BandModel, side: str, sharpening: Floats | float) -> Floats:
    """Make the fit's bands the engine's, which are mixed over each posterior and so differ a little.

    Returns the factors that undo, one step further, the smearing of the measured spectra.
    """
    centres, densities, _ = _densities(model)
    scenario = scenario_of(model, side, sharpening)
    totals = model.runs[0].binned.total
    result = scan(scenario, np.concatenate([totals, centres]))
    model.corrections = None
    shifts, factors, smeared = [], [], []
    for index, role in enumerate(ROLES):
        band, (mean, variance, _, _) = getattr(result, role), model.band(index, totals)
        shifts.append(band.mean[: totals.size] / totals - mean)
        factors.append((band.sd[: totals.size] / totals) ** 2 / variance)
        smeared.append(np.exp(band.log_total_density[totals.size :]) * scenario.expected_events(role))
    model.corrections = totals, np.array(shifts), np.array(factors)
    return np.asarray(np.clip(sharpening * _conserving(model, centres, densities) / smeared, 0.5, 2))


def uncertainties_of(model: BandModel, scenario: Scenario, inflation: float) -> dict[str, Any]:
    """The fit's covariance, carried to the scenario's own fields."""
    design, unit = model.design(table_totals(model)), np.eye(model.values.size)
    covariance = model.covariance() * inflation
    slopes, single = {}, []
    for key, index, scale in zip(
        ("variance_per_count", "prompt_variance", "late_variance"), model.noise, model.noise_units(), strict=True
    ):
        if model.free[index]:
            slopes[f"noise.{key}"] = unit[index] * scale
    for index, role in enumerate(ROLES):
        slopes |= {
            f"{role}.prompt_fraction.y.{row}": slope for row, slope in enumerate(design[0] @ unit[model.means[index]])
        }
        spreads = np.sqrt(design[1] @ model.values[model.spreads[index]])
        for row in np.flatnonzero(design[1] @ model.free[model.spreads[index]] > 0.5):
            slopes[f"{role}.fraction_spread.y.{row}"] = design[1][row] @ unit[model.spreads[index]] / (2 * spreads[row])
        if getattr(scenario, role)[0].outliers:
            block = model.floors[index * (len(model.runs) - 1)].reshape(3, -1)[0]
            sd = rounded(min(np.sqrt(np.median(covariance[block, block])), 0.4), 2)
            single.append({"field": f"{role}.outliers.probability", "sd": sd, "scale": "relative"})
    matrix = np.array(list(slopes.values()))
    matrix = matrix @ covariance @ matrix.T
    joint = {"fields": list(slopes), "matrix": [rounded(value, 5) for value in ((matrix + matrix.T) / 2).ravel()]}
    return {"covariance": joint, "uncertainties": single}
