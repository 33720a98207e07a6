"""How often piled-up events fire each pair of prompt and late cells."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np
from scipy.special import ndtr

from ...model.response import Light
from ...numerics.arrays import LOG_ZERO, Floats, Indices, log_sum
from ..noise.photoelectron import Photoelectron
from ..noise.photoelectron.factors import CountFactors
from ..noise.photoelectron.maps import LOG_TRUSTED, forwards, source_rows
from ..noise.poisson import log_count
from .law import likeliest
from .nodes import ranges
from .sums import Sums

BLOCK = 64
"""Rows of counts are computed and kept in blocks of this many."""
_STRIDE_SD = 1.35
# A stride takes over from the one before it along a normal step, of this sd and this reach, in strides.
_BLEND_SD, _BLEND_REACH = 1.1, 4.0


@dataclass(frozen=True, eq=False)
class Cells:
    rows: Indices
    """Consecutive numbers of cells in both windows together."""
    log_rows: Floats
    """The chance of each."""
    count: Indices
    """This and the rest are of the pairs that a sum needs, in the order of this row of theirs."""
    prompt: Indices
    log_step: Floats
    """How many pairs each stands for."""
    log_chance: Floats
    lateness: Floats


def cells_between(noise: Photoelectron, sums: Sums, first: int, stop: int) -> Cells:
    """With at least these rows. Of the tables that start at 0, the largest serves all."""
    if first:
        return _shared_cells(noise, sums, first, stop)
    kept = _largest(sums)
    cells = kept.get("table")
    if cells is None or cells.rows.size < stop:
        cells = kept["table"] = _cells(noise, sums, 0, stop)
    return cells


@lru_cache(maxsize=16)
def _largest(_: Sums) -> dict[str, Cells]:
    return {}


def _cells(noise: Photoelectron, sums: Sums, first: int, stop: int) -> Cells:
    sensor, rows = noise.sensor, np.arange(first, stop)
    start = first if sensor.is_ideal else int(source_rows(sensor, 1, rows)[0])
    logs = np.full((2, stop - start, stop), -np.inf)
    for low, high in pairwise([start, *range((start // BLOCK + 1) * BLOCK, stop, BLOCK), stop]):
        logs[:, low - start : high - start, :high] = _log_counts(sums, low, high)

    (prompt, prompt_step), (late, late_step) = (
        _sampled(stop, noise.charge_spread**2, each) for each in noise.baselines()
    )
    one, other = ranges(late.searchsorted(first - prompt), late.searchsorted(stop - prompt))
    order = (prompt[one] + late[other]).argsort(kind="stable")
    one, other = one[order], other[order]
    count, prompt = prompt[one] + late[other], prompt[one]
    if not sensor.is_ideal:
        counts, logs = logs, np.array([forwards(each, sensor, 1, rows, deep=False) for each in logs])
        if logs[0, count - first, prompt].min() < LOG_TRUSTED:
            logs[0] = np.where(lost := logs[0] < LOG_TRUSTED, forwards(counts[0], sensor, 1, rows, deep=True), logs[0])
            logs[1][lost] = logs[0][lost] + np.log(1.5)
    chance, timed = np.maximum(logs[:, count - first, prompt], LOG_ZERO)
    log_step = np.log(prompt_step[one] * late_step[other])
    return Cells(rows, log_sum(logs[0], axis=1), count, prompt, log_step, chance, np.exp(timed - chance))


_shared_cells = lru_cache(maxsize=8)(_cells)


@lru_cache(maxsize=64)
def _log_counts(sums: Sums, first: int, stop: int) -> Floats:
    """Shape (2, rows, stop): the chance of each pair of primary total and prompt counts, and that times the lateness."""
    rows = np.arange(first, stop)
    centres = Light(sums.centres, sums.centres, None, sums.response.yield_spread)
    low, high = likeliest(log_count(rows[:, None].astype(float), centres) + sums.log_slice_weights)
    slices = np.arange(low.min(), high.max() + 1)
    owner, light, weight, lateness = sums.nodes(slices, slices)
    spans = np.array([owner.searchsorted(low - slices[0]), owner.searchsorted(high - slices[0], side="right")])
    factors = CountFactors(light, np.log(weight), first, stop - 1, 1)
    return factors.summed_over_energy(rows, np.array([np.ones_like(weight), lateness]), spans)


def _sampled(stop: int, per_count: float, baseline: float) -> tuple[Indices, Floats]:
    """The counts of one window that a sum needs, and their weights.

    Where both the counting and the readout are smooth, every second or fourth count gives the same sum. An abrupt
    change of stride would cost 2%.
    """
    count, weight = np.arange(stop), np.ones(stop)
    sd = (1 / np.maximum(count, 1e-9) + 1 / (per_count * count + baseline)) ** -0.5
    stride = 2
    while (start := int((_STRIDE_SD * sd).searchsorted(stride))) < stop:
        place = (count - start) / stride - _BLEND_REACH
        share = np.where(np.abs(place) < _BLEND_REACH, ndtr(place / _BLEND_SD), place > 0)
        weight += share * stride * ((count % stride == 0) - (count % (stride // 2) == 0) / 2)
        stride *= 2
    return count[weight > 0], weight[weight > 0]
