"""The spectra of deposited energy that a scenario assumes."""

import numpy as np

import psdcore
from psdcore import Scenario

from ..text.words import axis_label
from .chart import Chart, Column, Series, decades, linear_axis, log_axis, stems
from .populations import styles

_MOST_LINES = 300


def priors(scenario: Scenario) -> Chart:
    spectra = psdcore.priors(scenario)
    energies = [part for each in spectra for part in (each.energy, each.line_energy)]
    x = linear_axis(axis_label("Deposited energy", scenario.units.energy), 0, *energies, parts=25)
    logs = [decades(part) for each in spectra for part in (each.log_density, each.log_line_probability)]
    y = log_axis("Share per unit of energy", *logs, depth=7)
    grid, series, columns = np.linspace(x.low, x.high, 200), list[Series](), []
    for each, style in zip(spectra, styles(scenario), strict=True):
        strongest = np.argsort(-each.log_line_probability)[:_MOST_LINES]
        along, up = stems(each.line_energy[strongest], -np.inf, decades(each.log_line_probability[strongest]))
        density = decades(each.log_density)
        # A prior ends at the axis, so that its edges show.
        curve = (
            np.concatenate([each.energy[:1], each.energy, each.energy[-1:]]),
            np.pad(density, int(density.size > 0), constant_values=-np.inf),
        )
        series.append(style.line(np.append(curve[0], [np.nan, *along]), np.append(curve[1], [np.nan, *up])))
        if density.size:
            values = np.interp(grid, each.energy, decades(np.maximum(each.log_density, -1e4)), np.nan, np.nan)
            columns.append(Column(style.label, values, True))
    has_lines = any(each.line_energy.size for each in spectra)
    caption = "A line's height is its share." * has_lines
    return Chart("The priors", x, y, tuple(series), (Column(x.label, grid), *columns), caption=caption)
