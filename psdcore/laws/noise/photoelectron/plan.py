"""The range and steps of each sum over cells: a first guess, refined where the sum's own terms show an error."""

import math
from dataclasses import dataclass

import numpy as np

from ....errors import AccuracyError
from ....model.response import Light, Response
from ....numerics.arrays import Floats, Indices, Mask
from ..counts.chances import log_count
from .lattice import Sums
from .maps import LOG_TRUSTED
from .readout import Readout, longest_step
from .sensor import Sensor

_MAX_CELLS = 12_000_000
# The relative errors allowed from skipping prompt counts, and late ones.
# A solved cut magnifies either, and late counts are cheap to add.
_MAX_ALIASING = np.array([[2e-8], [1e-9]])
# Counts are covered until the readout alone makes the rest this much smaller, in the log, than the result.
_MARGIN = 17.0
# A peak this many sd beyond the last count would still show in that count's term.
_SEEN_BEYOND_SD = 3.0
# That bound is loose for tiny results. Past these values of −log, for a tail and for its total's density, it is enough
# that the terms at the edges have died out.
_DEEP_TAIL, _DEEP = 64.0, 180.0
_USUAL_LOG_EVIDENCE = -12.0
_NEGLIGIBLE_EDGE = -19.0
_LONGEST_STEP = 32
# Dark counts may lie this many sd above their mean, and leave that much less of the total to the light.
_LIGHT_REACH_SD = 6.0


@dataclass(frozen=True, eq=False)
class Plan:
    """The ranges and steps of many sums over cells. Each array has one entry for each sum."""

    total: Floats
    stride: Indices
    """The step between prompt counts."""
    step: Indices
    """The step between totals of cells: a multiple of the stride."""
    low: Floats
    high: Floats
    reach_sd: Floats
    """How many sd short of the cut a Gaussian's mean may lie and still be included."""
    deepest: Floats
    """The value of −log(result) past which the range of counts is widened no further."""
    is_deep: Mask
    """Whether the result is too small for the sensor's quick maps."""
    is_pulled: Mask
    """Whether the prior is so far from the total that the counts lie between the two."""

    def __getitem__(self, index: Indices | Mask) -> Plan:
        return Plan(*(values[index] for values in vars(self).values()))

    def updated(self, index: Indices, some: Plan) -> Plan:
        whole = self[np.arange(self.total.size)]
        for key, values in vars(whole).items():
            values[index] = getattr(some, key)
        return whole

    def refined(self, readout: Readout, sensor: Sensor, sums: Sums) -> tuple[Plan, Mask]:
        """A better plan, and which sums need it."""
        reach = reach_for(np.minimum(_MARGIN - sums.logs, self.deepest))
        lost = (sums.logs < LOG_TRUSTED) & ~self.is_deep & (not sensor.is_ideal)
        least, most = np.where(self.is_pulled, [self.low, self.high], readout.counts_near(self.total, reach))
        alive = (sums.log_edge_shares > _NEGLIGIBLE_EDGE) & ~lost
        alive[0] &= self.low > 0
        cut_short = alive.any(axis=0)
        coarse = (sums.aliasing > _MAX_ALIASING) & ~cut_short & ~lost
        wrong = (
            lost | cut_short | coarse.any(axis=0) | (least < self.low) | (most > self.high) | (reach > self.reach_sd)
        )
        if not wrong.any():
            return self, wrong
        step = np.maximum(np.where(coarse[1], self.step // 2, self.step), 1)
        stride = np.where(coarse[0], self.stride // 2, self.stride)
        stride = stride.clip(1, step)
        # An edge that only just shows needs little more.
        growth = (self.high - self.low) * np.where(sums.log_edge_shares > _NEGLIGIBLE_EDGE + 8, 0.5, 0.1) * alive
        low, high = np.minimum(least, self.low - growth[0]), np.maximum(most, self.high + growth[1])
        reach = np.maximum(reach, self.reach_sd * (1 + alive[2] / 2))
        return Plan(
            self.total,
            stride,
            step,
            np.maximum(low, 0.0),
            high,
            reach,
            self.deepest,
            self.is_deep | lost,
            self.is_pulled,
        ), wrong


def reach_for(depth: Floats) -> Floats:
    """The distance in readout sd at which its log density is down by `depth`, less `_SEEN_BEYOND_SD`; at least 7."""
    return np.asarray(np.maximum(np.sqrt(2 * np.clip(depth, 0.0, _DEEP)) - _SEEN_BEYOND_SD, 7.0))


def first_plan(
    readout: Readout, sensor: Sensor, response: Response, total: Floats, chance: Floats, log_evidence: Floats,
    charge: Floats, sign: float,
) -> Plan:  # fmt: skip
    """A first plan, from a Gaussian approximation with the prompt fraction `chance`. All of it is checked afterwards.

    `log_evidence` is NaN where it is not yet known.
    """
    size = np.maximum(total, 1.0)
    counting = size * chance * (1 - chance) / (1 - sensor.crosstalk) ** 2
    variance = counting * (1 + readout.per_count) + (1 - chance) ** 2 * readout.prompt + chance**2 * readout.late
    offset = charge - chance * total
    offset = np.where(sign * offset >= 0, offset, 0.0)
    known = ~np.isnan(log_evidence)
    deepest = np.where(known, _DEEP_TAIL - log_evidence, _DEEP)
    depth = np.minimum(_MARGIN + 4 + 0.5 * offset**2 / variance, _DEEP_TAIL)
    reach = reach_for(depth - np.where(known, log_evidence, _USUAL_LOG_EVIDENCE))
    low, high = readout.counts_near(total, reach)

    pulled, centre = np.zeros(total.size, dtype=bool), total.copy()
    least, most = (sensor.gain * (mean + sensor.dark) for mean in response.mean_range)
    for index in np.flatnonzero((least > high) | (most < low)):
        best = _likeliest_count(readout, sensor, response, total[index], least if least > high[index] else most)
        if not low[index] <= best <= high[index]:
            pulled[index], centre[index], offset[index], margin = True, best, 0.0, 8 * math.sqrt(best) + 8
            low[index], high[index] = max(best - margin, 0.0), best + margin

    # The readout's noise takes its share of the way to the cut, and the counts go the rest.
    moved = offset * counting / variance
    fewest = np.maximum([chance * centre + moved, (1 - chance) * centre - moved], 0.0)
    fewest = np.maximum(fewest - 1.2 * np.sqrt(fewest), 0.0)
    curvature = readout.curvature(fewest, fewest, np.array([[readout.prompt], [readout.late]]))
    stride, step = longest_step(curvature, fewest, _MAX_ALIASING / 2, _LONGEST_STEP)
    if not sensor.is_ideal:
        lit = fewest * _least_lit_shares(sensor, response, centre, chance)
        narrowest = sensor.effective_count(fewest[0], fewest[1], lit.min(axis=0))[None]
        stride = np.minimum(stride, longest_step(0 * narrowest, narrowest, _MAX_ALIASING[:1] / 2, _LONGEST_STEP)[0])
    # A prior far from the total narrows the sensor's steps by more than their check allows for.
    plain = (least > 1.2 * centre) & (not sensor.is_ideal)
    return Plan(
        total,
        np.where(plain, 1, np.minimum(stride, step)),
        step,
        low,
        high,
        reach,
        deepest,
        np.zeros_like(pulled),
        pulled,
    )


def _least_lit_shares(sensor: Sensor, response: Response, cells: Floats, chance: Floats) -> Floats:
    """Shape (2, Q): the least share of each window's cells that comes from light. A stride skips only those counts."""
    light = np.clip(sensor.primaries(cells), 1e-9, max(response.mean_range[1], 1e-9))
    dark, prompt = np.array([[sensor.prompt_dark], [sensor.late_dark]]), chance * (1 + sensor.afterpulse)
    lit = np.maximum(np.array([prompt, 1 - prompt]) * (light + sensor.dark) - dark, 0.0)
    lit *= np.maximum(1 - _LIGHT_REACH_SD * np.sqrt(sensor.dark) / light, 0.0)
    return np.asarray(1 - dark / (lit + dark + 1e-300))


def _likeliest_count(readout: Readout, sensor: Sensor, response: Response, total: float, mean: float) -> float:
    """Roughly the likeliest number of cells, given this total and light whose mean total is `mean`."""
    count = np.round(np.geomspace(max(total, 1.0), max(mean, 1.0), 400))
    light = Light(np.array([mean / sensor.gain]), np.zeros(1), None, response.yield_spread)
    log_cells = log_count(count / sensor.gain, light) * (1 - sensor.crosstalk)
    return float(count[(log_cells + readout.log_total(total, count)).argmax()])


def rows_between(low: float, high: float, stride: int, step: int) -> tuple[int, int, int]:
    """The first and the last of a table's rows and their spacing, all in strides."""
    first, last = int(low // step) * step // stride, (int(high // step) + 1) * step // stride
    if ((last - first) * stride // step + 1) * (last + 1) > _MAX_CELLS:
        raise too_many_counts()
    return first, last, step // stride


def too_many_counts() -> AccuracyError:
    return AccuracyError(
        "The photoelectron model would need too many counts here: the cut or the prior is very far from "
        "the total, or the noise is very large. Use Gaussian noise."
    )
