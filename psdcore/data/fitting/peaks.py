"""The peaks that stand out in a histogram of the prompt fraction."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy  # Its slow submodules load on first use.

from ...numerics.arrays import FWHM_PER_SD, Floats
from .histogram import FRACTIONS, STEP, fraction_quantiles

# A peak must rise above the dip beside it by this many standard errors, and by this factor.
_SIGNIFICANT = 3.7
_LEAST_CONTRAST = 1.08


class Peak(NamedTuple):
    mean: float
    sd: float
    events: float


def peaks_of(counts: Floats, variances: Floats | None = None) -> list[Peak]:
    """The significant peaks, from the lowest fraction up. Give `variances` if a continuum was subtracted."""
    counts = np.concatenate([[0], counts[1:-1], [0]])
    if counts.sum() < 1:
        return []
    # The smoothing follows the tallest peak's width, which the first passes find.
    width = max(np.ptp(fraction_quantiles(np.maximum(counts, 0), [0.25, 0.75])) / 6, STEP)
    for _ in range(3):
        smooth = _smoothed(counts, width)
        width = max(0.5 * _peak_at(smooth, int(smooth.argmax()), 0, smooth.size, width).sd, STEP)
    smooth = np.maximum(_smoothed(counts, width), 0)
    noise = smooth if variances is None else _smoothed(variances, width)
    errors = np.sqrt(noise * STEP / (2 * np.sqrt(np.pi) * width))

    tops = np.flatnonzero((smooth[1:-1] > smooth[:-2]) & (smooth[1:-1] >= smooth[2:])) + 1
    kept: list[int] = []
    for top in tops[np.argsort(-smooth[tops])]:
        dips = [_dip(smooth, top, other) for other in kept] or [0]
        dip = max(dips, key=lambda each: smooth[each])
        rise, error = smooth[top] - smooth[dip], (errors[top] + errors[dip]) / np.sqrt(2)
        if rise > _SIGNIFICANT * max(error, errors[top]) and smooth[top] > _LEAST_CONTRAST * smooth[dip]:
            kept.append(int(top))
    if not kept:
        return []
    kept.sort()
    ends = [0, *(_dip(smooth, *pair) for pair in pairwise(kept)), smooth.size]
    peaks = []
    for top, (start, stop) in zip(kept, pairwise(ends), strict=True):
        peak = _peak_at(smooth, top, start, stop, width)
        # A lone peak may be far wider than the smoothing, and ragged. Its quartiles are steadier than its top.
        if peak.events < 500 and max(smooth[start], smooth[stop - 1]) < 0.1 * smooth[top]:
            own = np.pad(np.maximum(counts[start:stop], 0), (start, counts.size - stop))
            lower, middle, upper = fraction_quantiles(own, [0.25, 0.5, 0.75])
            peak = Peak(middle, max((upper - lower) / 1.349, STEP), peak.events)
        peaks.append(peak)
    return peaks


def _smoothed(counts: Floats, width: float) -> Floats:
    """Three running means are as good as a normal kernel, and cost the same at any width."""
    size = 2 * round(width / STEP) + 1
    for _ in range(3):
        counts = scipy.ndimage.uniform_filter1d(counts, size, mode="constant")
    return np.where(np.abs(counts) > 1e-9, counts, 0)


def _dip(smooth: Floats, one: int, other: int) -> int:
    first, last = sorted((one, other))
    return first + int(smooth[first : last + 1].argmin())


def _peak_at(smooth: Floats, top: int, start: int, stop: int, width: float) -> Peak:
    """The peak at `top`. Its width is taken from the steeper side, since a neighbour widens the other."""
    sides = smooth[start : top + 1][::-1], smooth[top:stop]
    halves = [np.argmax(low) for side in sides if (low := side < smooth[top] / 2).any()]
    smoothed_sd = 2 * STEP * (min(halves) if halves else (stop - start) / 2) / FWHM_PER_SD
    sd = np.sqrt(max(smoothed_sd**2 - width**2, smoothed_sd**2 / 4, STEP**2))
    return Peak(float(FRACTIONS[top]), float(sd), float(smooth[start:stop].sum()))
