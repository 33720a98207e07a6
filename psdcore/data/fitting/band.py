"""One population's prompt fraction against the total, in the form that the engine evaluates.

A band is a normal core with shape parts. Its profile at a total is the core's mean and log sd, and then each
part's log odds against the core, its shift and its scale. Each of those is a spline, so the profile is linear in the
band's parameters.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy  # Its slow submodules load on first use.
from scipy.special import ndtr

from ...model.shape import overlap_with_core
from ...numerics.arrays import Floats, Indices

_ODDS_KNOTS = 4
_PART_SIZES = _ODDS_KNOTS, 2, 2
_LEAST_SCALE = 0.5
# A part is shifted by at most this many times the sum of its own sd and the core's.
_MAX_SHIFT_SD = 2.2


class Trace(NamedTuple):
    """A rough mean and standard deviation of a band at some totals."""

    total: Floats
    mean: Floats
    sd: Floats
    events: Floats


class Linear(NamedTuple):
    """The quantities matrix @ values − offset."""

    matrix: Floats
    offset: Floats


@cache
def _basis(size: int) -> Any:
    """A function from positions in [0, 1] to the values of `size` evenly spaced B-splines."""
    degree = min(size - 1, 3)
    return scipy.interpolate.BSpline(np.arange(-degree, size + 1) / (size - degree), np.eye(size), degree)


def normal_masses(edges: Floats, mean: Floats, sd: Floats) -> tuple[Floats, Floats, Floats]:
    """A normal distribution's mass in each bin, and its slopes in the mean and in the log of the sd."""
    z = np.clip((edges - mean[..., None]) / sd[..., None], -12, 12)
    height = np.exp(-0.5 * z * z) / np.sqrt(2 * np.pi)
    return np.diff(ndtr(z)), np.diff(height) / -sd[..., None], -np.diff(z * height)


@dataclass(frozen=True, eq=False)
class Band:
    kind: str
    """"band", "island", "scatter" or "floor"."""
    low: float
    """It has events at totals from `low` to `high`."""
    high: float
    sizes: tuple[int, ...]
    """How many parameters each quantity of the profile has."""
    values: Floats
    start: Floats
    """The starting values, on which the weak priors are centred."""

    @classmethod
    def along(cls, kind: str, trace: Trace, low: float, high: float) -> Band:
        """A band that follows `trace`, with as many spline knots as its events can constrain."""
        totals = np.geomspace(low, high, 40)
        core = [np.interp(np.log(totals), np.log(trace.total), each) for each in (trace.mean, np.log(trace.sd))]
        return cls._through(kind, totals, np.column_stack(core), trace.events.sum())

    def within(self, low: float, high: float, kind: str, events: float) -> Band:
        """This band, refitted over a narrower range of totals."""
        totals = np.geomspace(low, high, 40)
        return self._through(kind, totals, self.design(totals) @ self.values, events)

    @classmethod
    def _through(cls, kind: str, totals: Floats, quantities: Floats, events: float) -> Band:
        low, high = totals[[0, -1]].tolist()
        detail = (np.log10(max(events, 10)) - 2.2) * min(np.log(high / low), 4) / 2 * (kind in ("band", "island"))
        sizes = int(np.clip(round(2 + 1.6 * detail), 2, 11)), int(np.clip(round(2 + detail), 2, 7))
        sizes += _PART_SIZES * (quantities.shape[1] // len(_PART_SIZES))
        band = cls(kind, low, high, sizes, np.zeros(sum(sizes)), np.empty(0))
        design = band.design(totals).reshape(-1, sum(sizes))
        values = np.asarray(np.linalg.lstsq(design, quantities.ravel(), rcond=None)[0], dtype=float)
        return replace(band, values=values, start=values)

    @property
    def parts(self) -> int:
        return (len(self.sizes) - 2) // len(_PART_SIZES)

    @cached_property
    def blocks(self) -> list[Indices]:
        """Where each quantity's parameters are in `values`."""
        return np.split(np.arange(self.values.size), np.cumsum(self.sizes)[:-1])

    def part_blocks(self, part: int) -> list[Indices]:
        """Where a shape part's log odds, shift and scale are in `values`."""
        return self.blocks[2 + 3 * part : 5 + 3 * part]

    def with_part(self, weight: float, shift: float, scale: float) -> Band:
        more = np.repeat([np.log(weight / (1 - weight)), shift, scale], _PART_SIZES)
        values, start = np.append(self.values, more), np.append(self.start, more)
        return replace(self, sizes=self.sizes + _PART_SIZES, values=values, start=start)

    def without_part(self, part: int) -> Band:
        gone = np.concatenate(self.part_blocks(part))
        return replace(
            self, sizes=self.sizes[:-3], values=np.delete(self.values, gone), start=np.delete(self.start, gone)
        )

    def table_totals(self, rows: int) -> Floats:
        """The totals for a table of `rows` rows, spaced like the knots of the mean's spline."""
        fine = np.geomspace(self.low, self.high, 400)
        return np.interp(np.linspace(0, 1, rows), self._positions(fine)[0], fine)

    def _positions(self, totals: Floats) -> tuple[Floats, Floats]:
        """The totals as spline positions in [0, 1]: for the mean, and for the other quantities.

        Widths go as powers of the total, but means also bend at the top, as a detector saturates.
        """
        ratio, most = np.clip(totals, self.low, self.high) / self.low, self.high / self.low
        in_log = np.log(ratio) / np.log(most)
        return (in_log + (np.sqrt(ratio) - 1) / (np.sqrt(most) - 1)) / 2, in_log

    def design(self, totals: Floats) -> Floats:
        """The design matrix from the parameters to the profile's quantities. Shape (totals, quantities, parameters)."""
        of_mean, of_others = self._positions(totals)
        design = np.zeros((totals.size, len(self.sizes), self.values.size))
        for index, block in enumerate(self.blocks):
            design[:, index, block] = _basis(block.size)(of_others if index else of_mean)
        return design

    def profile(self, totals: Floats) -> Profile:
        return Profile(self.design(totals) @ self.values)

    def prior(self, *, steady: bool) -> Linear:
        """Penalty residuals that keep the splines smooth. They matter only where there are too few events.

        A `steady` band's parts vary less with the total, so that its tail is judged on all the run's events.
        """
        unit, is_floor, stiffness = np.eye(self.values.size), self.kind == "floor", 2.5 if steady else 1.0

        def bends(block: Indices, curvature: float) -> Floats:
            return np.asarray(np.diff(unit[block], 2, axis=0) * max(block.size - 3, 1) ** 1.5 / curvature)

        def slopes(block: Indices, rise: float) -> Floats:
            return np.diff(unit[block], axis=0) * (block.size - 1) / rise

        mean, log_sd = self.blocks[:2]
        smooth = [bends(mean, 0.4), bends(log_sd, 1.0), slopes(log_sd, 3.0)]
        # A floor is held in its place, so that its level in the valley is measured there.
        sds = np.repeat([0.001, 0.01] if is_floor else [1.0, 4.0], self.sizes[:2])
        for odds, shift, scale in map(self.part_blocks, range(self.parts)):
            width = self.start[scale].mean()
            typical = [4.0, 1 + 0.6 * abs(self.start[shift[0]]), 0.6 * width]
            typical = [0.7, 0.1 * width, 0.05 * width] if is_floor else typical
            changes = (
                bends(odds, 2.5),
                slopes(odds, 5.0),
                slopes(shift, 0.6 * typical[1]),
                slopes(scale, 0.6 * typical[2]),
            )
            smooth += [stiffness * each for each in changes]
            sds = np.append(sds, 3 * np.repeat(typical, _PART_SIZES))
        matrix = np.vstack([*smooth, unit / sds[:, None]])
        return Linear(matrix, np.append(np.zeros(len(matrix) - sds.size), self.start / sds))

    def bounds(self) -> Linear:
        """Constraints, each ≤ 0: no shape part is heavier than the core, much narrower, or a peak of its own."""
        design = self.design(np.geomspace(self.low, self.high, 4))
        odds, shifts, scales = design[:, 2::3], design[[0, -1], 3::3], design[[0, -1], 4::3]
        bounds = [(odds, 0.0)]
        if self.kind != "floor":
            bounds += [
                (-scales, -_LEAST_SCALE),
                *((side * shifts - _MAX_SHIFT_SD * scales, _MAX_SHIFT_SD) for side in (-1, 1)),
            ]
        matrices = [each.reshape(-1, self.values.size) for each, _ in bounds]
        return Linear(np.vstack(matrices), np.repeat([limit for _, limit in bounds], [len(each) for each in matrices]))

    def typical_steps(self) -> Floats:
        """A typical step for each parameter, over which the model stays nearly linear in it."""
        steps = [0.5 * np.exp(self.values[self.blocks[1]].mean()), 0.3]
        for _, _, scale in map(self.part_blocks, range(self.parts)):
            steps += [2.0, *(np.array([1.0, 0.5]) * max(self.values[scale].mean(), 0.1))]
        return np.repeat(np.array(steps), self.sizes)


class Profile:
    """A band at R totals. `weights`, `shifts` and `scales` have the shape (1 + parts, R), with the core first."""

    def __init__(self, quantities: Floats) -> None:
        self.mean, self.sd = quantities[:, 0], np.exp(np.clip(quantities[:, 1], -9, 1))
        whole = np.hstack([np.tile([0.0, 0.0, 1.0], (len(quantities), 1)), quantities[:, 2:]]).T
        odds = np.exp(np.clip(whole[0::3], -30, 30))
        self.weights, self.shifts, self.scales = odds / odds.sum(axis=0), whole[1::3], np.maximum(whole[2::3], 0.1)

    def moments(self) -> tuple[Floats, Floats]:
        """The mean and sd of the core with the parts that overlap it, as the figure of merit takes them."""
        weights = self.weights * overlap_with_core(self.shifts, self.scales)
        shift = np.average(self.shifts, axis=0, weights=weights)
        variance = np.average(self.scales**2 + (self.shifts - shift) ** 2, axis=0, weights=weights)
        return self.mean + self.sd * shift, self.sd * np.sqrt(variance)

    def normals(self, blur: Floats | float = 0.0) -> tuple[Floats, Floats]:
        """The mean and sd of the core and of each part. `blur` is the variance that a row's width adds."""
        return self.mean + self.sd * self.shifts, np.sqrt((self.sd * self.scales) ** 2 + blur)

    def masses(self, edges: Floats, blur: Floats | float = 0.0) -> Floats:
        """The share of the band's events in each bin, of shape (R, B), for edges of shape (R, B + 1)."""
        return np.asarray(np.einsum("cr,crb->rb", self.weights, normal_masses(edges, *self.normals(blur))[0]))

    def masses_and_slopes(self, edges: Floats, blur: Floats) -> tuple[Floats, Floats]:
        """`masses`, and their derivatives by the profile's quantities, of shape (R, quantities, B)."""
        mean, sd = self.normals(blur)
        each, by_mean, by_log_sd = (self.weights[..., None] * part for part in normal_masses(edges, mean, sd))
        by_log_sd *= (1 - blur / sd**2)[..., None]
        by_shift, masses = by_mean * self.sd[:, None], each.sum(axis=0)
        slopes = np.empty((len(edges), 3 * len(mean) - 1, masses.shape[1]))
        slopes[:, 0] = by_mean.sum(axis=0)
        slopes[:, 1] = (by_shift * self.shifts[..., None] + by_log_sd).sum(axis=0)
        of_parts = each - self.weights[..., None] * masses, by_shift, by_log_sd / self.scales[..., None]
        for index, part in enumerate(of_parts, 2):
            slopes[:, index::3] = part[1:].transpose(1, 0, 2)
        return masses, slopes
