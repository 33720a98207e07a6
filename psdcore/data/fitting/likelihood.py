"""The binned Poisson likelihood of some bands, and its maximum.

Each band's number of events in each row is free, so the spectra need no shape. Those numbers are solved for row by
row, and damped Fisher scoring moves the bands. Unlike scipy's minimisers it can abandon a trial that gains too little.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import scipy  # Its slow submodules load on first use.
from scipy.special import xlogy

from ...numerics.arrays import Floats, Mask
from .band import Band, Linear, Profile
from .cells import SIGNAL, Cells
from .valley import valley_bounds

# Every bin also expects this many stray events, so that a lone outlier moves nothing.
STRAY_EVENTS = 1e-3
# A pseudo-count for every band in every row, which keeps its number of events above zero.
_PSEUDO_COUNT = 0.01
# The penalty on each event of a scattered population, which keeps it from fitting a band's fluctuations.
_SCATTER_COST = 0.01
# A bound is a steep penalty, which costs 1 in log likelihood at this distance.
_BOUND_SOFTNESS = 0.01


def _joined(parts: Sequence[Linear]) -> Linear:
    return Linear(
        scipy.linalg.block_diag(*(part.matrix for part in parts)), np.concatenate([part.offset for part in parts])
    )


class _Frame:
    """The parts of the likelihood that do not depend on the parameters."""

    def __init__(self, cells: Cells, bands: Sequence[Band]) -> None:
        self.designs = [band.design(cells.total) for band in bands]
        self.allowed: Mask = np.column_stack([cells.allows(index, band) for index, band in enumerate(bands)])
        self.costs = np.array([_SCATTER_COST * (band.kind == "scatter") for band in bands])
        self.blurs = [cells.blur(band) for band in bands]
        self.prior = _joined(
            [band.prior(steady=index != SIGNAL or not cells.has_signal) for index, band in enumerate(bands)]
        )
        self.prior_curvature = self.prior.matrix.T @ self.prior.matrix
        stacked = (
            zip(band.bounds(), valley_bounds(cells, bands, index), strict=True) for index, band in enumerate(bands)
        )
        matrix, offset = _joined([Linear(*map(np.concatenate, pairs)) for pairs in stacked])
        self.bounds = Linear(matrix / _BOUND_SOFTNESS, offset / _BOUND_SOFTNESS)
        self.splits = np.cumsum([band.values.size for band in bands])[:-1]


@dataclass(frozen=True, eq=False)
class Model:
    """K bands on R rows of B bins. The background's is the first, and the signal's, if there is one, the second."""

    cells: Cells
    bands: tuple[Band, ...]
    events: Floats
    """Shape (R, K)."""
    masses: Floats
    """Shape (R, K, B): how each band's events are shared among the bins."""
    expected: Floats
    log_likelihood: float
    """It includes the penalties of the priors and bounds, and is comparable between models on the same cells."""
    slopes: list[Floats]
    frame: _Frame
    converged: bool = False

    @classmethod
    def of(cls, cells: Cells, bands: Sequence[Band], events: Floats | None = None) -> Model:
        """The model of these bands. `events` holds starting numbers in each row for the first few of them."""
        start = np.repeat(cells.counts.sum(axis=1, keepdims=True) / len(bands) + 1, len(bands), axis=1)
        if events is not None:
            start[:, : events.shape[1]] = events
        return _evaluated(cells, tuple(bands), _Frame(cells, bands), start, rounds=5)

    def with_band(self, index: int, band: Band) -> Model:
        """The model with `band` in place of the one at `index`, or appended if `index` is past the last."""
        return Model.of(self.cells, (*self.bands[:index], band, *self.bands[index + 1 :]), self.events)

    def without_band(self, index: int) -> Model:
        bands = self.bands[:index] + self.bands[index + 1 :]
        return Model.of(self.cells, bands, np.delete(self.events, index, axis=1))

    @cached_property
    def values(self) -> Floats:
        return np.concatenate([band.values for band in self.bands])

    @property
    def counts(self) -> Floats:
        """`events`, with none where a band is not allowed."""
        return self.events * self.frame.allowed

    def expected_between(self, edges: Floats) -> Floats:
        """Shape (R, K, B): each band's events between other edges (R, B + 1)."""
        shapes = zip(self.bands, self.frame.blurs, strict=True)
        masses = [band.profile(self.cells.total).masses(edges, blur) for band, blur in shapes]
        return np.stack(masses, axis=1) * self.counts[..., None]

    def total_quantiles(self, weights: Floats, shares: list[float]) -> Floats:
        """Quantiles of the total, given a weight for each row of one run or of all runs."""
        edges = self.cells.total_edges
        cumulative = np.append(0, weights.reshape(-1, edges.size - 1).sum(axis=0).cumsum())
        return np.asarray(np.interp(np.multiply(shares, cumulative[-1]), cumulative, edges))

    def log_span(self, index: int) -> float:
        """The log of the ratio between the 90% and 10% quantiles of a band's totals."""
        return float(np.ptp(np.log(self.total_quantiles(self.counts[:, index], [0.1, 0.9]))))

    @property
    def places(self) -> list[slice]:
        """Where each band's parameters are in `values`."""
        return [slice(*ends) for ends in pairwise([0, *self.frame.splits, self.values.size])]

    def jacobian(self) -> Floats:
        """Shape (R, parameters, B): the slopes of the expected counts."""
        return np.concatenate(
            [
                (design * events[:, None, None]).transpose(0, 2, 1) @ slopes
                for design, events, slopes in zip(self.frame.designs, self.events.T, self.slopes, strict=True)
            ],
            axis=1,
        )

    def products(self, directions: Floats, weights: Floats) -> Floats:
        """Weighted inner products of changes (R, D, B) to the counts, with the rows' numbers of events profiled out."""
        weighted = self.masses * weights[:, None]
        own = weighted @ self.masses.transpose(0, 2, 1) + _diagonal(_PSEUDO_COUNT / self.events**2)
        shared = np.linalg.solve(np.linalg.cholesky(own), weighted @ directions.transpose(0, 2, 1))
        shared = shared.reshape(-1, directions.shape[1])
        flat = (directions * np.sqrt(weights)[:, None]).transpose(1, 0, 2).reshape(directions.shape[1], -1)
        return np.asarray(flat @ flat.T - shared.T @ shared)

    def profiled(self, products: Floats, count: int) -> Floats:
        """`products` of the later directions, once the first `count` parameters are free within their priors."""
        own = products[:count, :count] + self.frame.prior_curvature[:count, :count]
        return np.asarray(
            products[count:, count:] - products[count:, :count] @ np.linalg.solve(own, products[:count, count:])
        )

    def chi_square(self) -> tuple[float, Mask]:
        """χ² over the bins that expect at least 5 events, and which those are."""
        used = self.expected >= 5
        return float(((self.cells.counts - self.expected) ** 2 / self.expected)[used].sum()), used

    def information(self) -> Floats:
        """The Fisher information, with the priors and the active bounds."""
        matrix, offset = self.frame.bounds
        touched = matrix[matrix @ self.values > offset]
        return np.asarray(
            self.products(self.jacobian(), 1 / self.expected) + self.frame.prior_curvature + touched.T @ touched
        )

    def maximised(self, tolerance: float, steps: int, *, needed: float = -np.inf) -> Model:
        """Maximise until a step gains under `tolerance`, or until the log likelihood `needed` seems out of reach."""
        model, damping, counts = self, 1.0, self.cells.counts
        for _ in range(steps):
            jacobian, (matrix, offset) = model.jacobian(), model.frame.prior
            gradient = np.einsum("rpb,rb->p", jacobian, counts / model.expected - 1)
            gradient -= matrix.T @ (matrix @ model.values - offset)
            # Between the expected and the observed curvature, which is the larger where events are unexplained.
            weights = (1 + counts / model.expected) / (2 * model.expected)
            curvature = model.products(jacobian, weights) + model.frame.prior_curvature
            stiffness = np.diag(np.concatenate([band.typical_steps() for band in model.bands]) ** -2)
            while True:
                step, promised = model._bounded_step(gradient, curvature + damping * stiffness)
                trial = model._moved(step)
                gain = trial.log_likelihood - model.log_likelihood
                if gain > 0 or not promised > tolerance / 4:
                    break
                damping *= 6
            model = trial if gain > 0 else model
            if max(gain, promised) < tolerance:
                return replace(model, converged=True)
            if model.log_likelihood + 12 * max(gain, promised) < needed:
                break
            damping = max(damping * (0.25 if gain > 0.7 * promised else 1 if gain > 0.3 * promised else 3), 0.02)
        return model

    def _bounded_step(self, gradient: Floats, curvature: Floats) -> tuple[Floats, float]:
        """Newton's step, with the penalties of the bounds that it would cross, and its predicted gain."""
        matrix, offset = self.frame.bounds
        excess = matrix @ self.values - offset
        active, step = excess > 0, np.zeros_like(gradient)
        for _ in range(8):
            held = matrix[active]
            step = np.asarray(np.linalg.solve(curvature + held.T @ held, gradient - held.T @ excess[active]), float)
            if ((passed := excess + matrix @ step > 0) == active).all():
                break
            active = passed
        eased = (np.maximum(excess, 0) ** 2 - np.maximum(excess + matrix @ step, 0) ** 2).sum() / 2
        return step, abs(float(gradient @ step - step @ curvature @ step / 2 + eased))

    def _moved(self, step: Floats) -> Model:
        parts = zip(self.bands, np.split(self.values + step, self.frame.splits), strict=True)
        bands = tuple(replace(band, values=values) for band, values in parts)
        return _evaluated(self.cells, bands, self.frame, self.events, rounds=2)


def _diagonal(values: Floats) -> Floats:
    return values[..., None] * np.eye(values.shape[-1])


def _evaluated(cells: Cells, bands: tuple[Band, ...], frame: _Frame, events: Floats, rounds: int) -> Model:
    shapes = [
        Profile(design @ band.values).masses_and_slopes(cells.edges, blur)
        for band, design, blur in zip(bands, frame.designs, frame.blurs, strict=True)
    ]
    masses = np.stack([each for each, _ in shapes], axis=1) * frame.allowed[..., None]
    events = _best_events(cells.counts, masses, frame.costs, events, rounds)
    expected = (events[:, None] @ masses)[:, 0] + STRAY_EVENTS
    values = np.concatenate([band.values for band in bands])
    prior, excess = (matrix @ values - offset for matrix, offset in (frame.prior, frame.bounds))
    fit = (xlogy(cells.counts, expected) - expected).sum() + _PSEUDO_COUNT * np.log(events[frame.allowed]).sum()
    penalty = (prior @ prior + (np.maximum(excess, 0) ** 2).sum()) / 2 + (events @ frame.costs).sum()
    slopes = [each * allowed[:, None, None] for (_, each), allowed in zip(shapes, frame.allowed.T, strict=True)]
    return Model(cells, bands, events, masses, expected, float(fit - penalty), slopes, frame)


def _best_events(counts: Floats, masses: Floats, costs: Floats, events: Floats, rounds: int) -> Floats:
    """Fit each band's events in each row, alternating safe EM steps with Newton's, which are quicker in overlaps."""
    for turn in range(2 * rounds + 1):
        expected = (events[:, None] @ masses)[:, 0] + STRAY_EVENTS
        pull = (masses @ (counts / expected)[..., None])[..., 0] + _PSEUDO_COUNT / events
        if turn % 2 == 0:
            events = events * pull / (1 + costs)
            continue
        curvature = (masses * (counts / expected**2)[:, None]) @ masses.transpose(0, 2, 1)
        step = np.linalg.solve(curvature + _diagonal(_PSEUDO_COUNT / events**2), (pull - 1 - costs)[..., None])[..., 0]
        # One factor for the row, so that the step keeps its direction.
        events += step / np.maximum((step / (-0.9 * events)).max(axis=1, keepdims=True), 1)
    return events
