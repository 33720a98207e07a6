"""How often a population fires each pair of prompt and total cells: its counts, carried through the sensor.

Each of the sensor's steps is a linear map with positive terms, so nothing cancels. A table's rows are totals and its
columns prompt counts, both in units of `stride`.
"""

import math
from functools import cached_property, lru_cache

import numpy as np

from ....model.response import Response
from ....numerics.arrays import LOG_ZERO, Floats, Indices, log, log_sum, slices
from ....numerics.products import floored_exp, log_product, log_running_sums
from .counts import count_rows
from .readout import aliasing
from .sensor import Sensor

_STRIP = 384
# Counts are left out if the sensor would make up the difference with a chance below this, in the log.
_SENSOR_DEPTH = 200.0


class CellTable:
    """`log_cells[j, i]` is the log probability of `totals[j]` cells, of which i · stride are prompt."""

    def __init__(self, response: Response, sensor: Sensor, stride: int, rows: Indices) -> None:
        self.sensor, self.stride, self._rows = sensor, stride, rows
        self.totals = stride * rows.astype(float)
        self._count_rows = rows if sensor.is_ideal else source_rows(sensor, stride, rows)
        self._counts = count_rows(response, stride, self._count_rows)
        self.log_cells = self._carried(self._counts.log_probability)
        if self._count_rows[0] and not sensor.is_ideal and self.log_cells.max(axis=1).min() < -_SENSOR_DEPTH / 2:
            # The prior hardly gives these totals, so the sensor may have made them from far fewer counts.
            self._count_rows = np.arange(rows[-1] + 1)
            self._counts = count_rows(response, stride, self._count_rows)
            self.log_cells = self._carried(self._counts.log_probability)
        self._tails: dict[tuple[str, bool], Floats] = {}

    def _carried(self, logs: Floats) -> Floats:
        return logs if self.sensor.is_ideal else forwards(logs, self.sensor, self.stride, self._rows)

    @cached_property
    def log_beyond(self) -> Floats | None:
        """The part of `log_cells` that comes from beyond the ends of a tabulated curve."""
        share = self._counts.share_beyond_tables
        # The floor keeps the maps quick, and is far below any share worth a note.
        return None if share is None else self._carried(self._counts.log_probability + np.log(np.maximum(share, 1e-30)))

    @cached_property
    def log_aliased(self) -> Floats:
        """Each cell times the relative error that skipping counts brings to a broad sum around it."""
        prompt = self.stride * np.arange(self.log_cells.shape[1], dtype=float)
        late = self.totals[:, None] - prompt
        counts = np.maximum(np.minimum(prompt, late) / 2, 0.0)
        return self.log_cells + np.log(aliasing(self.sensor.curvature(prompt, late), counts, self.stride))

    def log_tails(self, layer: str, *, above: bool) -> Floats:
        """Of `log_cells`, `log_beyond` or `log_aliased`: the sums from each column up, or of those before it."""
        if (layer, above) not in self._tails:
            logs = getattr(self, layer)
            self._tails[layer, above] = log_running_sums(logs[:, ::-1])[:, ::-1] if above else log_running_sums(logs)
        return self._tails[layer, above]

    @cached_property
    def row_moments(self) -> Floats:
        """Shape (4, rows): the log probability, the prompt cells' mean and variance, and the aliasing of those."""
        peak = self.log_cells.max(axis=1, initial=LOG_ZERO)
        weights = floored_exp(self.log_cells - peak[:, None])
        prompt = self.stride * np.arange(weights.shape[1], dtype=float)
        mass, first, second = (weights @ np.vander(prompt, 3, increasing=True)).T
        log_mass, mean = log(mass * self.stride) + peak, first / mass
        error = np.exp(log_sum(self.log_aliased, axis=1) - peak) / mass if self.stride > 1 else np.zeros_like(mass)
        return np.array([log_mass, mean, np.maximum(second / mass - mean**2, 0.0), error])


@lru_cache(maxsize=48)
def cell_table(response: Response, sensor: Sensor, stride: int, first: int, last: int, step: int) -> CellTable:
    return CellTable(response, sensor, stride, np.arange(first, last + 1, step))


def source_rows(sensor: Sensor, stride: int, rows: Indices) -> Indices:
    """The rows of counts from which these rows of cells can come."""
    cells = stride * float(rows[0])
    added = cells - float(sensor.primaries(cells))
    least = cells - added - math.sqrt(2 * _SENSOR_DEPTH * added) - _SENSOR_DEPTH / 2
    return np.arange(int(max(least, 0.0) // stride), rows[-1] + 1)


def forwards(log_counts: Floats, sensor: Sensor, stride: int, rows: Indices) -> Floats:
    """From consecutive rows of counts, which end where `rows` do, to those rows of cells."""
    source = np.arange(rows[-1] + 1 - len(log_counts), rows[-1] + 1)
    logs = _through_windows(log_counts, source, sensor, stride, backwards=False)
    if not sensor.afterpulse:
        return np.asarray(logs[rows - source[0]])
    possible = np.arange(logs.shape[1]) <= rows[:, None]
    step = sensor.log_afterpulses(stride * source, stride * rows) + math.log(stride)
    return np.where(possible, log_product(step.T, logs, possible), -np.inf)


def backwards(log_values: Floats, sensor: Sensor, stride: int, rows: Indices, source: Indices) -> Floats:
    """From values on `rows` of cells to their sums for each pair of counts, on the consecutive rows `source`."""
    possible = np.arange(log_values.shape[1]) <= source[:, None]
    if sensor.afterpulse:
        step = sensor.log_afterpulses(stride * source, stride * rows) + math.log(stride)
        logs = np.where(possible, log_product(step, log_values, possible & (2 * source >= rows[0])[:, None]), -np.inf)
        logs[2 * source < rows[0]] = -np.inf
    else:
        logs = np.full(possible.shape, -np.inf)
        logs[rows - source[0]] = log_values
    return _through_windows(logs, source, sensor, stride, backwards=True)


def _through_windows(logs: Floats, rows: Indices, sensor: Sensor, stride: int, *, backwards: bool) -> Floats:
    """Dark counts and cross-talk act on each window alone, so a strip of columns is one matrix product for each."""
    height = rows.size
    for dark, is_prompt in ((sensor.late_dark, False), (sensor.prompt_dark, True)):
        if not (sensor.crosstalk or dark):
            continue
        result = np.full_like(logs, -np.inf)
        for strip in slices(logs.shape[1], _STRIP):
            other = np.arange(logs.shape[1])[strip]
            own = np.arange(max(rows[0] - other[-1], 0), rows[-1] - other[0] + 1)[:, None]
            row = own + (other - rows[0])
            inside = (row >= 0) & (row < height)
            places = (row * logs.shape[1] + (own if is_prompt else other))[inside]
            given = np.full(row.shape, -np.inf)
            given[inside] = logs.take(places)
            step = sensor.log_avalanches(stride * own[:, 0], stride * own[:, 0], dark) + math.log(stride)
            result.put(places, log_product(step if backwards else step.T, given, inside)[inside])
        logs = result
    return logs
