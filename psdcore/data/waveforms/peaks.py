"""Two normal peaks on a flat floor, fitted to many histograms at once."""

from typing import NamedTuple

import numpy as np

from ...numerics.arrays import Floats, figure_of_merit, log_normal
from ..readers.table import Array

_BINS = 64
_REACH_SD = 4.0
_FIRST_FLOOR = 0.01


class Peaks(NamedTuple):
    """Each array has the shape (2, histograms)."""

    share: Floats
    mean: Floats
    sd: Floats

    def merit(self) -> Floats:
        return figure_of_merit((self.mean[0], self.sd[0]), (self.mean[1], self.sd[1]))

    def merit_error(self, events: int) -> Floats:
        """The standard error of the figure of merit, valid if the peaks are well apart."""
        counts, widths = np.maximum(self.share * events, 1), self.sd.sum(axis=0)
        of_means = (self.sd**2 / counts).sum(axis=0) / np.maximum(np.diff(self.mean, axis=0)[0] ** 2, 1e-300)
        return np.asarray(self.merit() * np.sqrt(of_means + (self.sd**2 / (2 * counts)).sum(axis=0) / widths**2))


def _bins(start: Peaks) -> tuple[Floats, Floats]:
    low, high = (start.mean - _REACH_SD * start.sd).min(axis=0), (start.mean + _REACH_SD * start.sd).max(axis=0)
    return low, np.maximum(high - low, 1e-9) / _BINS


def fitted_peaks(prompts: Array, totals: Array, pairs: Array, start: Peaks, rounds: int = 25) -> Peaks:
    """Fit two peaks to the prompt fraction, for each of the `pairs` of a row of `prompts` and a row of `totals`."""
    low, width = _bins(start)
    counts, scaled = np.empty((len(pairs), _BINS), dtype=np.float32), np.empty(prompts.shape[1], dtype=np.float32)
    inverses, cells = 1 / np.maximum(totals, np.float32(1e-20)), np.empty(prompts.shape[1], dtype=np.intp)
    for index, (prompt, total) in enumerate(pairs.tolist()):
        np.multiply(prompts[prompt], inverses[total], out=scaled)
        scaled *= np.float32(1 / width[index])
        scaled += np.float32(1 - low[index] / width[index])
        # A bin at each end takes what lies outside.
        cells[:] = scaled.clip(0, _BINS + 1, out=scaled)
        counts[index] = np.bincount(cells, minlength=_BINS + 2)[1:-1]

    counts /= np.maximum(counts.sum(axis=1, keepdims=True), 1)
    centres = np.arange(_BINS, dtype=np.float32) + np.float32(0.5)
    powers = np.stack([np.ones_like(centres), centres - _BINS / 2, (centres - _BINS / 2) ** 2], axis=1)
    share, mean, variance = start.share, (start.mean - low) / width, np.maximum(start.sd / width, 0.5) ** 2
    floor = np.full(len(pairs), _FIRST_FLOOR)
    for _ in range(rounds):
        height, centre, slope = (
            each.astype(np.float32)[..., None]
            for each in (share / np.sqrt(2 * np.pi * variance), mean, -0.5 / variance)
        )
        each = height * np.exp(np.maximum(slope * (centres - centre) ** 2, -60))
        ratio = counts / (each.sum(axis=0) + (floor / _BINS).astype(np.float32)[:, None])
        share, first, second = np.moveaxis((each * ratio) @ powers, -1, 0).astype(float)
        share = np.maximum(share, 1e-9)
        mean, variance = first / share + _BINS / 2, np.maximum(second / share - (first / share) ** 2, 0.2)
        floor = np.maximum(1 - share.sum(axis=0), 1e-6)
    # Sheppard's correction takes off what the bins add.
    return Peaks(share, low + mean * width, np.sqrt(variance - 1 / 12) * width)


def split_in_two(fractions: Array) -> Peaks:
    """Starting peaks for each row: the two sides of the split that two normals describe best."""
    ordered = np.sort(fractions[:, :: 1 + fractions.shape[1] // 4000].astype(float), axis=1)
    ordered = ordered[:, (stray := ordered.shape[1] // 400) : ordered.shape[1] - stray]
    size = ordered.shape[1]
    below = np.arange(1, size)
    sums = (ordered - ordered.mean(axis=1, keepdims=True)).cumsum(axis=1)[:, :-1]
    # Scoring by the logs of the two sides' variances finds a small peak too, which their plain sum would miss.
    squares = ((ordered - ordered.mean(axis=1, keepdims=True)) ** 2).cumsum(axis=1)
    sizes = np.array([below, size - below])[:, None]
    means = np.array([sums, -sums]) / sizes
    variances = np.array([squares[:, :-1], squares[:, -1:] - squares[:, :-1]]) / sizes - means**2
    variances = np.maximum(variances, 1e-12)
    scores = (sizes * (np.log(variances) - 2 * np.log(sizes))).sum(axis=0)
    least = max(size // 100, 10)
    split, rows = least + scores[:, least:-least].argmin(axis=1), np.arange(len(ordered))
    share = sizes[:, 0, split] / size
    return Peaks(share, means[:, rows, split] + ordered.mean(axis=1), np.sqrt(variances[:, rows, split]))


def valley_depth(fractions: Array, peaks: Peaks) -> Floats:
    """For each row, the excess of events at the weaker peak over those in the valley, in Poisson sd.

    One skewed peak also fits as two, but has no valley.
    """
    places = peaks.mean[0] + np.linspace(0, 1, 21)[:, None] * (peaks.mean[1] - peaks.mean[0])
    heights = (peaks.share * np.exp(log_normal(places[:, None] - peaks.mean, peaks.sd**2))).sum(axis=1)
    valley = np.take_along_axis(places, heights.argmin(axis=0)[None], axis=0)
    reach = np.minimum(peaks.sd.max(axis=0), np.abs(np.diff(peaks.mean, axis=0)[0]) / 6)
    *at_peaks, between = (
        (np.abs(fractions - place[:, None]) < reach[:, None]).sum(axis=1) for place in (*peaks.mean, *valley)
    )
    fewer = np.minimum(*at_peaks)
    return np.asarray((fewer - between) / np.sqrt(np.maximum(fewer + between, 1)))
