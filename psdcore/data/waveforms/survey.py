"""What a run's first records say of all its pulses: their polarity, their rise, and the baseline's noise."""

from dataclasses import dataclass

import numpy as np

from ...errors import DataError
from ...model.fields import HUGE
from ...numerics.arrays import Floats, Indices, Mask
from ..readers.table import Array

LEAST_BASELINE = 4
"""The fewest samples that make a baseline."""
_CONSTANT_FRACTION = 0.5
# A pulse starts where the typical one reaches this share of its height.
_FOOT = 0.01
_ROUNDING_SD = 12**-0.5
_OFFSETS_PER_SAMPLE = 8


@dataclass(frozen=True)
class Survey:
    """What a run's pulses have in common. Times are in samples, and sample i lasts from i to i + 1."""

    sign: int
    noise: float
    """The sd of one sample."""
    lead: float
    """From a pulse's start to half its height."""
    rise: int
    """From a pulse's start to its peak."""
    start: float
    """The median start of a pulse within its record."""
    late_start: float
    """Nine pulses in ten start before this."""
    least_start: float
    """A pulse that starts earlier leaves too little baseline, or is not the one that the digitizer triggered on."""


def are_broken(samples: Array) -> Mask:
    """A mask of the rows with a sample that is NaN, or too large to be summed."""
    if samples.dtype.kind != "f":
        return np.zeros(len(samples), dtype=bool)
    return np.asarray(~(np.abs(samples).max(axis=1) < np.float64(HUGE)))


def half_height_times(upright: Array, peak: Indices, first: Indices | None = None, width: int = 0) -> Floats:
    """When each row last rose through half of its peak, to a part of a sample. NaN if it never did.

    Only `width` samples are searched, from each row's `first`; by default all are.
    """
    rows, last = np.arange(len(upright)), upright.shape[1] - 1
    before, top, after = (upright[rows, np.clip(peak + step, 0, last)].astype(float) for step in (-1, 0, 1))
    # A parabola's top depends less on where the samples fall than the highest sample does.
    least_bend = np.abs(after - before).clip(min=1e-300)
    bend = np.maximum(2 * top - before - after, least_bend)
    level = _CONSTANT_FRACTION * (top + (after - before) ** 2 / (8 * bend))
    columns = np.arange(last + 1)[None] if first is None else np.clip(first[:, None] + np.arange(width), 0, last)
    below = (upright[rows[:, None], columns] < level[:, None]) & (columns < peak[:, None])
    under = np.where(below, columns, -1).max(axis=1)
    low, high = upright[rows, under], upright[rows, np.minimum(under + 1, last)]
    return np.asarray(np.where(under >= 0, under + 0.5 + (level - low) / np.maximum(high - low, 1e-30), np.nan))


def surveyed(samples: Array) -> Survey:
    samples = samples[~are_broken(samples)].astype(float)
    length = samples.shape[1]
    samples -= np.median(samples[:, : max(3, length // 50)], axis=1, keepdims=True)
    if not samples.any():
        raise DataError("The records are flat, or not numbers, so they hold no pulses.")
    # The higher pulses decide, since some records may hold only noise.
    up, down = (
        np.sort(side)[len(side) // 2 : 1 + len(side) * 49 // 50].sum() for side in (samples.max(1), -samples.min(1))
    )
    sign = 1 if up >= down else -1
    upright = sign * samples
    heights = upright.max(axis=1)
    upright = upright[(heights >= np.median(heights)) & (heights > 0)]
    peak = upright.argmax(axis=1)
    half = half_height_times(upright, peak)
    if (found := np.isfinite(half)).mean() > 0.5:
        upright, peak, half = upright[found], peak[found], half[found]
        to_peak = float(np.median(peak + 0.5 - half))
        offsets = np.linspace(0, 6 * to_peak + 2, _OFFSETS_PER_SAMPLE * int(min(6 * to_peak + 2, 60)) + 1)
        earlier = np.take_along_axis(upright, np.maximum(half[:, None] - offsets, 0).astype(int), axis=1)
        quiet = np.median(earlier / upright.max(axis=1, keepdims=True), axis=0) < _FOOT
        lead = float(offsets[quiet.argmax() if quiet.any() else -1])
        early_start, start, late_start = np.quantile(half - lead, [0.1, 0.5, 0.9]).tolist()
        if start >= LEAST_BASELINE + 1:
            noise = float(np.median(samples[:, : max(int(0.8 * start), LEAST_BASELINE)].std(axis=1, ddof=1)))
            # A quiet baseline may never change by a whole count.
            noise = max(noise, 0.0 if (samples % 0.5).any() else _ROUNDING_SD)
            rise = int(np.ceil(lead + to_peak))
            least_start = max(start - 3 * (start - early_start) - 2 * rise - 2, start / 3, LEAST_BASELINE + 1)
            return Survey(sign, noise, lead, rise, start, late_start, least_start)
    raise DataError(
        f"The pulses start within the first {LEAST_BASELINE + 1} samples of their records, which leaves no baseline. "
        "Record with a longer pre-trigger. An array needs a row for each pulse."
    )
