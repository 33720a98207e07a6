"""Finds each record's first pulse, subtracts its baseline, times it by constant fraction, and integrates it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from ...numerics.arrays import Floats, Indices, Mask
from ..readers.table import Array
from .survey import LEAST_BASELINE, Survey, are_broken, half_height_times

# The first pulse is the first rise past both this many sd of the noise and this share of the record's height.
_TRIGGER_SD = 4.5
_TRIGGER_SHARE = 0.05


@dataclass(frozen=True, eq=False)
class Aligned:
    """A row for each record, and a column for each of the times that were asked for."""

    light: Array
    """The sum of the samples from the pulse's start up to each time."""
    later_rise: Array
    """The largest rise between the pulse's peak and each time."""
    height: Array
    """0 where there is no pulse, and NaN where a sample is no number."""
    extreme: Array
    """The most extreme raw sample, times the pulses' sign."""
    is_flat_topped: Mask
    room: Array
    """The samples from the start to the record's end; 0 if too few come before it."""
    baseline_samples: Array
    drift: Array
    """The baseline's later half minus its earlier half, scaled so that its variance is that of one sample in a sum."""

    def __getitem__(self, rows: Mask | Indices) -> Aligned:
        return Aligned(*(getattr(self, each.name)[rows] for each in fields(self)))

    @classmethod
    def joined(cls, parts: Sequence[Aligned]) -> Aligned:
        return cls(*(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(cls)))


def aligned(samples: Array, survey: Survey, times: Floats) -> Aligned:
    """Measure each record's first pulse. `times` increase, and are in samples from the pulse's start."""
    (count, length), rows = samples.shape, np.arange(len(samples))
    broken = are_broken(samples)
    upright = np.multiply(
        np.where(broken[:, None], 0, samples) if broken.any() else samples, survey.sign, dtype=np.float32
    )
    extreme = upright.max(axis=1)
    early = max(int(0.7 * survey.start), LEAST_BASELINE)
    rough = np.median(upright[:, : early : 1 + early // 16], axis=1)
    upright -= rough[:, None]

    level = np.maximum(_TRIGGER_SD * survey.noise, _TRIGGER_SHARE * (extreme - rough))
    trigger = (upright > level[:, None]).argmax(axis=1)
    window = np.minimum(trigger[:, None] + np.arange(survey.rise + survey.rise // 2 + 1), length - 1)
    peak = window[rows, upright[rows[:, None], window].argmax(axis=1)]
    height = np.where(upright[rows, trigger] > level, upright[rows, peak], 0)
    half = half_height_times(upright, peak, peak - 3 * survey.rise - 2, 3 * survey.rise + 2)
    start = np.nan_to_num(half - survey.lead, nan=0.0).clip(0, length)

    sums = np.zeros((count, length + 1), dtype=np.float32)
    np.cumsum(upright, axis=1, out=sums[:, 1:])
    # The last sample before the start may hold the foot of the pulse.
    before = np.maximum(start.astype(np.intp) - 1, 2)
    baseline, middle = sums[rows, before] / before, before // 2
    drift = (sums[rows, 2 * middle] - 2 * sums[rows, middle]) / np.sqrt(2 * middle)

    ends = np.minimum(start[:, None] + np.append(0.0, times), length)
    whole = np.minimum(ends.astype(np.intp), length - 1)
    light = sums[rows[:, None], whole] + (ends - whole) * upright[rows[:, None], whole] - baseline[:, None] * ends
    return Aligned(
        (light[:, 1:] - light[:, :1]).astype(np.float32),
        _later_rises(upright, peak, whole[:, 1:], survey.rise),
        np.where(broken, np.nan, height).astype(np.float32),
        extreme,
        _flat_topped(upright, peak, 10 * survey.noise),
        ((length - start) * (start >= survey.least_start)).astype(np.float32),
        before.astype(np.float32),
        drift.astype(np.float32),
    )


def _later_rises(upright: Array, peak: Indices, ends: Indices, width: int) -> Array:
    """The most that each row rises within `width` samples, from a sample between its peak and each of its `ends`."""
    count, length = upright.shape
    rises = np.zeros((count, length + 1), dtype=np.float32)
    np.subtract(upright[:, width:], upright[:, :-width], out=rises[:, : max(length - width, 0)])
    bounds = np.column_stack([peak, np.maximum(ends, peak[:, None])]) + (length + 1) * np.arange(count)[:, None]
    largest = np.maximum.reduceat(rises.ravel(), bounds.ravel()).reshape(bounds.shape)[:, :-1]
    return np.asarray(np.maximum.accumulate(np.maximum(largest, 0), axis=1))


def _flat_topped(upright: Array, peak: Indices, least_step: float) -> Mask:
    """Which pulses have three equal samples at the peak after a steep step, which shows clipping at any baseline."""
    around = np.take_along_axis(upright, np.clip(peak[:, None] + np.arange(-2, 3), 0, upright.shape[1] - 1), axis=1)
    top = around[:, 2]
    return np.asarray(
        (around[:, 3] == top) & (around[:, 4] == top) & (top - around[:, 0] > np.maximum(least_step, top / 5))
    )
