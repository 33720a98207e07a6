"""The sensor's steps as linear maps between tables of counts and tables of cells.

All terms are positive, so nothing cancels. A table's rows are totals and its columns prompt counts, both in units of
`stride`. The quick maps work on plain numbers, and lose what lies below `LOG_FLOOR`. The deep ones work on logs.
"""

import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ....numerics.arrays import Floats, Indices, slices
from ....numerics.products import log_product
from .sensor import Sensor

LOG_FLOOR = -640.0
LOG_TRUSTED = -590.0
"""A log result of the quick maps that is above this has lost nothing to the floor."""
# Tables are scaled up, so that no product of an entry and a chance is a slow, subnormal number.
_LOG_SCALE = 650.0
_WIDEST_QUICK = 1300
_QUICK_STRIP, _DEEP_STRIP = 96, 384
# Counts are left out if the sensor would make up the difference with a chance below this, in the log.
_SENSOR_DEPTH = 200.0


def source_rows(sensor: Sensor, stride: int, rows: Indices, depth: float = _SENSOR_DEPTH) -> Indices:
    """The consecutive rows of counts from which these rows of cells can come."""
    cells = stride * float(rows[0])
    added = cells - float(sensor.primaries(cells))
    least = cells - added - math.sqrt(2 * depth * added) - depth / 2
    return np.arange(int(max(least, 0.0) // stride), rows[-1] + 1)


def forwards(log_counts: Floats, sensor: Sensor, stride: int, rows: Indices, *, deep: bool) -> Floats:
    """Map consecutive rows of counts, which end where `rows` do, through the sensor to those rows of cells."""
    source = np.arange(rows[-1] + 1 - len(log_counts), rows[-1] + 1)
    if not deep and rows[-1] < _WIDEST_QUICK:
        table = _quick_windows(_plain(log_counts, source), sensor, stride, backwards=False)
        if sensor.afterpulse:
            table = _quick_afterpulses(table, sensor, stride, backwards=False)
        return _logs(table, rows)
    logs = _deep_windows(log_counts, source, sensor, stride, backwards=False)
    if not sensor.afterpulse:
        return np.asarray(logs[rows - source[0]])
    possible = np.arange(logs.shape[1]) <= rows[:, None]
    step = sensor.log_afterpulses(stride * source, stride * rows) + math.log(stride)
    return np.where(possible, log_product(step.T, logs, possible), -np.inf)


def backwards(log_values: Floats, sensor: Sensor, stride: int, rows: Indices, source: Indices, *, deep: bool) -> Floats:
    """The transpose of `forwards`: from values on `rows` of cells to their means for the counts in rows `source`."""
    if not deep and rows[-1] < _WIDEST_QUICK:
        table = _plain(log_values, rows)
        if sensor.afterpulse:
            table = _quick_afterpulses(table, sensor, stride, backwards=True)
        return _logs(_quick_windows(table, sensor, stride, backwards=True), source)
    possible = np.arange(log_values.shape[1]) <= source[:, None]
    if sensor.afterpulse:
        possible &= (2 * source >= rows[0])[:, None]
        step = sensor.log_afterpulses(stride * source, stride * rows) + math.log(stride)
        logs = np.where(possible, log_product(step, log_values, possible), -np.inf)
    else:
        logs = np.full(possible.shape, -np.inf)
        logs[rows - source[0]] = log_values
    return _deep_windows(logs, source, sensor, stride, backwards=True)


def quick_totals(values: Floats, sensor: Sensor) -> Floats:
    """Turn values for each total number of cells into their means for each total primary count."""
    for dark, acts in ((None, sensor.afterpulse), (sensor.dark, sensor.crosstalk or sensor.dark)):
        values = _step(sensor, dark, 1, values.size) @ values if acts else values
    return values


def _windows(sensor: Sensor) -> Iterator[tuple[float, bool]]:
    """The dark counts of each window in which cells are added, and whether that is the prompt one."""
    for dark, is_prompt in ((sensor.late_dark, False), (sensor.prompt_dark, True)):
        if sensor.crosstalk or dark:
            yield dark, is_prompt


def _step(sensor: Sensor, dark: float | None, stride: int, size: int) -> Floats:
    """The transition matrix (before, after) of cross-talk and dark counts, or of afterpulses if `dark` is None."""
    kept = _kept_step(sensor.afterpulse if dark is None else sensor.crosstalk, dark, stride)
    chances = kept["largest"]
    if (known := len(chances)) < size:
        count = stride * np.arange(size + _QUICK_STRIP // 3)
        chances = np.pad(chances, (0, count.size - known))
        for part in slices(count.size - known, _QUICK_STRIP):
            after = count[known:][part]
            before = count[: after[-1] // stride + 1]
            logs = sensor.log_afterpulses(before, after) if dark is None else sensor.log_avalanches(before, after, dark)
            chances[: before.size, known:][:, part] = np.exp(np.maximum(logs, LOG_FLOOR)) * stride * (logs > LOG_FLOOR)
        kept["largest"] = chances
    return chances[:size, :size]


@lru_cache(maxsize=12)
def _kept_step(*_: float | None) -> dict[str, Floats]:
    return {"largest": np.empty((0, 0))}


def _plain(logs: Floats, rows: Indices) -> Floats:
    """Turn these rows of logs into a square table of scaled plain numbers, with zeros in the other rows."""
    table = np.zeros((logs.shape[1], logs.shape[1]))
    values = np.maximum(logs, LOG_FLOOR)
    values += _LOG_SCALE
    table[rows] = np.exp(values, out=values)
    table *= np.tri(len(table), dtype=bool)
    return table


def _logs(table: Floats, rows: Indices) -> Floats:
    """The logs of these rows of a scaled table. They are floored, so a sum of lost entries still shows as too small."""
    logs = table[rows]
    np.log(np.maximum(logs, math.exp(_LOG_SCALE + LOG_FLOOR), out=logs), out=logs)
    logs -= _LOG_SCALE
    np.copyto(logs, -np.inf, where=np.arange(len(table)) > rows[:, None])
    return np.asarray(logs)


def _quick_windows(table: Floats, sensor: Sensor, stride: int, *, backwards: bool) -> Floats:
    """Apply cross-talk and dark counts in place. Indexed by prompt and late count, each window is a matrix product."""
    size = len(table)
    by_window = np.zeros((size, size + 1))
    by_total = as_strided(by_window, (size, size), (by_window.itemsize, size * by_window.itemsize))
    by_total[:] = table
    for dark, is_prompt in _windows(sensor):
        step, own = _step(sensor, dark, stride, size), by_window[:, :size] if is_prompt else by_window[:, :size].T
        # Strips are taken in the order in which none needs one that is already done.
        for part in slices(size, _QUICK_STRIP)[:: 1 if backwards else -1]:
            others = size - part.start
            if backwards:
                own[part, :others] = step[part, part.start :] @ own[part.start :, :others]
            else:
                own[part, :others] = step[: part.stop, part].T @ own[: part.stop, :others]
    return np.asarray(np.multiply(by_total, np.tri(size, dtype=bool), out=table))


def _quick_afterpulses(table: Floats, sensor: Sensor, stride: int, *, backwards: bool) -> Floats:
    """Apply afterpulses in place. They change only the total, and at most double it."""
    size = len(table)
    step = _step(sensor, None, stride, size)
    for part in slices(size, _QUICK_STRIP)[:: 1 if backwards else -1]:
        near = slice(part.start, 2 * part.stop) if backwards else slice(part.start // 2, part.stop)
        table[part, : part.stop] = (step[part, near] if backwards else step[near, part].T) @ table[near, : part.stop]
    table *= np.tri(size, dtype=bool)
    return table


def _deep_windows(logs: Floats, rows: Indices, sensor: Sensor, stride: int, *, backwards: bool) -> Floats:
    """Apply cross-talk and dark counts in logs, by strips of the other window's counts, keeping only `rows`."""
    for dark, is_prompt in _windows(sensor):
        result = np.full_like(logs, -np.inf)
        for strip in slices(logs.shape[1], _DEEP_STRIP):
            other = np.arange(logs.shape[1])[strip]
            own = np.arange(max(rows[0] - other[-1], 0), rows[-1] - other[0] + 1)[:, None]
            row = own + (other - rows[0])
            inside = (row >= 0) & (row < rows.size)
            places = (row * logs.shape[1] + (own if is_prompt else other))[inside]
            given = np.full(row.shape, -np.inf)
            given[inside] = logs.take(places)
            step = sensor.log_avalanches(stride * own[:, 0], stride * own[:, 0], dark) + math.log(stride)
            result.put(places, log_product(step if backwards else step.T, given, inside)[inside])
        logs = result
    return logs
