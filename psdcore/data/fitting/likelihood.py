"""The binned likelihood of the prompt fraction given the total, and its maximum.

Each band is Gaussian, with a spline for its mean r and the engine's own form for its variance:
k r(1 − r)/x + ((1 − r)² v_p + r² v_l)/x² + s(x)². A run also has a broad floor of outliers. The signal's share
of each row is solved for separately, so the spectra need no shape.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import count
from typing import Any

import numpy as np
import scipy  # Its slow submodules load on first use.
from scipy.special import ndtr, xlogy

from ...analysis.progress import Progress
from ...numerics.arrays import Floats, Mask
from .histogram import FRACTION_EDGES, Histogram

_BAND_STEPS = np.array([-6, -4.7, -3.8, -3.1, *np.linspace(-2.5, 2.5, 9), 3.1, 3.8, 4.7, 6])
_SPREAD_KNOTS = 4
_FLOOR_KNOTS = 4
# This share of the outliers may lie anywhere, so that a few wild events do not set the width of the rest.
_STRAY = 0.02
# A term of the variance stays only if it is this many standard errors above zero.
_SIGNIFICANT = 3.0


@dataclass(eq=False)
class Run:
    binned: Histogram
    pure: float | None
    """The signal's share if that is known: 1 or 0."""
    edges: Floats = field(default_factory=lambda: np.empty(0))
    """Shape (R, B + 1): each row's edges in fraction."""
    counts: Floats = field(default_factory=lambda: np.empty(0))
    has_floor: bool = True


@cache
def _basis(size: int, degree: int) -> Any:
    """From positions in [0, 1] to the value of each B-spline."""
    knots = np.concatenate([[0.0] * degree, np.linspace(0, 1, size - degree + 1), [1.0] * degree])
    return scipy.interpolate.BSpline(knots, np.eye(size), degree)


def bin_masses(edges: Floats, mean: Floats, sd: Floats) -> tuple[Floats, Floats, Floats]:
    """A normal distribution's mass in each bin, and its slopes in the mean and in the log of the sd."""
    z = np.clip((edges - mean[:, None]) / sd[:, None], -38, 38)
    tail, height = ndtr(-np.abs(z)), np.exp(-0.5 * z * z) / np.sqrt(2 * np.pi)
    # Differences of the nearer tail keep their digits on both sides.
    mass = np.diff(np.where(z > 0, -tail, tail), axis=1) + np.diff((z > 0) * 1.0, axis=1)
    return mass, -np.diff(height, axis=1) / sd[:, None], -np.diff(z * height, axis=1)


class BandModel:
    """Bands are in the order signal, background. `values` holds all the parameters."""

    def __init__(self, runs: Sequence[Run], seeds: Sequence[tuple[Floats, Floats, Floats]]) -> None:
        """`seeds` gives each band's totals, means and standard deviations."""
        self.runs = runs
        self.low, self.high = runs[0].binned.edges[[0, -1]]
        self._pivot = float(np.sqrt(self.low * self.high))
        events = min(sum(run.binned.counts.sum() for run in runs), 1e6)
        size = int(np.clip(round(np.log10(events) + 0.6 * np.log(self.high / self.low) - 1), 4, 9))
        lengths = [size, size, 3, _SPREAD_KNOTS, _SPREAD_KNOTS] + [3 * _FLOOR_KNOTS] * len(runs)
        blocks = np.split(np.arange(sum(lengths)), np.cumsum(lengths)[:-1])
        self.means, self.noise, self.spreads, self.floors = blocks[:2], blocks[2], blocks[3:5], blocks[5:]
        self.values, self.free = np.zeros(sum(lengths)), np.ones(sum(lengths), dtype=bool)
        self.corrections: tuple[Floats, Floats, Floats] | None = None
        """Totals, and there each band's shift in mean and factor in variance, from the engine."""
        self._designs: dict[int, tuple[Floats, Floats, Floats]] = {}
        self._start(seeds)

    def _start(self, seeds: Sequence[tuple[Floats, Floats, Floats]]) -> None:
        grid = np.geomspace(self.low, self.high, 40)
        terms, targets = [], []
        for block, (total, mean, sd) in zip(self.means, seeds, strict=True):
            along = np.clip(np.interp(np.log(grid), np.log(total), mean), 0.02, 0.98)
            self.values[block] = np.clip(np.linalg.lstsq(self.design(grid)[0], along, rcond=None)[0], 0.01, 0.99)
            terms.append(np.column_stack([self._noise_terms(total, mean), np.ones_like(sd)]) / sd[:, None] ** 2)
            targets.append(np.ones_like(sd))
        *noise, spread = scipy.optimize.nnls(np.concatenate(terms), np.concatenate(targets))[0]
        self._typical = float(np.median(np.concatenate([sd for _, _, sd in seeds])) ** 2)
        self.values[self.noise] = np.add(noise, 0.02 * self._typical)
        self.values[np.concatenate(self.spreads)] = spread + 0.01 * self._typical
        centres = [np.median(mean) for _, mean, _ in seeds]
        self._gap = max(abs(centres[0] - centres[1]), 4 * np.sqrt(self._typical))
        knots = np.linspace(self.low**0.25, self.high**0.25, _FLOOR_KNOTS) ** 4
        (one, one_sd), (other, other_sd) = ([np.interp(knots, total, each) for each in band] for total, *band in seeds)
        spans = np.clip(np.maximum(np.abs(one - other), 2 * (one_sd + other_sd)), 1e-3, 1)
        for block in self.floors:
            self.values[block] = np.concatenate([np.full(_FLOOR_KNOTS, np.log(2e-3)), (one + other) / 2, np.log(spans)])
        self._first = self.values.copy()
        self.rebin()

    def design(self, total: Floats) -> tuple[Floats, Floats, Floats]:
        """The bases of the means, the spreads and the floor. The coordinate lies between a log and a root."""
        u = np.clip((total**0.25 - self.low**0.25) / (self.high**0.25 - self.low**0.25), 0, 1)
        return _basis(self.means[0].size, 3)(u), _basis(_SPREAD_KNOTS, 1)(u), _basis(_FLOOR_KNOTS, 1)(u)

    def _noise_terms(self, total: Floats, mean: Floats) -> Floats:
        scale = self._pivot / total
        return np.column_stack([mean * (1 - mean) * scale, ((1 - mean) * scale) ** 2, (mean * scale) ** 2])

    def noise_units(self) -> Floats:
        """From the noise parameters to k, v_p and v_l."""
        return np.asarray(self._pivot ** np.array([1.0, 2, 2]))

    def band(self, index: int, total: Floats, design: Any = None) -> tuple[Floats, Floats, Floats, Floats]:
        """A band's mean and variance as observed, and their slopes in the parameters."""
        of_mean, of_spread, _ = design or self.design(total)
        mean, (k, prompt, late) = of_mean @ self.values[self.means[index]], self.values[self.noise]
        terms, scale = self._noise_terms(total, mean), self._pivot / total
        variance = terms @ self.values[self.noise] + of_spread @ self.values[self.spreads[index]] + 1e-6 * self._typical
        mean_slope, variance_slope = np.zeros((2, total.size, self.values.size))
        mean_slope[:, self.means[index]] = of_mean
        through_mean = k * (1 - 2 * mean) * scale + 2 * scale**2 * (late * mean - prompt * (1 - mean))
        variance_slope[:, self.means[index]] = of_mean * through_mean[:, None]
        variance_slope[:, self.noise], variance_slope[:, self.spreads[index]] = terms, of_spread
        if self.corrections:
            totals, shifts, factors = self.corrections
            factor = np.interp(total, totals, factors[index])
            return (
                mean + np.interp(total, totals, shifts[index]),
                variance * factor,
                mean_slope,
                variance_slope * factor[:, None],
            )
        return mean, variance, mean_slope, variance_slope

    def floor(self, run: int, total: Floats, design: Any = None) -> tuple[Floats, Floats, Floats]:
        """The outliers' share of a run's events, and their centre and width."""
        log_share, centre, log_width = (
            self.values[self.floors[run]].reshape(3, -1) @ (design or self.design(total))[2].T
        )
        return np.exp(log_share) * self.runs[run].has_floor, centre, np.exp(log_width)

    def rebin(self) -> None:
        """Bins about half a standard deviation wide across each band, and wide ones beyond."""
        for run in self.runs:
            bands = [self.band(index, run.binned.total)[:2] for index in (0, 1)]
            edges = np.hstack([mean[:, None] + np.sqrt(variance)[:, None] * _BAND_STEPS for mean, variance in bands])
            low, high = edges.min(axis=1, keepdims=True), edges.max(axis=1, keepdims=True)
            outer = self._gap * np.array([0.4, 1, 2.5, np.inf])
            columns = FRACTION_EDGES.searchsorted(np.sort(np.hstack([edges, low - outer, high + outer]), axis=1))
            run.edges, run.counts = FRACTION_EDGES[columns], run.binned.regrouped(columns)
        self._designs = {index: self.design(run.binned.total) for index, run in enumerate(self.runs)}

    def expected(self, index: int) -> tuple[Floats, Floats, Floats]:
        """A run's expected counts (R, B), the signal's share of each row, and the counts' slopes (R, B, parameters)."""
        run, design = self.runs[index], self._designs[index]
        total, number = run.binned.total, run.counts.sum(axis=1, keepdims=True)
        bands = [self.band(band, total, design) for band in (0, 1)]
        # A sloping band is wider in a row than at one total.
        variances = [variance + (np.gradient(mean, total) * run.binned.total_sd) ** 2 for mean, variance, _, _ in bands]
        shapes = [
            bin_masses(run.edges, band[0], np.sqrt(variance)) for band, variance in zip(bands, variances, strict=True)
        ]
        outliers, centre, width = self.floor(index, total, design)
        broad = [(1 - _STRAY) * part for part in bin_masses(run.edges, centre, width)]
        broad[0] += _STRAY / run.counts.shape[1]
        inliers = 1 - outliers[:, None]
        base = inliers * shapes[1][0] + outliers[:, None] * broad[0] + 1e-12
        contrast = inliers * (shapes[0][0] - shapes[1][0])
        share = np.full_like(total, run.pure) if run.pure is not None else _best_share(run.counts, base, contrast)
        mass = np.maximum(base + share[:, None] * contrast, 1e-12)

        # Each count depends on the parameters through six numbers of its row.
        outer, inner = [], []
        for weight, (_, _, mean_slope, variance_slope), variance, shape in zip(
            (share, 1 - share), bands, variances, shapes, strict=True
        ):
            outer += [inliers * weight[:, None] * shape[1], inliers * (weight / (2 * variance))[:, None] * shape[2]]
            inner += [mean_slope, variance_slope]
        in_bands = shapes[1][0] + share[:, None] * (shapes[0][0] - shapes[1][0])
        outer += [outliers[:, None] * part for part in (broad[0] - in_bands, broad[1], broad[2])]
        floor_slopes = np.zeros((3, total.size, self.values.size))
        for slopes, block in zip(floor_slopes, self.floors[index].reshape(3, -1), strict=True):
            slopes[:, block] = design[2]
        by_row = np.stack(outer, axis=2)
        if run.pure is None:
            # The share moves with the parameters, and takes up what it can.
            weighted = contrast / mass * ((share > 1e-9) & (share < 1 - 1e-9))[:, None]
            taken = np.einsum("rb,rbk->rk", weighted, by_row) / ((weighted * contrast).sum(axis=1) + 1e-300)[:, None]
            by_row -= contrast[..., None] * taken[:, None]
        return number * mass + 1e-12, share, number[..., None] * by_row @ np.stack([*inner, *floor_slopes], axis=1)

    def _penalty(self) -> tuple[Floats, Floats]:
        """Weak priors as residuals and their slopes. They act only where there are no events to decide."""
        unit = np.eye(self.values.size)
        smooth = [np.diff(unit[block], 2, axis=0) / 0.08 for block in self.means]
        for block in self.floors:
            steps = zip(block.reshape(3, -1), (1.2, self._gap / 3, 0.5), strict=True)
            smooth += [np.diff(unit[part], axis=0) / step for part, step in steps]
        sds = np.full(self.values.size, 100 * self._typical)
        sds[np.concatenate(self.means)] = 0.5
        for block in self.floors:
            sds[block] = np.repeat([6.0, 2 * self._gap, 1.5], _FLOOR_KNOTS)
        matrix = np.vstack(smooth)
        return np.concatenate([matrix @ self.values, (self.values - self._first) / sds]), np.vstack(
            [matrix, np.diag(1 / sds)]
        )

    def deviance(self) -> float:
        return float(
            sum((_residuals(run.counts, self.expected(index)[0]) ** 2).sum() for index, run in enumerate(self.runs))
        )

    def maximise(self, progress: Progress, tolerance: float = 0.02) -> None:
        """Least squares on the deviance residuals, until a step gains under `tolerance` in log likelihood."""
        low, high = np.zeros(self.values.size), np.full(self.values.size, np.inf)
        low[np.concatenate(self.means)], high[np.concatenate(self.means)] = 0.002, 0.998
        for block in self.floors:
            # A floor is broad and spans the gap. Left free, it would become the shoulder of one band.
            _, middle, log_span = self._first[block].reshape(3, -1)
            low[block] = np.concatenate(
                [np.full(_FLOOR_KNOTS, np.log(1e-8)), middle - np.exp(log_span) / 10, log_span + np.log(0.6)]
            )
            high[block] = np.concatenate(
                [np.full(_FLOOR_KNOTS, np.log(0.4)), middle + np.exp(log_span) / 10, np.full(_FLOOR_KNOTS, 0.1)]
            )
        free, calls, latest_slopes = self.free, count(), np.empty(0)

        def jacobian(_: Floats) -> Floats:
            return latest_slopes

        def residuals(values: Floats) -> Floats:
            nonlocal latest_slopes
            progress(next(calls) / 30)
            self.values[free] = values
            parts = [self._penalty()]
            for index, run in enumerate(self.runs):
                expected, _, slopes = self.expected(index)
                each = _residuals(run.counts, expected)
                steep = np.divide(1 - run.counts / expected, each, out=expected**-0.5, where=np.abs(each) > 1e-5)
                parts.append((each.ravel(), (slopes * steep[..., None]).reshape(-1, free.size)))
            # The same sum of squares, gradient and curvature in far fewer rows make each step cheap.
            misses, slopes = (
                np.concatenate([part[0] for part in parts]),
                np.vstack([part[1] for part in parts])[:, free],
            )
            joined = np.column_stack([slopes, misses])
            scale = np.linalg.norm(joined, axis=0) + 1e-300
            packed = (
                np.linalg.cholesky((joined.T @ joined) / np.outer(scale, scale) + 1e-11 * np.eye(scale.size)).T * scale
            )
            latest_slopes = packed[:, :-1]
            return np.asarray(packed[:, -1])

        start = np.clip(self.values, low, high)[free]
        size = sum(np.count_nonzero(run.counts) for run in self.runs)
        self.values[free] = scipy.optimize.least_squares(
            residuals, start, jacobian, (low[free], high[free]), x_scale="jac",
            ftol=2 * tolerance / size, xtol=None, gtol=None, max_nfev=80,
        ).x  # fmt: skip

    def information(self) -> Floats:
        """Fisher's, with the rows' shares profiled out."""
        slopes = self._penalty()[1]
        information = slopes.T @ slopes
        for index in range(len(self.runs)):
            expected, _, slopes = self.expected(index)
            scaled = (slopes / np.sqrt(expected)[..., None]).reshape(-1, self.values.size)
            information += scaled.T @ scaled
        return np.asarray(information)

    def covariance(self) -> Floats:
        return _inverse(self.information(), self.free)

    def drop_unneeded_terms(self) -> None:
        """Set to zero, least significant first, the terms of the variance that the events do not call for."""
        information, terms = self.information(), np.concatenate([self.noise, *self.spreads])
        errors = np.zeros(self.values.size)
        while (terms := terms[self.free[terms]]).size > 1:
            covariance = _inverse(information, self.free)
            scores = self.values[terms] / np.sqrt(covariance[terms, terms])
            # Counting noise is always there, so its rivals go first.
            weakest = terms[np.argmin(scores + 1e3 * (terms == self.noise[0]) * (scores.min() < _SIGNIFICANT))]
            if self.values[weakest] > _SIGNIFICANT * np.sqrt(covariance[weakest, weakest]):
                break
            self.values -= covariance[weakest] * self.values[weakest] / covariance[weakest, weakest]
            self.values[weakest], self.free[weakest] = 0.0, False
            errors[weakest] = np.sqrt(covariance[weakest, weakest])
        self.values[terms] = np.maximum(self.values[terms], 1e-4 * self._typical)
        # A spread does not vanish where events are merely too few to show it.
        for block in self.spreads:
            if (kept := np.flatnonzero(self.free[block])).size:
                nearby = np.interp(np.arange(block.size), kept, self.values[block[kept]])
                self.values[block] = np.where(self.free[block], nearby, np.minimum(nearby, errors[block]))


def _inverse(information: Floats, free: Mask) -> Floats:
    part = information[np.ix_(free, free)]
    scale = np.outer(*[np.sqrt(part.diagonal())] * 2)
    covariance = np.zeros_like(information)
    covariance[np.ix_(free, free)] = np.linalg.inv(part / scale + 1e-12 * np.eye(len(part))) / scale
    return covariance


def _residuals(counts: Floats, expected: Floats) -> Floats:
    """Signed roots of the Poisson deviance, which rise with the expectation."""
    deviance = 2 * (expected - counts + xlogy(counts, counts / expected))
    return np.asarray(np.sign(expected - counts) * np.sqrt(np.maximum(deviance, 0)))


def _best_share(counts: Floats, base: Floats, contrast: Floats) -> Floats:
    """The log likelihood is concave in each row's share: Newton's method, kept inside a bracket."""
    low, high, share = np.zeros(len(counts)), np.ones(len(counts)), np.full(len(counts), 0.5)
    for _ in range(14):
        ratio = contrast / np.maximum(base + share[:, None] * contrast, 1e-12)
        slope, curvature = (counts * ratio).sum(axis=1), (counts * ratio**2).sum(axis=1) + 1e-300
        low, high = np.where(slope > 0, share, low), np.where(slope > 0, high, share)
        step = share + slope / curvature
        share = np.where(step < low, 0.9 * low + 0.1 * share, np.where(step > high, 0.9 * high + 0.1 * share, step))
    return share
