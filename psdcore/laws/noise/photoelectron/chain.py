"""From the chances of sparse counts to the density of both charges on a grid, one step of the sensor at a time.

Each step acts on one window. It interpolates the logs to every count, and adds those up for its own few outputs.
Errors, in the log, are estimated at each interpolation and carried along.
"""

import math
from typing import NamedTuple

import numpy as np

from ....numerics.arrays import Floats, log_normal
from ....numerics.products import Banded
from ....numerics.sampled import LocalPolynomials
from ..counts.sparse import Precision, sparse_counts
from .grid import Grid
from .readout import Readout
from .sensor import Sensor

# Chances are held at no less than this, in the log. Both factors of a product are scaled by the inverse of its root,
# so that none is a slow, subnormal number. Exponentials are also quickest within 512 of 0.
_LOG_FLOOR, _LOG_SCALE = -600.0, 300.0
# The prompt cells' afterpulses are followed to this many sd above their mean, and this many more.
_AFTERPULSE_REACH_SD, _FURTHER_AFTERPULSES = 12.0, 30
# A window's charges are closer together than its counts by this factor, and reach this many sd below zero.
_CHARGE_SPACING, _BELOW_ZERO_SD = 0.8, 12.0

_Logs = tuple[Floats, Floats]
"""Log probabilities plus `_LOG_SCALE`, and their errors."""


class _Step(NamedTuple):
    """Scaled transition probabilities to each output."""

    from_counts: Banded
    from_intervals: Floats
    """Summed over the counts between neighbouring nodes."""


class Chain:
    """The sensor's and readout's steps for up to `most` cells in each window, on every `skip`-th sparse count."""

    def __init__(self, readout: Readout, sensor: Sensor, precision: Precision, most: int, skip: int) -> None:
        self._counts = counts = sparse_counts(most, precision, skip)
        nodes, count, points = counts.nodes, counts.every, counts.polynomials.points
        self._intervals, self._has_gaps = counts.polynomials.locate(count.astype(float))[0], np.diff(nodes)[:, None] > 1

        def fired(dark: float) -> list[_Step]:
            return [self._step(sensor.log_avalanches(count, nodes, dark))] if sensor.crosstalk or dark else []

        def read(baseline: float) -> tuple[LocalPolynomials, _Step, Floats]:
            charges = _charges(baseline, sensor.variance_per_cell + readout.per_count, most, skip * precision.spacing)
            step = self._step(log_normal(charges - count[:, None], readout.per_count * count[:, None] + baseline))
            return LocalPolynomials(charges, points), step, ripple(readout, baseline, charges)

        self._prompt_steps, self._late_steps = fired(sensor.prompt_dark), fired(sensor.late_dark)
        self._afterpulses = None
        if sensor.afterpulse:
            self._late_steps.append(self._step(sensor.log_afterpulses(count, nodes)))
            mean = sensor.afterpulse * most
            extra = np.arange(int(mean + _AFTERPULSE_REACH_SD * math.sqrt(mean)) + _FURTHER_AFTERPULSES)
            self._afterpulses = np.tile(_plain(sensor.log_afterpulses(nodes, nodes[:, None] + extra)).T[::-1], 2)
        self._prompt, self._prompt_readout, prompt_ripple = read(readout.prompt)
        self._late, self._late_readout, late_ripple = read(readout.late)
        self._ripples = late_ripple[:, None] + prompt_ripple

    def densities(self, log_counts: Floats) -> Grid:
        """The joint density of both charges, from the counts' log probabilities of shape (prompt, late)."""
        held = np.maximum(log_counts, _LOG_FLOOR) + _LOG_SCALE, np.zeros_like(log_counts)
        for step in self._prompt_steps:
            held = self._carried(held, step)
        held = _transposed(held)
        for step in self._late_steps:
            held = self._carried(held, step)
        if self._afterpulses is not None:
            held = self._with_prompt_afterpulses(held, self._afterpulses)
        logs, errors = self._carried(
            _transposed(self._carried(_transposed(held), self._prompt_readout)), self._late_readout
        )
        logs -= _LOG_SCALE
        errors += self._ripples + np.exp(np.clip(_LOG_FLOOR + 5 - logs, -50, 0))
        return Grid(self._prompt, self._late, logs, errors)

    def _step(self, log_chances: Floats) -> _Step:
        """From log transition probabilities of shape (counts, outputs)."""
        chances, starts = _plain(log_chances), self._intervals.searchsorted(np.arange(self._has_gaps.size))
        by_interval = np.add.reduceat(chances, starts)
        return _Step(Banded(chances.T, math.exp(_LOG_FLOOR + _LOG_SCALE + 1)), by_interval.T)

    def _at_every_count(self, held: _Logs) -> Floats:
        """The scaled chances, interpolated to every count along axis 0."""
        logs = self._counts.to_every @ held[0]
        return np.exp(logs.clip(_LOG_FLOOR + _LOG_SCALE, 5 + _LOG_SCALE, out=logs), out=logs)

    def _errors_between_nodes(self, held: _Logs) -> Floats:
        carried = np.maximum(held[1][1:], held[1][:-1])
        return np.maximum(carried, np.minimum(self._counts.polynomials.errors(held[0]), self._has_gaps))

    def _carried(self, held: _Logs, step: _Step) -> _Logs:
        """An output's error is the mean of the intervals' errors, weighted by about what each adds to it."""
        higher = np.maximum(held[0][1:], held[0][:-1])
        weights = np.exp(higher.clip(min=_LOG_FLOOR + _LOG_SCALE))
        errors = step.from_intervals @ (weights * self._errors_between_nodes(held)) / (step.from_intervals @ weights)
        return _logs(step.from_counts @ self._at_every_count(held)), errors

    def _with_prompt_afterpulses(self, held: _Logs, chances: Floats) -> _Logs:
        """Add the prompt cells' afterpulses to the late window.

        `chances` has a row for each number of afterpulses, largest first, and each prompt count's column twice.
        """
        values = self._at_every_count(held)
        values = np.hstack([values, values * self._errors_between_nodes(held)[self._intervals]])
        rows = (values[max(node + 1 - len(chances), 0) : node + 1] for node in self._counts.nodes.tolist())
        sums = np.array([np.einsum("jp,jp->p", each, chances[-len(each) :]) for each in rows])
        # The error from the terms that are left out is taken as ten times the last term kept.
        first, width = self._counts.nodes + 1 - len(chances), sums.shape[1] // 2
        sums[first > 0, width:] += 10 * values[first[first > 0], :width] * chances[0, :width]
        return _logs(sums[:, :width]), sums[:, width:] / (sums[:, :width] + 1)


def _logs(sums: Floats) -> Floats:
    """Sums of products of two scaled chances, as scaled logs. At their scale, 1 is the floor."""
    return np.log(sums + 1) - _LOG_SCALE


def ripple(readout: Readout, baseline: float, charges: Floats) -> Floats:
    """The relative amplitude of the single-cell peaks in a window's density, which the grid may not resolve."""
    cells = np.maximum(charges, 0.0)
    variance = 1 / (1 / (readout.per_count * cells + baseline) + 1 / (cells + 4))
    return np.asarray(4 * np.exp(-2 * np.pi**2 * np.minimum(variance, 9.0)))


def _charges(baseline: float, per_cell: float, top: float, spacing: float) -> Floats:
    """One window's grid of charges, finest near zero. Below zero the log density is nearly a parabola."""
    sd = math.sqrt(max(baseline, 0.25))
    charges = [-_BELOW_ZERO_SD * sd]
    while (last := charges[-1]) < top:
        widest = _CHARGE_SPACING * math.sqrt(sd * sd + per_cell * last) if last > 0 else math.inf
        charges.append(last + spacing * min(0.6 * sd + max(last / 6, -last / 4), widest))
    return np.array(charges)


def _transposed(held: _Logs) -> _Logs:
    return held[0].T.copy(), held[1].T


def _plain(logs: Floats) -> Floats:
    logs += _LOG_SCALE
    return np.exp(np.maximum(logs, _LOG_FLOOR + _LOG_SCALE, out=logs), out=logs)
